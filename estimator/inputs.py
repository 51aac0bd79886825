"""Arrays, frames and sparse matrices as the table that the command line would have read."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_consistent_length, column_or_1d

from ..configs.errors import InputError
from ..configs.plan import Plan
from ..tasks.checks.signs import run_checks
from ..tasks.steps.labelled import Labelled, describe, make_table, read_labelled, require_usable
from ..tasks.steps.naming import slice_columns
from ..tasks.table.cells import cells_from_frame, check_size, listed
from ..tasks.table.columns import infer_schema
from ..tasks.table.convert import features_of, labels_of, required_groups
from ..tasks.table.features import Features, shape_of, take
from ..tasks.table.schema import Column, Schema


def frame_of(X: Any) -> pd.DataFrame:
    """Columns that have no names are called 1, 2, …, as in a file with no header."""
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    if sparse.issparse(X):
        check_size(*X.shape)
        X = X.toarray()
    return pd.DataFrame(X, columns=[str(place + 1) for place in range(X.shape[1])])


def extras_of(X: Any, y: Any, groups: Any) -> pd.DataFrame:
    """The labels, and any groups, under names that no column of X has."""
    labels = column_or_1d(y, warn=True)
    if pd.isna(labels).any():
        raise InputError("Input y contains NaN. Leave out the rows that have no label.")
    check_classification_targets(labels)
    wanted = [(str(getattr(y, "name", None) or "label"), labels)]
    if groups is not None:
        wanted.append(("group", column_or_1d(groups, input_name="groups")))
    extras, taken = {}, set(map(str, getattr(X, "columns", ())))
    for name, values in wanted:
        while name in taken or name in extras or name.isdecimal():
            name += "_"
        extras[name] = values
    check_consistent_length(X, *extras.values())
    return pd.DataFrame(extras)


def labelled_of(X: Any, extras: pd.DataFrame, plan: Plan, *, as_given: bool) -> Labelled:
    """`extras` has the target and any group. With `as_given`, no column is left out by a guess."""
    if sparse.issparse(X) and as_given:
        return _sparse_labelled(sparse.csr_array(X, dtype=np.float64), extras, plan)
    cells = cells_from_frame(pd.concat([frame_of(X), extras], axis="columns"))
    is_frame = isinstance(X, pd.DataFrame)
    container = "array" if as_given and not is_frame else "frame"
    return read_labelled(cells, plan, "X", keep_all=as_given or not is_frame, container=container)


def in_fitted_order(X: pd.DataFrame, fitted: pd.Index) -> pd.DataFrame:
    """Match columns by names that are not text. 0, 1, 2, … on either side may be no names."""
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
    """By position, since any names have been compared."""
    if schema.container == "sparse":
        return sparse.csr_array(X, dtype=np.float64)
    names = [column.name for column in schema.columns]
    return features_of(cells_from_frame(frame_of(X).set_axis(names, axis="columns")), schema)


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
    return Labelled(table, describe(table, "X", "sparse matrix"), run_checks(table, plan, cells))
