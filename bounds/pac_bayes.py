"""The PAC-Bayes-kl bound in Maurer's form, with a uniform prior and posterior."""

import math

from . import checks
from .one_classifier import member_bound
from .problem import Design, Problem, Solution
from .surprise import KlSurprise


def pac_bayes_kl(
    rate: float, hypotheses: int, selected: int, size: int, delta: float = 0.05
) -> float:
    """Return the PAC-Bayes-kl bound on the Gibbs error.

    It is the largest G with size × kl(rate ‖ G) ≤ ln(hypotheses/selected) + ln(2 sqrt(size)/delta).

    P(Gibbs error > bound) ≤ delta. Assumes that `rate` is the selected members' mean validation
    error, and that every hypothesis had at least `size` i.i.d. rows that did not shape it.

    >>> round(pac_bayes_kl(0.05, 1000, 100, 1000), 4)
    0.0857
    """
    design = Design.checked(hypotheses, selected, size, delta)
    return _bound(checks.between("rate", rate, 0, 1), design)


def pac_bayes(problem: Problem) -> Solution:
    """Return what `pac_bayes_kl` gives at the members' mean rate and least size."""
    return Solution(_bound(problem.mean_rate, problem.design))


def _bound(rate: float, design: Design) -> float:
    level = design.price + math.log(2 * math.sqrt(max(design.size, 1)))
    return member_bound(KlSurprise, rate * design.size, design.size, level)
