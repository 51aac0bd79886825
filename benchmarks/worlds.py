"""Distributions on finitely many points, so that a model's true error is an exact sum."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit

from gibbscert.configs import Plan
from gibbscert.tasks.checks.check import Check
from gibbscert.tasks.data.cells import Cells
from gibbscert.tasks.data.infer_schema import infer_schema
from gibbscert.tasks.producers.labelled import Labelled, describe, table_of
from gibbscert.tasks.producers.producer import Producer

_POINTS = 2_000
HUB_ROWS = 600


@dataclass(frozen=True)
class World:
    points: pd.DataFrame
    chance: np.ndarray
    """That each point has the label 1."""
    copies: int = 1
    """Above 1, each draw is a group of up to so many equal rows."""
    sorted_by_label: bool = False
    weights: np.ndarray | None = None
    """How often each point is drawn, if not equally."""
    mixed_groups: bool = False
    """A group's rows are then independent draws, so that its loss takes many values."""

    def draw(
        self, size: int, random: np.random.Generator, extra: pd.DataFrame | None = None
    ) -> pd.DataFrame:
        """`extra` has more columns for each point."""
        cases = np.arange(size)
        if self.copies > 1:
            cases = cases.repeat(random.integers(1, self.copies + 1, size))
        draws = len(cases) if self.mixed_groups else size
        chosen = random.choice(len(self.points), draws, p=self.weights)
        labels = (random.random(draws) < self.chance[chosen]).astype(int)
        rows = pd.concat([self.points, extra], axis="columns").iloc[chosen].assign(label=labels)
        if self.copies > 1:
            rows = (rows if self.mixed_groups else rows.iloc[cases]).assign(case=cases)
        rows = rows.reset_index(drop=True)
        return rows.sort_values("label") if self.sorted_by_label else rows

    def error(self, predicted: np.ndarray) -> float:
        return float(
            np.average(np.where(predicted == 1, 1 - self.chance, self.chance), weights=self.weights)
        )


def _hub(random: np.random.Generator, share: float) -> World:
    """A rare point, nearer to every point of a sphere than those are to each other, misleads them.

    k-NN errs on nearly all of the sphere if it has the hub, and nowhere if not. So withholding
    rows makes members better than the full classifier, and a vote errs just when half of its
    members do: every route's inequality is close to an equality. The other rows lie far away.
    """
    sphere = random.normal(size=(_POINTS, 48))
    sphere /= np.linalg.norm(sphere, axis=1, keepdims=True)
    points = pd.DataFrame(np.vstack([np.zeros(48), np.full(48, 9), sphere])).add_prefix("x")
    chance = np.append([0.0, 0.0], np.ones(_POINTS))
    weights = np.append([share, 0.5 - share], np.full(_POINTS, 0.5 / _POINTS))
    return World(points, chance, weights=weights)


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
        "grouped signal": World(normal, signal, copies=10),
        "uneven groups": World(normal, signal, copies=12, mixed_groups=True),
        "rare": World(normal, expit(2 * normal["a"] - 4.5).to_numpy()),
        "one hub": _hub(random, 1 / HUB_ROWS),
        "two hubs": _hub(random, 2 / HUB_ROWS),
        "wide noise": World(
            pd.DataFrame(random.normal(size=(5 * _POINTS, 16))).add_prefix("x"), coin.repeat(5)
        ),
    }


WORLDS = _worlds()


def labelled_rows(cells: Cells, plan: Plan) -> Labelled:
    """Return the rows as a run arranges them, with none of the notices about reading them."""
    table = table_of(cells, infer_schema(cells, plan)[0], plan)
    return Labelled(table, describe(table, "table", cells.format))


def no_checks(plan: Plan, producer: Producer) -> list[Check]:
    """Stand in for the checks. They only withhold, so a bound must hold without them."""
    return []
