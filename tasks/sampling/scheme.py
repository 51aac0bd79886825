"""What a way of splitting must say about itself. None of them sees the data."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from numpy.typing import NDArray

if TYPE_CHECKING:
    from ...configs.plan import Recipe, SettledPlan


class Scheme:
    """An endless sequence of splits of a `pool` of units, each withholding about a `share`."""

    name: str
    is_exhaustive = False
    """Every subset is a member, so none is trained and only their mean error is known."""
    copies_rows = False
    overlaps = True
    """Any two members have validation rows in common."""
    trains = True
    is_ours = True
    """The splits follow from the seed, so an audit can draw them again."""

    def copies(self, seed: int, pool: int, share: float, split: int) -> NDArray:
        """How often the split's training set has each unit. Zero withholds it."""
        raise NotImplementedError

    def sizes(self, seed: int, pool: int, share: float, count: int) -> list[int]:
        """The validation sizes of the first `count` splits."""
        return [int((self.copies(seed, pool, share, split) == 0).sum()) for split in range(count)]

    def objections(self, plan: "SettledPlan", pool: int) -> Iterator[str]:
        """One sentence, with its cure, for each thing in the plan that it cannot do."""
        return iter(())

    def implied_share(self, recipe: "Recipe") -> float | None:
        """The validation share that users expect with this scheme, if there is one."""
        return None

    def nearest_share(self, size: int, pool: int) -> float:
        """The share that comes closest to withholding `size` units."""
        return size / pool

    def default_splits(self, usual: int, shares: tuple[float, ...]) -> int:
        """The split count, where `usual` is what the learners call for."""
        return usual

    def drawn_together(self, share: float) -> int:
        """The length of the runs of splits that are independent of each other."""
        return 1

    def most_missed(self, share: float, splits: int, units: int) -> float:
        """Roughly the largest share of the splits that do not have some one unit exactly once."""
        return share
