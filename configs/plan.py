"""The plan: every setting of a run, fixed before it starts. `settings.py` has the keys."""

import math
from typing import Annotated, Any, Literal

from pydantic import Field

from .learner import BLEND, families_of, family_of
from .limits import LEAST_SHARE
from .plan_values import SplitCount
from .settings import (
    ClaimSettings,
    DataSettings,
    ModelSettings,
    RouteName,
    RunSettings,
    SchemeName,
    SubjectName,
)


class Recipe(ClaimSettings, ModelSettings, DataSettings, frozen=True):
    """All the settings that have a say in the certificate."""

    @property
    def accepted(self) -> set[str]:
        """The names of the checks that may object without stopping the run."""
        return {*self.accept, "repeated-rows"} if self.allow_repeats else set(self.accept)

    @property
    def has_blend(self) -> bool:
        """Whether some learner is a blend of others."""
        return BLEND in families_of(self.learner)

    @property
    def combines_rates(self) -> bool:
        """Whether some claim is a function of several rates: a gap, a ratio, or at another mix."""
        return self.prevalence is not None or any(own.across for own in self.requirements)

    @property
    def needs_scores(self) -> bool:
        """Whether some claim depends on the members' scores, and not just on their own answers."""
        ranks = any(required.kind.ranks for required in self.requirements)
        rules = (self.score, self.threshold, self.threshold_by, self.abstain)
        return ranks or any(rule is not None for rule in rules)


class Plan(Recipe, RunSettings, frozen=True):
    """A recipe, the files that it applies to, and what to do with the result.

    >>> Plan(data="customers.csv", require="recall(Yes)>=75%").require
    ('recall(Yes)>=0.75',)
    """


class ResolvedPlan(Recipe, frozen=True):
    """A recipe with no choice left open, as `resolve_plan` makes it. Claims are priced by this."""

    # These narrow their types and lose their defaults, which pydantic allows and pyright does not.
    scheme: SchemeName | Literal["external", "holdout"]  # pyright: ignore
    splits: SplitCount  # pyright: ignore
    validation: Annotated[float, Field(ge=LEAST_SHARE, le=1)]  # pyright: ignore
    reserved: Annotated[int, Field(ge=0)]  # pyright: ignore
    subject: SubjectName  # pyright: ignore
    route: RouteName  # pyright: ignore

    swept_learners: tuple[str, ...]
    """All the learners of a sweep that tried each alone."""
    raced_learners: tuple[str, ...]
    """Those that competed within a single model's training rows. `learner` is then the winner."""
    repeats_of_any_size: bool
    """Whether `group_repeats` also finds sets of over 40 near copies, as it does from format 3."""

    @classmethod
    def _named_by(cls, learner: Any) -> list[str]:
        # Grids have been expanded already, so a bar is now part of a value.
        return [learner]

    @property
    def candidates(self) -> tuple[str, ...]:
        """Every learner that the run tried."""
        return self.swept_learners or self.raced_learners or self.learner

    def odds(self, learner: str) -> int:
        """Return one over the learner's weight, which is fixed before any training.

        Each family, such as all the `svm` learners, weighs the same, and so does each of a family.
        Blends are the likeliest to win, so their family weighs as much as all the others together.
        """
        families, own = families_of(self.learner), family_of(learner)
        if BLEND not in families or len(families) == 1:
            return len(families) * families[own]
        return 2 * families[own] * (1 if own == BLEND else len(families) - 1)

    @property
    def selected_count(self) -> int:
        """How many members the plan keeps."""
        fraction = 1 / len(self.learner) if self.select == "best-learner" else self.select
        # Rounded before it is rounded up, so that 1/11 of 11 members is one member.
        return max(1, math.ceil(round(fraction * self.splits * len(self.learner), 9)))
