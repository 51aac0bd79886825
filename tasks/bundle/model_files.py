"""A model as a folder: model.json, a file for each fitted member, and k-NN's rows once."""

import json
from pathlib import Path

from ...configs.errors import InputError
from ..knn.distance import Distance
from ..knn.members import NeighbourMembers, StoredRows
from ..models.packing import Packed, pack
from ..models.served import FittedMembers, Members, Model
from .model_card import MODEL_CARD, ROWS_FILE, LearnerCard, ModelCard, member_file


def save_model(model: Model, folder: Path, *, allow_pickle: bool) -> None:
    """Write the model into a new folder. Raises InputError if it needs a forbidden pickle."""
    folder.mkdir()
    cards, rows = {}, None
    for place, (learner, members) in enumerate(model.members.items()):
        if isinstance(members, NeighbourMembers):
            rows = members.rows
            cards[learner] = LearnerCard(k=members.k, metric=members.distance.model_dump())
            continue
        assert isinstance(members, FittedMembers)
        formats = {}
        for split, packed in members.packed.items():
            if packed.format == "pickle" and isinstance(packed.content, bytes):
                packed = pack(packed.load(), allow_pickle=allow_pickle)
            (folder / member_file(place, split, packed.format)).write_bytes(packed.read())
            formats[split] = packed.format
        cards[learner] = LearnerCard(formats=formats)
    if rows is not None:
        rows.save(folder / ROWS_FILE)
    card = ModelCard(
        subject=model.subject,
        columns=model.schema,
        learners=cards,
        choices=tuple(model.choices),
        splits=None if rows is None else rows.splits,
        profile=model.profile,
        rule=model.rule,
    )
    (folder / MODEL_CARD).write_text(card.as_json(), encoding="utf-8")


def load_model(folder: Path, *, allow_pickle: bool = False) -> Model:
    """Return the model in a folder. Its members are read when they are first used.

    Raises InputError for a pickle, unless that is allowed.
    """
    card = ModelCard.read(json.loads((folder / MODEL_CARD).read_bytes()))
    if card.pickled and not allow_pickle:
        raise InputError(
            "This model is a pickle, and loading a pickle runs its code. If you trust its author, "
            "pass --allow-pickle (allow_pickle=True in Python; GIBBSCERT_ALLOW_PICKLE=true "
            "for MLflow)."
        )
    rows = card.splits and StoredRows.load(folder / ROWS_FILE, card.columns, card.splits)
    members: dict[str, Members] = {}
    for place, (learner, saved) in enumerate(card.learners.items()):
        if rows is not None and saved.k is not None:
            members[learner] = NeighbourMembers(
                rows, Distance.model_validate(saved.metric), saved.k
            )
        else:
            packed = {
                split: Packed(kind, folder / member_file(place, split, kind))
                for split, kind in saved.formats.items()
            }
            members[learner] = FittedMembers(card.columns, packed)
    return Model(card.subject, card.columns, members, list(card.choices), card.profile, card.rule)
