"""Distributions on finitely many points, so that a model's true error is an exact sum."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

_POINTS = 2_000


@dataclass(frozen=True)
class World:
    points: pd.DataFrame
    chance: np.ndarray
    """That each point has the label 1."""
    copies: int = 1
    """Above 1, each draw is a group of up to so many equal rows."""
    sorted_by_label: bool = False

    def draw(self, size: int, random: np.random.Generator) -> pd.DataFrame:
        chosen = random.integers(len(self.points), size=size)
        labels = (random.random(size) < self.chance[chosen]).astype(int)
        rows = self.points.iloc[chosen].assign(label=labels).reset_index(drop=True)
        if self.copies > 1:
            rows["case"] = rows.index
            rows = rows.loc[rows.index.repeat(random.integers(1, self.copies + 1, size))]
        return rows.sort_values("label") if self.sorted_by_label else rows

    def error(self, predicted: np.ndarray) -> float:
        return float(np.where(predicted == 1, 1 - self.chance, self.chance).mean())


def _worlds() -> dict[str, World]:
    random = np.random.default_rng(0)
    normal = pd.DataFrame(random.normal(size=(_POINTS, 3)), columns=list("abc"))
    bits = pd.DataFrame(
        [[a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)], columns=list("abc")
    )
    signal, coin = expit(5 * (normal["a"] + normal["b"])).to_numpy(), np.full(_POINTS, 0.5)
    return {
        "signal": World(normal, signal),
        "label-sorted": World(normal, signal, sorted_by_label=True),
        "noise": World(normal, coin),
        "ties": World(bits, np.where(bits.sum(axis=1) >= 2, 0.85, 0.15)),
        "grouped noise": World(normal, coin, copies=6),
    }


WORLDS = _worlds()
