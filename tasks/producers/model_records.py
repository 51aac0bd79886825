"""What a fitted model's own records say about the values that it was trained on."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed
from ..models.adapters import unadapted
from ..models.pyfunc_model import PyfuncModel
from ..training.estimators import library_of
from .model_parts import wrapped_by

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
    hashed: set[str] = field(default_factory=set)
    """The columns that CatBoost takes as categories or text. It keeps hashes of their values."""
    filled: set[str] = field(default_factory=set)
    """The columns whose gaps an imputer fills."""
    numbers: set[str] = field(default_factory=set)
    """The columns that a booster takes as numbers."""
    dtypes: dict[str, str | None] = field(default_factory=dict)
    """By column, the type in an MLflow model's signature, or None if that has none."""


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
        from sklearn.pipeline import FeatureUnion, Pipeline

        if not places or _is_word(step, "drop"):
            return {}
        if _changes_nothing(step):
            return places
        if wrapped := wrapped_by(step):
            return [self.follow(inner, places) for inner in wrapped][-1]
        if isinstance(step, FeatureUnion):
            for _, branch in step.transformer_list:
                self.records.unrecorded.update(self.follow(branch, places).values())
            return {}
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
        elif pd.isna(step.missing_values):
            self.records.filled.update(places.values())
        kept = np.flatnonzero(pd.notna(step.statistics_)).tolist()
        return {new: places[old] for new, old in enumerate(kept) if old in places}

    def _note(self, step: Any, places: Places) -> None:
        own, known = unadapted(step), {}
        library = library_of(own)
        if isinstance(step, PyfuncModel):
            self.records.dtypes = _signed_dtypes(step.inputs, places)
        elif library in ("lightgbm", "xgboost"):
            if library == "lightgbm":
                known = _lightgbm_categories(getattr(own, "booster_", own), places, self.texts)
            else:
                known = _xgboost_categories(own.get_booster() if own is step else own, places)
            self.records.by_dtype.update(known)
            self.records.numbers.update(set(places.values()).difference(known))
        elif library == "catboost":
            hashed = {*step.get_cat_feature_indices(), *step.get_text_feature_indices()}
            for place, name in places.items():
                (self.records.hashed if place in hashed else self.records.numbers).add(name)
        elif library == "sklearn" and hasattr(step, "categories_"):
            known = {name: step.categories_[place].tolist() for place, name in places.items()}
        for name, values in known.items():
            self.records.categories.setdefault(name, []).extend(values)
        self.records.unrecorded.update(set(places.values()).difference(known))


def _changes_nothing(step: Any) -> bool:
    from sklearn.preprocessing import FunctionTransformer

    is_identity = type(step) is FunctionTransformer and not step.func
    return step is None or _is_word(step, "passthrough") or is_identity


def _is_word(step: Any, word: str) -> bool:
    return isinstance(step, str) and step == word


def _signed_dtypes(inputs: list[Any], places: Places) -> dict[str, str | None]:
    def dtype_at(place: int) -> str | None:
        if not inputs:
            return None
        kind = inputs[min(place, len(inputs) - 1)].type  # one tensor holds every column
        if isinstance(kind, np.dtype):
            return kind.name if kind.kind in "biuf" else "object"
        return kind.to_numpy().name if hasattr(kind, "to_numpy") else None

    return {name: dtype_at(place) for place, name in places.items()}


def _lightgbm_categories(booster: Any, places: Places, texts: Collection[str]) -> dict[str, list]:
    """Return the booster's categories by column.

    It has a list for each category column, in order, but names only those with no order.
    """
    if not (lists := booster.pandas_categorical):
        return {}
    # Its `params` depend on how it was loaded and on LightGBM's version, and its text does not.
    stated = re.search(
        r"^\[categorical_feature: ([\d,]+)\]", booster.model_to_string(1), re.MULTILINE
    )
    named = set(map(int, stated[1].split(","))) if stated else set()
    written = {place for place, name in places.items() if name in texts}
    for chosen in (named | written, written, named):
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
