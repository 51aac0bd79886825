"""No split at all: the model was trained elsewhere, and every unreserved row validates it."""

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from .scheme import Scheme

if TYPE_CHECKING:
    from ...configs.plan import Recipe


class HoldoutRows(Scheme):
    name = "holdout"
    trains = False

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        return np.zeros(pool, np.uint8)

    def implied_share(self, recipe: "Recipe") -> float:
        return 1.0
