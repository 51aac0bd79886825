"""A fitted estimator, with the form in which it takes its rows."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from ..data.features import Features, for_learner, texts_of
from ..data.frames import in_container, listing, restored, with_gaps_filled
from ..data.schema import Schema

Form = Literal["plain", "given", "coded"]
"""Floats and texts; the user's own names, types and container; floats and numbered categories."""


@dataclass(frozen=True)
class Fed:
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
        """From what `stored` gave."""
        return cls(**member) if isinstance(member, dict) else cls(member)

    @property
    def stored(self) -> Any:
        """With no class of ours, which a logged model has under another name."""
        is_bare = self.form == "plain" and not (
            self.categories or self.classes or self.configuration
        )
        return self.estimator if is_bare else dict(vars(self))

    def configured(self) -> AbstractContextManager[Any]:
        """For fitting and predicting alike."""
        if not self.configuration:
            return nullcontext()
        from sklearn import config_context, get_config

        known = self.configuration.keys() & get_config()
        return config_context(**{key: self.configuration[key] for key in known})

    def rows(self, features: Features, schema: Schema) -> Any:
        """What its `fit` and `predict` are given."""
        if not isinstance(features, pd.DataFrame):
            return features
        if self.form == "plain":
            return for_learner(self._known(features), schema.container)
        if self.form == "coded":
            return self._coded(features)
        return in_container(self.as_given(features, schema), schema.container)

    def as_given(self, features: pd.DataFrame, schema: Schema) -> pd.DataFrame:
        """With the user's own names and types."""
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
        """0 is missing or new. Names go too, since each library refuses some."""
        coded = {
            name: pd.Categorical.from_codes(
                features[name].cat.set_categories(listed).cat.codes.astype(int) + 1,
                pd.RangeIndex(len(listed) + 1),
            )
            for name, listed in (self.categories or {}).items()
        }
        names = [f"x{place}" for place in range(features.shape[1])]
        return pd.DataFrame(dict(features.items()) | coded).set_axis(names, axis="columns")


def categories_in(training: Features, schema: Schema, form: Form) -> dict[str, list[str]]:
    """Only the values in these rows, or a list would carry the validation rows into training."""
    if form == "coded":
        return {str(own.name): listing(own, None, only_present=True) for own in texts_of(training)}
    return {
        name: listing(pd.Series(training[name]), native, only_present=True)
        for name, native in schema.natives.items()
        if form == "given" and native.categories is not None
    }


def fed_elsewhere(estimator: Any, schema: Schema, configuration: dict[str, Any]) -> Fed:
    """A model that was fitted before it came here."""
    return Fed(estimator, "given" if schema.as_given else "plain", configuration=configuration)
