"""What a fitted model's own records say about the values that it was trained on."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ..training.estimators import library_of

Places = dict[int, str]
"""Which of the table's columns reach a step unchanged, by their places in that step's input."""


@dataclass
class Records:
    """What a model's steps record about the table's columns."""

    categories: dict[str, list[Any]] = field(default_factory=dict)
    """By column, the values that the model knows, with any that stand for a gap."""
    by_dtype: set[str] = field(default_factory=set)
    """The columns that a booster takes only with pandas's category type."""
    unrecorded: set[str] = field(default_factory=set)
    """The columns that reach a step which keeps no list of their values."""


def records_of(model: Any, columns: Sequence[str], texts: Collection[str]) -> Records:
    """Follow each column through the model, up to the first step that changes its values.

    `texts` are the columns that are known to hold categories.
    """
    walk = _Walk(texts)
    walk.follow(model, dict(enumerate(columns)))
    return walk.records


@dataclass
class _Walk:
    texts: Collection[str]
    records: Records = field(default_factory=Records)

    def follow(self, step: Any, places: Places) -> Places:
        """Note what the step records, and return the columns that it passes on."""
        from sklearn.compose import ColumnTransformer
        from sklearn.impute import SimpleImputer
        from sklearn.pipeline import Pipeline

        if not places or step == "drop":
            return {}
        if _changes_nothing(step):
            return places
        if isinstance(step, Pipeline):
            for _, inner in step.steps:
                places = self.follow(inner, places)
            return places
        if isinstance(step, ColumnTransformer):
            return self._follow_branches(step, places)
        if isinstance(step, SimpleImputer):
            return self._follow_imputer(step, places)
        if encoder := getattr(step, "_preprocessor", None):  # scikit-learn's own boosting has one
            return self.follow(encoder, places)
        self._note(step, places)
        return {}

    def _follow_branches(self, step: Any, places: Places) -> Places:
        from sklearn.utils import _safe_indexing

        names = getattr(step, "feature_names_in_", None)
        every_place = pd.DataFrame([range(step.n_features_in_)], columns=names)
        passed = {}
        for name, branch, selection in step.transformers_:
            chosen = np.ravel(_safe_indexing(every_place, selection, axis=1))
            given = {new: places[old] for new, old in enumerate(chosen) if old in places}
            start = step.output_indices_[name].start
            passed |= {start + place: own for place, own in self.follow(branch, given).items()}
        return passed

    def _follow_imputer(self, step: Any, places: Places) -> Places:
        """Note the imputer's word for a gap. It drops a column that had no values in training."""
        if step.missing_values is None or isinstance(step.missing_values, str):
            for name in set(places.values()).intersection(self.texts):
                self.records.categories.setdefault(name, []).append(step.missing_values)
        kept = np.flatnonzero(pd.notna(step.statistics_)).tolist()
        return {new: places[old] for new, old in enumerate(kept) if old in places}

    def _note(self, step: Any, places: Places) -> None:
        if library_of(step) == "lightgbm":
            known = _lightgbm_categories(step.booster_, places, self.texts)
            self.records.by_dtype.update(known)
        elif library_of(step) == "xgboost":
            known = _xgboost_categories(step.get_booster(), places)
            self.records.by_dtype.update(known)
        elif library_of(step) == "sklearn" and hasattr(step, "categories_"):
            known = {name: step.categories_[place].tolist() for place, name in places.items()}
        else:
            known = {}
        for name, values in known.items():
            self.records.categories.setdefault(name, []).extend(values)
        self.records.unrecorded.update(set(places.values()).difference(known))


def _changes_nothing(step: Any) -> bool:
    from sklearn.preprocessing import FunctionTransformer

    return step in (None, "passthrough") or (type(step) is FunctionTransformer and not step.func)


def _lightgbm_categories(booster: Any, places: Places, texts: Collection[str]) -> dict[str, list]:
    """Return the booster's categories by column.

    It has a list for each category column, in order, but names only those with no order.
    """
    if not (lists := booster.pandas_categorical):
        return {}
    named = {int(place) for place in booster.params.get("categorical_column", ())}
    written = {place for place, name in places.items() if name in texts}
    for chosen in (named | written, written):
        if len(chosen) == len(lists) and chosen <= places.keys():
            return {places[place]: own for place, own in zip(sorted(chosen), lists, strict=True)}
    raise InputError(
        f"The model took {len(lists)} of its columns as categories, and does not record which. "
        f"Of {listed(places.values(), 40)}, name each that was one with --categorical."
    )


def _xgboost_categories(booster: Any, places: Places) -> dict[str, list]:
    kinds = booster.feature_types or ()
    coded = {place: name for place, name in places.items() if kinds and kinds[place] == "c"}
    if not coded:
        return {}
    stored = booster.get_categories(export_to_arrow=True)
    lists = [] if stored.empty() else [values for _, values in stored.to_arrow()]
    if not lists:
        raise InputError(
            f"The model takes {listed(coded.values())} as numbered categories, and does not record "
            "the values. Fit it on pandas's category columns with XGBoost 3.1 or later."
        )
    return {name: lists[place].to_pylist() for place, name in coded.items()}
