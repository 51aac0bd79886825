"""Bound a Gibbs classifier's error from its members' validation counts. Start here."""

import math
from dataclasses import dataclass, fields, replace

import numpy as np
from numpy.typing import ArrayLike

from . import checks
from .checks import Floats, brief
from .methods import Method, honouring, resolve
from .problem import Problem, Schedule
from .rounding import complement
from .telescoping import TAILS


@dataclass(frozen=True, repr=False)
class GibbsBound:
    """The true error is on the wrong `side` of `bound` with probability at most `delta`."""

    bound: float
    validation_error: float
    """The (weighted) mean rate of the members that have validation rows; 0 if none has."""
    method: str
    """The method that was used. It is never "auto", but what that stood for."""
    side: str
    delta: float
    hypotheses: int
    selected: int
    schedule: Schedule | None

    def __repr__(self) -> str:
        shown = (f"{field.name}={brief(getattr(self, field.name))}" for field in fields(self))
        return f"GibbsBound({', '.join(shown)})"


def gibbs_bound(
    errors: ArrayLike,
    sizes: ArrayLike,
    hypotheses: int | None = None,
    *,
    delta: float = 0.05,
    method: str = "auto",
    side: str = "upper",
    tail: str = "hoeffding",
    schedule: Schedule | None = None,
    fraction: float | None = None,
    weights: ArrayLike | None = None,
    least_size: int | None = None,
    grouped: bool = False,
) -> GibbsBound:
    """Bound G, the selected members' mean true error: P(G > bound) ≤ delta.

    Assumes that each hypothesis's count is Binomial(its size, its true error), and that the number
    selected and every option but `weights` were fixed before any count was seen. The members may
    depend on each other in any way, and which ones are selected may depend on the counts.

    Args:
        errors: Each selected member's number of validation errors.
        sizes: Each one's number of validation rows, or one number for all. It may be 0.
        hypotheses: How many members were tried, selected or not. By default, len(errors).
        delta: The probability that the bound may fail.
        method: One of `METHODS`. "auto" is the pooled bound, or Clopper-Pearson for one member.
        side: "upper", or "lower" for P(G < bound) ≤ delta.
        tail: "hoeffding", "kl" or "binomial", for the methods that have a schedule.
        schedule: Steps of your own for the telescoping method.
        fraction: The share of hypotheses that the pooled bound was planned for. Once it is given,
            the number selected may depend on the counts. By default, len(errors) / hypotheses.
        weights: How often each member is drawn, in any units. They may depend on the counts, and
            need `fraction`.
        least_size: The least size of any hypothesis. The methods that use one size for all need it
            unless all were selected; where `sizes` are equal, the others' are taken to be no less.
        grouped: Sizes count i.i.d. groups, and errors are sums of the groups' mean losses.

    >>> result = gibbs_bound([10] * 10, 1000)
    >>> result.method, round(result.validation_error, 4), round(result.bound, 4)
    ('pooled', 0.01, 0.0183)
    """
    errors, sizes = _counts(errors, sizes, grouped)
    selected = len(errors)
    hypotheses = selected if hypotheses is None else checks.hypotheses(hypotheses, selected)
    problem = Problem(
        errors=errors,
        sizes=sizes,
        hypotheses=hypotheses,
        delta=checks.delta(delta),
        tail=checks.choice("tail", tail, TAILS),
        schedule=schedule,
        fraction=None if fraction is None else checks.fraction(fraction),
        weights=None if weights is None else _normalised(weights, selected),
        least_size=_least_size(least_size, sizes, hypotheses),
        grouped=grouped,
    )
    name, chosen = resolve(method, problem)
    _check_options(problem, name, chosen)

    if checks.side(side) == "upper":
        bound, schedule = chosen.solve(problem)
    else:
        accuracy, schedule = chosen.solve(replace(problem, errors=sizes - errors))
        bound = complement(accuracy)
    rate = _validation_error(problem)
    return GibbsBound(bound, rate, name, side, problem.delta, hypotheses, selected, schedule)


def _counts(errors: ArrayLike, sizes: ArrayLike, grouped: bool) -> tuple[Floats, Floats]:
    errors = checks.per_member("errors", errors)
    if np.ndim(sizes) == 0:
        sizes = [checks.size(np.asarray(sizes).item(), "sizes")] * len(errors)
    sizes = checks.per_member("sizes", sizes, members=len(errors))
    checks.each("sizes", sizes, sizes % 1 == 0, "a whole number")
    checks.each("sizes", sizes, sizes <= checks.MAX_SIZE, f"at most {checks.MAX_SIZE}")
    checks.each("errors", errors, errors <= sizes, "at most that member's size")
    if not grouped:
        checks.each("errors", errors, errors % 1 == 0, "a whole number, unless grouped")
    return errors, sizes


def _normalised(weights: ArrayLike, members: int) -> Floats:
    weights = checks.per_member("weights", weights, members=members)
    if not weights.any():
        raise checks.refusal("sum(weights)", "above 0", 0)
    scaled = weights / weights.max()  # So that the sum cannot overflow.
    return scaled / math.fsum(scaled)


def _least_size(given: int | None, sizes: Floats, hypotheses: int) -> int | None:
    least = int(sizes.min())
    if given is not None:
        return checks.whole("least_size", given, least=0, most=least)
    # The least of some selected sizes depends on the counts, so it must not steer a method.
    return least if len(sizes) == hypotheses or least == sizes.max() else None


def _check_options(problem: Problem, name: str, method: Method) -> None:
    asked = {
        "tail": problem.tail != "hoeffding",
        "schedule": problem.schedule is not None,
        "fraction": problem.fraction is not None,
        "weights": problem.weights is not None,
    }
    if asked["weights"] and not asked["fraction"]:
        raise checks.refusal("fraction", "given with weights, and fixed before the counts", None)
    for option in asked:
        if asked[option] and option not in method.options:
            raise checks.refusal(
                "method", f"{' or '.join(honouring(option))} to use {option}", name
            )
    if asked["schedule"] and not isinstance(problem.schedule, Schedule):
        raise checks.refusal("schedule", "a Schedule", problem.schedule)
    if problem.grouped and problem.tail == "binomial":
        raise checks.refusal("tail", "hoeffding or kl for grouped losses", problem.tail)


def _validation_error(problem: Problem) -> float:
    weights = (problem.sizes > 0) * (1.0 if problem.weights is None else problem.weights)
    return math.fsum(weights * problem.rates) / math.fsum(weights) if weights.any() else 0.0
