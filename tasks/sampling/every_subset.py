"""Every way to withhold so many units. One of them, drawn uniformly, is a random split."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...configs.learner import neighbour_options
from ...configs.limits import MAX_ALL_SUBSETS_K
from .random_splits import RandomSplits

if TYPE_CHECKING:
    from ...configs.plan import SettledPlan


class EverySubset(RandomSplits):
    name = "all-subsets"
    is_exhaustive = True

    def objections(self, plan: "SettledPlan", pool: int) -> Iterator[str]:
        cure, neighbours = "Or use --scheme kfold.", list(map(neighbour_options, plan.learner))
        if not all(neighbours):
            yield f"Only k-NN can be validated on all subsets. Use --learner knn. {cure}"
        if plan.selected_count != plan.splits:
            yield f"All subsets of the best learner are kept, so leave --select out. {cure}"
        if plan.splits != 1:
            yield f"All subsets are every split there is, so leave --splits out. {cure}"
        if any(one.k > MAX_ALL_SUBSETS_K for one in neighbours if one):
            yield f"All subsets take k up to {MAX_ALL_SUBSETS_K}. Lower k. {cure}"
        if plan.threshold is not None:
            yield f"All subsets count only plurality votes, so leave --threshold out. {cure}"
        if plan.grouped:
            yield "All subsets cannot keep groups whole. Use --scheme kfold."

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        return 1
