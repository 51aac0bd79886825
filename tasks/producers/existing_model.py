"""A model that was trained elsewhere, for which the table is the holdout."""

import hashlib
import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ...configs.errors import InputError
from ...configs.learner import GIVEN
from ...configs.phrases import listed
from ...configs.plan import Plan
from ..checks.check import Check
from ..checks.memorised import memorised_check
from ..checks.probe import Mistakes
from ..data.cells import Cells, match_names
from ..data.features import Features, take
from ..data.infer_schema import infer_schema
from ..data.schema import Schema
from ..data.spellings import text_of
from ..data.table import Table
from ..models.feeding import fed_elsewhere
from ..models.packing import Packed
from ..models.scoring import Answers, answers_of, class_indices
from ..splits.splits import FULL
from ..training.jobs import failure
from ..training.learners import Learner, current_configuration

EXISTING = f"{GIVEN}model"

_SAMPLE_ROWS, _CHECKED_ROWS = 5_000, 20_000
_DECIDED_ELSEWHERE = (
    "learner",
    "scheme",
    "splits",
    "validation",
    "select",
    "sweep",
    "unlabeled",
    "transductive",
)


def load_existing(path: Path, *, allow_pickle: bool) -> Learner:
    """From a skops file, or with `allow_pickle` from a pickle or a joblib file."""
    if not path.is_file():
        raise InputError(
            f"The model {path} is no file. Give one saved with skops, joblib or pickle, or "
            "models:/NAME@ALIAS. To test a bundle on new rows, use `gibbscert audit --fresh`."
        )
    content = path.read_bytes()
    is_skops = content.startswith(b"PK")
    if not is_skops and not allow_pickle:
        raise InputError(
            f"{path} is no skops file. If it is a pickle, loading it runs its code: if you trust "
            "it, pass --allow-pickle."
        )
    try:
        model = _load(path, is_skops, allow_pickle)
    except InputError as error:
        raise InputError(f"{error} If you trust {path}, pass --allow-pickle.") from None
    except Exception as error:  # loading runs the model's own code, which can raise anything
        raise InputError(
            f"Cannot load the model {path} ({type(error).__name__}: {error}). Install the "
            "libraries that it was saved with, or save it again."
        ) from None
    return as_learner(model, hashlib.sha256(content).hexdigest())


def as_learner(model: Any, fingerprint: str) -> Learner:
    """Raises InputError unless it is a fitted classifier."""
    from sklearn.base import is_regressor

    if not hasattr(model, "predict") or (
        hasattr(model, "__sklearn_tags__") and is_regressor(model)
    ):
        raise InputError(
            f"The model is a {type(model).__name__}, and no classifier with `predict`."
        )
    return Learner(EXISTING, model, "none", fingerprint, current_configuration())


def holdout_plan(plan: Plan) -> Plan:
    """The plan with that model for its learner. Raises InputError for a setting about training."""
    for key in _DECIDED_ELSEWHERE:
        if getattr(plan, key) != Plan.model_fields[key].default:
            raise InputError(f"A model that already exists is not trained here. Leave out --{key}.")
    return plan.model_copy(update={"learner": (EXISTING,)})


def schema_for(model: Any, cells: Cells, plan: Plan) -> tuple[Cells, Schema, list[str]]:
    """The columns that the model was fitted on, by its names and in its order, with its classes."""
    wanted = [str(name) for name in getattr(model, "feature_names_in_", ())]
    found = match_names(wanted, cells.frame.columns)
    if absent := [name for name in wanted if name not in found]:
        raise InputError(f"The model needs the columns {listed(absent)}, which the table lacks.")
    cells = replace(
        cells, frame=cells.frame.rename(columns={own: name for name, own in found.items()})
    )
    schema, notices = infer_schema(cells, plan, keep_all=True)
    schema = schema.model_copy(update={"verbatim": True})
    if wanted:
        kinds = {column.name: column for column in schema.columns}
        if taken := [name for name in wanted if name not in schema.features]:
            raise InputError(
                f"The model needs {listed(taken)}, so it cannot be dropped, a group or the target."
            )
        others = [
            one.model_copy(update={"kind": "dropped"})
            for one in schema.columns
            if one.name not in wanted
        ]
        columns = (*(kinds[name] for name in wanted), *others)
        schema = schema.model_copy(update={"columns": columns})
    elif (width := getattr(model, "n_features_in_", None)) is not None:
        if width != len(schema.features):
            raise InputError(
                f"The model takes {width} columns by position, and the table has "
                f"{len(schema.features)}: {listed(schema.features)}. Leave others out with --drop."
            )
        schema = schema.model_copy(update={"container": "array"})
    return cells, with_classes_of(model, schema), notices


def with_classes_of(model: Any, schema: Schema) -> Schema:
    """A holdout need not have every class. Raises InputError if it has none of the model's."""
    own = np.ravel(getattr(model, "classes_", ()))
    absent = [text_of(value) for value in own[class_indices(own, schema.classes) < 0]]
    if len(own) and len(absent) == len(own):
        raise InputError(
            f"The model answers {listed(absent)}, and the table's labels are "
            f"{listed(schema.classes)}. Spell the labels as the model does."
        )
    return schema.model_copy(update={"classes": tuple(sorted({*schema.classes, *absent}))})


def looks_memorised(model: Learner, table: Table) -> Check:
    """Return whether the model answers a sample of the rows as it would its training rows."""
    rows = np.arange(min(table.rows, _SAMPLE_ROWS))
    features = take(table.features, rows)
    answers, scores = _answers(model, features, table, scored=True)
    with warnings.catch_warnings(action="ignore"):
        return memorised_check(
            features,
            table.labels[rows],
            answers,
            np.asarray(scores),
            has_chances=hasattr(model.estimator, "predict_proba"),
        )


def mistakes_of(model: Learner, table: Table) -> Mistakes:
    """Return which of the table's first rows the model gets wrong, for the checks."""
    rows = np.arange(min(table.rows, _CHECKED_ROWS))
    answers, _ = _answers(model, take(table.features, rows), table, scored=False)
    return answers != table.labels[rows]


def _answers(model: Learner, features: Features, table: Table, *, scored: bool) -> Answers:
    with warnings.catch_warnings(action="ignore"):
        try:
            member = fed_elsewhere(model.estimator, table.schema, model.configuration)
            return answers_of(member, features, table.schema, scored=scored)
        except Exception as error:  # it is the model's own code
            raise failure(model, FULL, error) from None


def _load(path: Path, is_skops: bool, trusted: bool) -> Any:
    import joblib
    import skops.io

    if not is_skops:
        return joblib.load(path)
    if trusted:
        return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    return Packed("skops", path).load()
