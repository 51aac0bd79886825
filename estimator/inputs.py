"""Arrays, frames and sparse matrices as the table that the command line would have read."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ..configs.errors import InputError, counted, listed
from ..configs.learner import GIVEN
from ..configs.plan import Plan
from ..tasks.data.cells import Cells, cells_from_frame, check_size
from ..tasks.data.convert import features_of, labels_of, required_groups
from ..tasks.data.features import Features, shape_of, take
from ..tasks.data.frames import as_pandas, container_of
from ..tasks.data.infer_schema import infer_schema, with_natives
from ..tasks.data.schema import Column, Schema
from ..tasks.models.feeding import Fed
from ..tasks.producers.labelled import Labelled, describe, labelled_by, make_table, require_usable
from ..tasks.producers.slice_names import slice_columns
from ..tasks.training.learner_columns import schema_for_learners
from ..tasks.training.learners import Learner

_PROBED_ROWS = 200
_FEW_GROUPS = 10


def as_table(X: Any) -> Any:
    """Return any library's frame, or one column of text, as a pandas frame. Anything else stays."""
    X = as_pandas(X)
    if not is_one_text_column(X):
        return X
    column = X if isinstance(X, pd.Series) else pd.Series(X)
    return column.to_frame("1" if column.name is None else column.name)


def frame_of(X: Any) -> pd.DataFrame:
    """Return a frame, an array or a sparse matrix as a frame.

    Columns that have no names are called 1, 2, …, as in a file with no header.
    """
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    if sparse.issparse(X):
        check_size(*X.shape)
        X = X.toarray()
    return pd.DataFrame(X, columns=[str(place + 1) for place in range(X.shape[1])])


def vector_of(values: Any, name: str = "y") -> np.ndarray:
    """Return labels, groups or keys as one array.

    scikit-learn alone would turn nullable truths and integers into floats.
    """
    values = as_pandas(values)
    if isinstance(values, pd.DataFrame) and values.shape[1] == 1:
        values = vector_of(values.iloc[:, 0])[:, None]
    elif isinstance(getattr(values, "dtype", None), pd.api.extensions.ExtensionDtype):
        values = pd.Series(values).astype(object).infer_objects().to_numpy()
    if name != "y" and (shape := np.shape(values))[1:] not in ((), (1,)):
        raise InputError(f"{name} should be a 1d array, and has the shape {shape}.")
    return column_or_1d(values, warn=name == "y")


def extras_of(X: Any, y: Any, groups: Any, *, any_labels: bool = False) -> pd.DataFrame:
    """Return the labels, and any groups, under names that no column of X has.

    Without `any_labels`, it refuses those that scikit-learn's classifiers do, such as fractions.
    """
    labels = vector_of(y)
    if pd.isna(labels).any():
        raise InputError("Input y contains NaN. Leave out the rows that have no label.")
    if not any_labels:
        check_classification_targets(labels)
    wanted = [(str(getattr(y, "name", None) or "label"), labels)]
    if groups is not None:
        wanted.append(("group", vector_of(groups, "groups")))
    extras, taken = {}, set(map(str, getattr(X, "columns", ())))
    for name, values in wanted:
        while name in taken or name in extras or name.isdecimal():
            name += "_"
        extras[name] = values
    check_consistent_length(X, *extras.values())
    return pd.DataFrame(extras)


def labelled_of(
    X: Any, given: Any, extras: pd.DataFrame, plan: Plan, learners: dict[str, Learner]
) -> Labelled:
    """Return the table of a run. `extras` has the target and any groups.

    `X` is the user's `given` as a frame, an array or a sparse matrix. If every learner came as an
    object, no column is left out by a guess.
    """
    are_objects = all(name.startswith(GIVEN) for name in plan.learner)
    if sparse.issparse(X) and are_objects:
        return _sparse_labelled(sparse.csr_array(X, dtype=np.float64), extras, plan)
    frame, is_frame = frame_of(X), isinstance(X, pd.DataFrame)
    cells = cells_from_frame(pd.concat([frame, extras], axis="columns"))
    schema, notices = schema_for_learners(cells, plan, keep_all=are_objects or not is_frame)
    users_own = [learner for learner in learners.values() if learner.may_take_given_columns]
    if users_own and (is_frame or are_objects):
        exact = sum(learner.prepare == "none" for learner in users_own) == len(plan.learner)
        schema = as_given(schema, frame, given, plan, exact=exact)
    return labelled_by(schema, cells, plan, "X", notices, trains=True)


def as_given(schema: Schema, frame: pd.DataFrame, given: Any, plan: Plan, *, exact: bool) -> Schema:
    """Return the schema with the column types of `frame`, and the container of `given`."""
    container = "column" if is_one_text_column(given) else container_of(given)
    return with_natives(schema, frame, plan, exact=exact).model_copy(
        update={"container": container}
    )


def changes_in(X: Any, schema: Schema) -> Iterator[str]:
    """Yield a sentence for each column whose values a learner does not get as they are."""
    if sparse.issparse(X):
        return
    named = cells_from_frame(frame_of(X)).frame[schema.features]
    for name, column in named.select_dtypes("floating").items():
        if infinite := int(np.isinf(column).sum()):
            yield f"Column {name!r} has {counted(infinite, 'infinite value')}, read as missing."
    if schema.verbatim:
        head = named.iloc[:_PROBED_ROWS]
        again = Fed(None).as_given(features_of(cells_from_frame(head), schema), schema)
        for (name, before), (_, after) in zip(head.items(), again.items(), strict=True):
            if before.dtype.kind != "f" and before.dropna().tolist() != after.dropna().tolist():
                yield (
                    f"Column {name!r} cannot be kept exactly, so the learner gets it rounded, or "
                    "as text. Give it one type, and whole numbers above 2**53 as text."
                )


def look_like_weights(groups: np.ndarray) -> bool:
    """Return whether these are fractions, or too few values to be the groups of a useful bound."""
    if groups.dtype.kind not in "fiu":
        return False
    return bool((groups % 1 > 0).any()) or (
        len(np.unique(groups)) < _FEW_GROUPS and groups.min() > 0
    )


def in_fitted_order(X: pd.DataFrame, fitted: pd.Index) -> pd.DataFrame:
    """Return X with its columns as they were fitted, where their names are not text.

    The names 0, 1, 2, … on either side may be no names at all.
    """
    if X.columns.equals(fitted) or fitted.inferred_type == X.columns.inferred_type == "string":
        return X
    as_text = X.rename(columns=str)  # as after a round trip through a file
    if sorted(as_text.columns) == sorted(map(str, fitted)) and fitted.is_unique:
        return as_text.reindex(columns=fitted.map(str)).set_axis(fitted, axis="columns")
    if any(list(names) == list(range(len(names))) for names in (X.columns, fitted)):
        return X
    raise InputError(
        f"X has the columns {listed(map(str, X.columns))}, but was fitted with "
        f"{listed(map(str, fitted))}. Give it the same columns."
    )


def features_like(X: Any, schema: Schema) -> Features:
    """Return X's columns as the schema's features, by position. Any names were compared before."""
    if schema.container == "sparse":
        return sparse.csr_array(X, dtype=np.float64)
    return features_of(cells_like(X, schema), schema)


def cells_like(X: Any, schema: Schema) -> Cells:
    """Return X's columns under the schema's names, by position."""
    names = [column.name for column in schema.columns]
    return cells_from_frame(frame_of(X).set_axis(names, axis="columns"))


def is_one_text_column(X: Any) -> bool:
    """Return whether X is one column of text, as a vectoriser takes it."""
    X = as_pandas(X) if container_of(X) == "array" else X
    if isinstance(X, list | tuple):
        return bool(X) and all(isinstance(item, str) for item in X)
    return isinstance(X, pd.Series | np.ndarray) and X.ndim == 1 and X.dtype.kind in "OUT"


def _sparse_labelled(X: sparse.csr_array, extras: pd.DataFrame, plan: Plan) -> Labelled:
    cells = cells_from_frame(extras)
    columns = tuple(Column(name=str(place + 1), kind="numeric") for place in range(shape_of(X)[1]))
    schema = infer_schema(cells, plan)[0].model_copy(
        update={"columns": columns, "container": "sparse"}
    )
    require_usable(schema)
    if slice_columns(plan, schema):
        raise InputError("A sparse matrix has no column to make claims by. Pass a DataFrame.")
    labels = labels_of(cells, schema)
    rows = np.flatnonzero(labels.notna())
    table = make_table(
        schema, take(X, rows), labels.take(rows), required_groups(cells, schema, rows), plan
    )
    return Labelled(table, describe(table, "X", "sparse matrix"), cells)
