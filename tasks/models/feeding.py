"""A fitted estimator, with the form in which it takes its rows."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from ..data.features import Features, for_learner, texts_of
from ..data.frames import in_container, listing, restored, with_gaps_filled
from ..data.schema import Schema
from .adapters import as_plain, from_plain

Form = Literal["plain", "given", "coded", "documents"]
"""Floats and texts; the user's own names, types and container; floats and numbered categories; or
the one column of free text alone, as a vectoriser takes it."""


@dataclass(frozen=True)
class Fed:
    """A fitted estimator, with all that is needed to hand it rows as it was trained on them."""

    estimator: Any
    form: Form = "plain"
    categories: dict[str, list[str]] | None = None
    """By column, the values that it knows. It gets any other as missing."""
    classes: list[int] | None = None
    """If it knows the classes as 0, 1, 2 and so on, their places among the schema's."""
    configuration: dict[str, Any] = field(default_factory=dict)
    """scikit-learn's, as it was when the learner was made."""

    @classmethod
    def of(cls, member: Any) -> "Fed":
        """Return the member that `stored` was made from."""
        if not isinstance(member, dict):
            return cls(member)
        return cls(**member | {"estimator": from_plain(member["estimator"])})

    @property
    def stored(self) -> Any:
        """The form in which it is saved. It has no class of ours, which a logged model renames."""
        is_bare = self.form == "plain" and not (
            self.categories or self.classes or self.configuration
        )
        plain = as_plain(self.estimator)
        return plain if is_bare and plain is self.estimator else vars(self) | {"estimator": plain}

    def configured(self) -> AbstractContextManager[Any]:
        """Return a context with its scikit-learn configuration, for fitting and predicting."""
        if not self.configuration:
            return nullcontext()
        from sklearn import config_context, get_config

        known = self.configuration.keys() & get_config()
        return config_context(**{key: self.configuration[key] for key in known})

    def rows(self, features: Features, schema: Schema) -> Any:
        """Return the features in the form that its `fit` and `predict` are given."""
        if not isinstance(features, pd.DataFrame):
            return features
        if self.form == "plain":
            known = self._known(features)
            # A vectoriser takes no gap. With `verbatim`, the user's model deals with its own.
            for name in [] if schema.verbatim else schema.free_text:
                known[name] = documents_of(features, name)
            return for_learner(known, schema.container)
        if self.form == "documents":
            return documents_of(features, schema.free_text[0])
        if self.form == "coded":
            return self._coded(features)
        return in_container(self.as_given(features, schema), schema.container)

    def as_given(self, features: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """Return the features with the user's own names and types."""
        natives, columns = schema.natives, {}
        for name, column in features.reset_index(drop=True).items():
            if (native := natives.get(str(name))) is None:
                columns[name] = column.astype(object) if column.dtype == "category" else column
                continue
            column = with_gaps_filled(column, native)
            listed = (self.categories or {}).get(str(name))
            if listed is None and native.categories is not None:
                listed = listing(column, native, only_present=False)
            columns[name if native.label is None else native.label] = restored(
                column, native, listed
            )
        return pd.DataFrame(columns)

    def _known(self, features: pd.DataFrame) -> pd.DataFrame:
        known = features.copy(deep=False)
        for name, listed in (self.categories or {}).items():
            known[name] = features[name].cat.set_categories(listed)
        return known

    def _coded(self, features: pd.DataFrame) -> pd.DataFrame:
        """Return categories as codes, with 0 for a missing or new one.

        Column names go too, since each library refuses some.
        """
        coded = {
            name: pd.Categorical.from_codes(
                features[name].cat.set_categories(listed).cat.codes.astype(int) + 1,
                pd.RangeIndex(len(listed) + 1),
            )
            for name, listed in (self.categories or {}).items()
        }
        names = [f"x{place}" for place in range(features.shape[1])]
        return pd.DataFrame(dict(features.items()) | coded).set_axis(names, axis="columns")


def documents_of(features: pd.DataFrame, name: str) -> pd.Series:
    """Return a column of free text as plain texts, with an empty one for each gap."""
    return pd.Series(features[name]).astype(object).fillna("")


def categories_in(training: Features, schema: Schema, form: Form) -> dict[str, list[str]]:
    """Return, by column, the categories that a member of this form is told of.

    Only values in its training rows are listed, or the list would leak the validation rows.
    """
    if form == "coded":
        return {
            str(column.name): listing(column, None, only_present=True)
            for column in texts_of(training)
        }
    return {
        name: listing(pd.Series(training[name]), native, only_present=True)
        for name, native in schema.natives.items()
        if form == "given" and native.categories is not None
    }
