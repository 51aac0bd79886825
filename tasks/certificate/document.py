"""A certificate and a sweep, as the code and Python users have them."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib import metadata
from typing import Literal

from pydantic import Field

from ...configs.plan import ResolvedPlan
from ...configs.plan_values import Selection
from ...configs.record import Record
from ..checks.check import Check
from ..claims.claim import Claim, Conclusions, Terms
from ..claims.route_table import route_of
from ..predictions.counts import Count, Rate
from ..producers.records import Data, LearnerRecord
from ..splits.schemes import scheme_of
from ..splits.time_cut import Period
from .next_period import NextPeriod
from .verdict import Verdict

FORMAT = 3
TIMED_ROWS = 1_000

Assumption = Literal[
    "independent-rows",
    "independent-groups",
    "rows-like-the-window",
    "blocks-like-the-window",
    "no-more-surprising",
    "labels-complete",
    "prevalence-exact",
    "hash-is-random",
    "seed-not-chosen",
    "plan-fixed",
    "no-outside-fitting",
    "row-by-row",
    "repeats-are-real",
    "repeats-are-groups",
    "unlabeled-rows-fresh",
    "validation-as-reported",
    "model-made-without-these-rows",
    "models-fixed-in-advance",
]


class Seed(Record, frozen=True):
    """The run's seed, and whether the table or the user gave it."""

    value: Count
    source: Literal["data", "user"]


class Attempts(Record, frozen=True):
    """The different plans and seeds that the experiment has tried on this table, this one too."""

    counted: bool
    """False for an untracked run, which cannot see earlier ones."""
    count: int
    joint_confidence: Rate
    """The chance that all of their certificates hold, and so also the one that was preferred."""


class EarlierCut(Record, frozen=True):
    """The same run on the rows up to an earlier time. It is evidence, and no claim."""

    period: Period
    estimate: Rate | None
    bound: Rate
    later_error: Rate | None
    """In the window after it."""
    refuted: tuple[str, ...]
    """Those of its error and its requirements that that window refutes."""


class Certificate(Conclusions, frozen=True):
    """A run's claims and verdict, with all that they rest on. Printed, it is one sentence."""

    format: Literal[1, 2, 3] = FORMAT
    verdict: Verdict = "withheld"
    """If it is withheld, no bound here is certified."""
    plan: ResolvedPlan
    learners: dict[str, LearnerRecord] = Field(default_factory=dict)
    data: Data
    seed: Seed
    checks: tuple[Check, ...]
    assumptions: tuple[Assumption, ...]
    attempts: Attempts
    contains_training_rows: bool | None
    """None when the model is a learner of the user's, whose insides we do not know."""
    versions: dict[str, str]
    backtest: tuple[EarlierCut, ...] = ()
    next_period: NextPeriod | None = Field(default=None, exclude_if=lambda period: period is None)
    """The one period that the claims are about, if the run walked forward."""
    changed_answers: Rate | None = Field(default=None, exclude_if=lambda share: share is None)
    """The share of a Gibbs ensemble's answers that differ between two calls. Only an estimate."""

    @property
    def is_withheld(self) -> bool:
        """Whether a check objected, so that nothing is certified."""
        return self.verdict == "withheld"

    @property
    def warnings(self) -> list[Check]:
        """The checks that must be shown with the verdict."""
        return [check for check in self.checks if check.warns]

    @property
    def required(self) -> list[Claim]:
        """The claims that have a limit, with any that miss it first."""
        limited = (claim for claim in self.claims if claim.limit is not None)
        return sorted(limited, key=lambda claim: bool(claim.meets_limit))

    @property
    def error_and_required(self) -> list[Claim]:
        """The claim on the overall error, and then any other that has a limit."""
        first = self.claims[0]
        return [first, *(claim for claim in self.required if claim is not first)]

    def _repr_html_(self) -> str:
        from .first_screen import summary_html

        return summary_html(self)

    @property
    def limits_chose_the_rule(self) -> bool:
        """Whether its threshold or abstention was searched for, so as to meet its requirements."""
        return bool(self.plan.searched) and any(claim.together for claim in self.claims)

    def __str__(self) -> str:
        from .wording import in_brief

        return "\n".join(in_brief(self))

    def __repr__(self) -> str:
        from .wording import headline

        return f"<Certificate: {headline(self)}>"


class Uncertified(Record, frozen=True):
    """Bounds that other runs would get from a point's splits. The sweep spent no δ on them."""

    bound_alone: Rate | None = None
    """Had this point been the only one tried."""
    full_classifier_bound: Rate | None = None
    """The same, for the classifier trained on all rows, where some route leads to it."""


class Footprint(Record, frozen=True):
    """What a point's model takes to train, store and run, as measured. No bound depends on it."""

    members: int
    """In the model, which for a vote or an ensemble are the selected ones."""
    train_seconds: float
    """To fit the point's members one after another, whether they were selected or not."""
    model_bytes: int
    predict_seconds: float
    """For `TIMED_ROWS` rows at once, with the model loaded."""


class SweepPoint(Record, frozen=True):
    """One point of a sweep's grid, and the bound that it got."""

    splits: int
    select: Selection
    validation: float
    learner: tuple[str, ...]
    hypotheses: int
    selected: int
    bound: Rate
    validation_error: Rate
    terms: Terms
    chosen: bool
    spread: tuple[Rate, Rate] | None = None
    """The middle 90% of the bounds that other splits would give, roughly."""
    papers_bounds: dict[str, Rate] = Field(default_factory=dict)
    number: int | None = None
    """Its place in the grid, from 1, by which `--ship` names it."""
    meets_limit: bool | None = None
    recommended: bool = False
    uncertified: Uncertified = Uncertified()
    footprint: Footprint | None = None

    @property
    def luck(self) -> float:
        """How far other splits would move the bound either way, or 0 if that is not known."""
        return (self.spread[1] - self.spread[0]) / 2 if self.spread else 0.0


class Sweep(Record, frozen=True):
    """Every point of a sweep. The chosen one is the certificate's."""

    runs: tuple[SweepPoint, ...]

    @property
    def chosen(self) -> SweepPoint:
        """The point that the bundle holds."""
        return next(point for point in self.runs if point.chosen)

    @property
    def recommended(self) -> SweepPoint:
        """The point to ship. An older sweep recommends none, and stands by the one it chose."""
        return next((point for point in self.runs if point.recommended), self.chosen)


def assumptions_of(plan: ResolvedPlan) -> tuple[Assumption, ...]:
    """Return all that the plan's claims take on trust."""
    is_timed = plan.time is not None
    applies: dict[Assumption, bool] = {
        "independent-rows": not plan.grouped and not is_timed and plan.prevalence is None,
        "independent-groups": plan.grouped and not is_timed,
        "rows-like-the-window": not plan.grouped and is_timed and not plan.is_of_next_period,
        "blocks-like-the-window": plan.grouped and is_timed,
        "no-more-surprising": plan.is_of_next_period,
        "labels-complete": is_timed,
        "prevalence-exact": plan.prevalence is not None,
        "hash-is-random": plan.seed is None and not plan.is_of_next_period,
        "seed-not-chosen": plan.seed is not None,
        "plan-fixed": True,
        "no-outside-fitting": True,
        "row-by-row": True,
        "repeats-are-real": "repeated-rows" in plan.accepted,
        "repeats-are-groups": plan.group_repeats,
        "unlabeled-rows-fresh": route_of(plan).extra_rows is not None,
        "model-made-without-these-rows": not scheme_of(plan).trains and not plan.is_of_predictions,
        "models-fixed-in-advance": plan.is_of_predictions,
        "validation-as-reported": not scheme_of(plan).is_ours,
    }
    return tuple(name for name, holds in applies.items() if holds)


def current_versions(libraries: Iterable[str] = ()) -> dict[str, str]:
    """Return the versions of Python, of every run's packages, and of the installed `libraries`."""
    versions = {"python": platform.python_version()}
    for name in (
        "gibbscert",
        "numpy",
        "scipy",
        "pandas",
        "scikit-learn",
        "skops",
        *sorted(libraries),
    ):
        with suppress(metadata.PackageNotFoundError):
            versions[name] = metadata.version(name)
    return versions
