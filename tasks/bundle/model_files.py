"""A model as a folder: model.json, a file for each fitted member, and k-NN's rows once."""

from pathlib import Path

import numpy as np
import pandas as pd

from ...configs.errors import InputError
from ..data.features import numbers_of
from ..knn.distance import Distance
from ..models.members import FittedMembers, Members, NeighbourMembers, StoredRows
from ..models.packing import Packed, pack
from ..models.served import Model
from .model_card import MODEL_CARD, ROWS_FILE, LearnerCard, ModelCard, member_file


def save_model(model: Model, folder: Path, *, allow_pickle: bool) -> None:
    """Into a new folder."""
    folder.mkdir()
    cards, rows = {}, None
    for place, (learner, members) in enumerate(model.members.items()):
        if isinstance(members, NeighbourMembers):
            rows = members.rows
            cards[learner] = LearnerCard(k=members.k, metric=members.distance.model_dump())
            continue
        formats = {}
        for split, packed in members.packed.items():
            if packed.format == "pickle" and isinstance(packed.content, bytes):
                packed = pack(packed.load(), allow_pickle=allow_pickle)
            (folder / member_file(place, split, packed.format)).write_bytes(packed.read())
            formats[split] = packed.format
        cards[learner] = LearnerCard(formats=formats)
    if rows is not None:
        _save_rows(rows, folder / ROWS_FILE)
    card = ModelCard(
        subject=model.subject,
        columns=model.schema,
        learners=cards,
        choices=tuple(model.choices),
        splits=None if rows is None else rows.splits,
        profile=model.profile,
        rule=model.rule,
    )
    (folder / MODEL_CARD).write_text(card.model_dump_json(), encoding="utf-8")


def load_model(folder: Path, *, allow_pickle: bool = False) -> Model:
    """Members are read when first used. A pickle raises InputError unless it is allowed."""
    card = ModelCard.model_validate_json((folder / MODEL_CARD).read_bytes())
    if card.pickled and not allow_pickle:
        raise InputError(
            "This model is a pickle, and loading a pickle runs its code. If you trust its author, "
            "pass --allow-pickle (allow_pickle=True in Python; GIBBSCERT_ALLOW_PICKLE=true "
            "for MLflow)."
        )
    rows = _load_rows(folder / ROWS_FILE, card)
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


def _save_rows(rows: StoredRows, path: Path) -> None:
    features = rows.features
    frame = features if isinstance(features, pd.DataFrame) else pd.DataFrame(numbers_of(features))
    # By position, so that no feature's name can clash with the two columns that follow.
    frame = frame.set_axis([str(place) for place in range(frame.shape[1])], axis="columns")
    extras = {"label": rows.labels} | ({} if rows.groups is None else {"group": rows.groups})
    pd.concat([frame, pd.DataFrame(extras)], axis="columns").to_parquet(path, compression="zstd")


def _load_rows(path: Path, card: ModelCard) -> StoredRows | None:
    if card.splits is None:
        return None
    frame = pd.read_parquet(path)
    labels = frame.pop("label").to_numpy(np.int16)
    groups = frame.pop("group").to_numpy(np.intp) if "group" in frame else None
    features = frame.set_axis(card.columns.features, axis="columns")
    texts = dict.fromkeys(card.columns.named("categorical"), "category")
    return StoredRows(
        features.astype(texts), labels, groups, card.splits, len(card.columns.classes)
    )
