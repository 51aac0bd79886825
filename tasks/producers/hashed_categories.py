"""Find out by asking whether CatBoost knows a column's values as the table spells them.

It keeps only their hashes, and takes one that it does not know in silence.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import InputError
from ..data.cells import Cells
from ..data.convert import features_of
from ..data.schema import Schema
from ..data.spellings import TRUTHS, meaning_of
from ..models.feeding import Fed
from ..models.scoring import answers_of
from .model_records import records_of

_ROWS = 2_000
_NEVER_SEEN = "\x1fnever seen"


def _as_number(form: Callable[[float], str]) -> Callable[[str], str]:
    def respelt(text: str) -> str:
        meaning = meaning_of(text)
        return form(meaning) if isinstance(meaning, float) and meaning.is_integer() else text

    return respelt


_RESPELLINGS: tuple[Callable[[str], str], ...] = (
    _as_number(lambda number: str(int(number))),
    _as_number(str),
    *(
        lambda text, width=width: text.zfill(width) if text.isdecimal() else text
        for width in range(2, 7)
    ),
    lambda text: text.capitalize() if text.capitalize() in TRUTHS else text,
    str.strip,
    str.lower,
    str.upper,
    str.title,
)


def require_known_spellings(member: Fed, cells: Cells, schema: Schema) -> None:
    """Raise InputError if the model knows more of a column's values in another spelling."""
    records = records_of(member.estimator, schema.features, schema.named("categorical"))
    if names := sorted(records.hashed.difference(records.categories)):
        features = features_of(cells, schema).head(_ROWS)
        for name in names:
            _require_known(member, features, schema, name)


def _require_known(member: Fed, features: pd.DataFrame, schema: Schema, name: str) -> None:
    written = features[name].astype(object)

    def scores(respell: Callable[[str], str]) -> NDArray:
        column = written.map(respell, na_action="ignore").astype("category")
        changed = features.assign(**{name: column})
        return np.asarray(answers_of(member, changed, schema, scored=True).scores)

    of_unknown = scores(lambda _: _NEVER_SEEN)

    def known(respell: Callable[[str], str]) -> set[str]:
        return set(written.loc[(scores(respell) != of_unknown).any(axis=1)].dropna())

    as_written = known(str)
    others = set(written.dropna()) - as_written
    for respell in _RESPELLINGS:
        if sum(respell(text) != text for text in others) <= len(as_written):
            continue
        if len(respelt := known(respell) - as_written) > len(as_written):
            raise InputError(
                f"Column {name!r} has {min(respelt)!r} where the model knows "
                f"{respell(min(respelt))!r}. Spell its values as the model does."
            )
