"""When a route is chosen for a plan that names none, and which splits it is then given.

No bound's validity depends on these choices. They only make it tighter or looser.
"""

from dataclasses import dataclass

from ...configs.measures import FLAGGED
from ...configs.plan import Recipe, ResolvedPlan
from ..data.domain import Domain
from ..splits.schemes import SCHEMES, Bootstrap, KFold, RandomSplits, Scheme

_FEW_UNITS = 500


@dataclass(frozen=True)
class Shape:
    """All that a default may depend on. No model's answers are part of it."""

    units: int
    domain: Domain
    has_numbers: bool = True
    extra_rows: str | None = None
    """The plan's key for the rows without labels that the run was given."""
    scheme: str | None = None
    """The scheme of members that were made elsewhere, which a plan cannot change."""
    earlier: int = 0
    """How many of the units are from before the window."""

    @property
    def is_holdout(self) -> bool:
        """Whether the model already exists, and has seen none of these rows."""
        return self.scheme is not None and not SCHEMES[self.scheme].trains


class Defaults:
    """The defaults of a route that suits any plan."""

    scheme: str | None = None
    """The scheme to use if the plan names none."""

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        """Return whether the route is a good choice for a recipe that leaves it open."""
        return True

    def share(self, recipe: Recipe, shape: Shape, scheme: Scheme, pool: int) -> float:
        """Return the validation share, where neither the recipe nor the scheme has one."""
        counted = (shape.units - shape.earlier) // _parts_claimed(recipe, shape)
        # Folds can withhold no more than half.
        if recipe.has_blend and not isinstance(scheme, KFold):
            return blend_share(counted)
        return usual_share(counted)

    def expected_agreement(self, plan: ResolvedPlan, shape: Shape) -> float:
        """Return roughly what the ensemble's bound will be divided by for these splits' sake."""
        return 1.0


@dataclass(frozen=True)
class WithExtraRows(Defaults):
    """For a route that is chosen when the run has its kind of rows without labels."""

    key: str

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return shape.extra_rows == self.key


class WithBootstrap(Defaults):
    """For a route that needs validation sets that overlap."""

    scheme = Bootstrap.name

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return recipe.scheme == self.scheme


class OnlyIfNeeded(Defaults):
    """For a single model, which a plan gets only if it names it or no other will do."""

    scheme = RandomSplits.name

    def suits(self, recipe: Recipe, shape: Shape) -> bool:
        return False


def usual_share(units: int) -> float:
    """Return the validation share. Small tables need a larger one, to keep the margin small."""
    if units < 5_000:
        return 1 / 2
    return 1 / 3 if units < 100_000 else 1 / 5


def blend_share(units: int) -> float:
    """Return the validation share of a blend, which learns enough from few rows."""
    return 3 / 5 if units < _FEW_UNITS else usual_share(units)


def _parts_claimed(recipe: Recipe, shape: Shape) -> int:
    """Return into how many parts the narrowest requirement cuts the rows.

    A claim about one part has the margin of a table that much smaller. The parts' real sizes would
    tell on validation rows, so classes are taken to be equal, and a column to have two slices.
    """
    if recipe.searched or shape.extra_rows:
        return 1  # Listing rules, and agreeing with the full classifier, both take training rows.
    classes = len(shape.domain.classes)
    parts = [1 if recipe.max_class_error is None else classes]
    for required in recipe.requirements:
        measure = required.of_rows
        names_a_class = measure.needs_class or required.label is not None
        of_class = classes if names_a_class and measure is not FLAGGED else 1
        parts.append(of_class * (1 if required.column is None else 2))
    return max(parts)
