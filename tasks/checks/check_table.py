"""The tables of checks, by the names that `--accept` and `--fail-on` take, and how they are run.

docs/checks.md describes each check for users.
"""

from collections.abc import Callable

from ...configs.errors import unknown
from ...configs.plan import Recipe
from ..routes.period_series import RISING, SHRINKING
from .after_training import error_runs_check, guessing_check, tied_votes_check
from .check import AfterTraining, BeforeTraining, Check, Result, as_accepted_by
from .classes import class_mix_check, continuous_target_check, rare_classes_check
from .drift import drift_check
from .freshness import unlike_rows_check
from .leaks import leak_check
from .missing_labels import missing_labels_check
from .period_over import period_over_check
from .periods import rising_surprises_check, shrinking_periods_check
from .repeats import repeated_identifier_check, repeated_rows_check
from .training_rows import training_rows_check

BEFORE_TRAINING: dict[str, Callable[[BeforeTraining], Result | None]] = {
    # In the order in which objections are best cured.
    "repeated-rows": repeated_rows_check,
    "repeated-identifier": repeated_identifier_check,
    "label-leak": leak_check,
    "order-drift": drift_check,
    "period-over": period_over_check,
    "missing-labels": missing_labels_check,
    "continuous-target": continuous_target_check,
    "class-mix": class_mix_check,
    "rare-classes": rare_classes_check,
    "unlike-rows": unlike_rows_check,
    "training-rows": training_rows_check,
}
AFTER_TRAINING: dict[str, Callable[[AfterTraining], Result | None]] = {
    "error-runs": error_runs_check,
    RISING: rising_surprises_check,
    SHRINKING: shrinking_periods_check,
    "beats-guessing": guessing_check,
    "even-k": tied_votes_check,
}
BACKTEST = "backtest"
"""This check repeats the whole run, so it is a step of the pipeline."""

CHECKS = (*BEFORE_TRAINING, *AFTER_TRAINING, BACKTEST)


def require_known_checks(recipe: Recipe) -> None:
    """Raise InputError if the recipe accepts, or fails on, a check that does not exist."""
    for name in (*recipe.fail_on, *recipe.accept):
        if name not in CHECKS:
            raise unknown("check", name, CHECKS)


def check_before_training(run: BeforeTraining) -> list[Check]:
    """Return what each check of the table finds. An objection that the plan accepts is allowed."""
    target = run.once(continuous_target_check)
    if (
        target.objects
        and not run.has_external_splits
        and "continuous-target" not in run.plan.accepted
    ):
        return [target.named("continuous-target")]  # the others would only find its symptoms
    for name, check in BEFORE_TRAINING.items():
        if result := run.once(check):
            run.earlier_checks.extend(as_accepted_by(run.plan, [result.named(name)]))
    # A column of sources is the better cure for copies too, so its objection comes first.
    return sorted(
        run.earlier_checks,
        key=lambda check: not (check.name == "repeated-identifier" and check.cure),
    )


def check_after_training(run: AfterTraining) -> list[Check]:
    """Return what each check of the result finds."""
    results = ((name, check(run)) for name, check in AFTER_TRAINING.items())
    return [result.named(name) for name, result in results if result]
