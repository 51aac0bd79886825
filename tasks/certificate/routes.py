"""From the Gibbs ensemble to the subject of the claim: one function for each route."""

from collections.abc import Callable
from dataclasses import dataclass

from ...bounds import kl_bound
from ...bounds.rounding import outward
from ...configs.plan import SettledPlan
from .gibbs import Ensemble, ratio
from .locality import agreement, decisive_neighbours, k_of
from .selection import leading_learner


@dataclass(frozen=True)
class Priced:
    bound: float
    gibbs_delta: float
    """The share of δ at which the Gibbs ensemble is bounded on the way."""
    additive: float | None = None
    """The paper's figure for the same subject: the Gibbs bound plus the disagreement."""
    agreement: float | None = None


def price(ensemble: Ensemble, delta: float) -> Priced:
    """P(the subject's error > bound) ≤ delta."""
    if ensemble.plan.subject == "member":
        holdout = ensemble.evidence.holdout
        return Priced(ensemble.one_member(holdout.errors, holdout.size, delta), delta)
    return _ROUTES[ensemble.plan.route](ensemble, delta)


def price_class(ensemble: Ensemble, label: int, delta: float) -> float:
    """The same for the rows of one class, where the plan `has_class_bounds`."""
    plan, evidence = ensemble.plan, ensemble.evidence
    if plan.subject == "member":
        counts, place = evidence.by_class[label], evidence.selected.index(evidence.holdout.member)
        return ensemble.one_member(counts.errors[place], counts.sizes[place], delta)
    if plan.route == "direct":
        return ensemble.class_bound(label, delta)
    if plan.route in ("local", "all-subsets"):
        return ratio(ensemble.class_bound(label, delta), _agreements(ensemble)[0])
    if plan.subject == "vote":
        return ratio(ensemble.class_bound(label, delta), 0.5)
    # With no labels, all of the disagreement may fall on this class.
    rest = delta * plan.disagreement_share
    shortfall = _disagreement_bounds(ensemble, rest / 2)[0]
    on_class = ratio(shortfall, ensemble.least_class_share(label, rest / 2))
    return outward(ratio(ensemble.class_bound(label, delta - rest), plan.tau) + on_class)


def has_class_bounds(plan: SettledPlan) -> bool:
    if plan.route == "unlabeled" and plan.subject == "full":
        return not plan.grouped  # a group's mean says too little about its few rows of one class
    return plan.route != "transductive"


def _direct(ensemble: Ensemble, delta: float) -> Priced:
    return Priced(ensemble.bound(delta), delta)


def _local(ensemble: Ensemble, delta: float) -> Priced:
    gibbs, (decisive, whole) = ensemble.bound(delta), _agreements(ensemble)
    return Priced(ratio(gibbs, decisive), delta, outward(gibbs + 1 - whole), decisive)


def _agreements(ensemble: Ensemble) -> tuple[float, float]:
    """The share of members that keep a wrong vote wrong, and the share that agree outright."""
    plan, evidence = ensemble.plan, ensemble.evidence
    k = k_of(leading_learner(plan, evidence.selected))
    decisive = decisive_neighbours(k, len(evidence.class_units), plan.scheme)
    return float(agreement(plan, evidence, decisive)), float(agreement(plan, evidence, k))


def _by_disagreement(ensemble: Ensemble, delta: float) -> Priced:
    plan, seen = ensemble.plan, ensemble.evidence.disagreement
    assert seen is not None
    rest = delta * plan.disagreement_share
    gibbs = ensemble.bound(delta - rest)
    if plan.route == "transductive":
        gibbs, shortfall, mean = _sample_bound(gibbs, seen.units, rest), seen.shortfall, seen.mean
    else:
        shortfall, mean = _disagreement_bounds(ensemble, rest)
    return Priced(outward(ratio(gibbs, plan.tau) + shortfall), delta - rest, outward(gibbs + mean))


def _disagreement_bounds(ensemble: Ensemble, delta: float) -> tuple[float, float]:
    seen = ensemble.evidence.disagreement
    assert seen is not None
    return kl_bound(seen.shortfall, seen.units, delta), kl_bound(seen.mean, seen.units, delta)


def _sample_bound(true_bound: float, size: int, delta: float) -> float:
    """How high the mean of `size` losses can come out when their true mean is below the bound.

    A sample rate is too high to be believed once its lower confidence limit passes the bound.
    """
    low, high = true_bound, 1.0
    for _ in range(45):
        middle = (low + high) / 2
        if kl_bound(middle, size, delta, side="lower") > true_bound:
            high = middle
        else:
            low = middle
    return high


def _first_order(ensemble: Ensemble, delta: float) -> Priced:
    return Priced(ratio(ensemble.bound(delta), 0.5), delta)


def _tandem(ensemble: Ensemble, delta: float) -> Priced:
    return Priced(ratio(ensemble.tandem(delta), 0.25), delta)


_ROUTES: dict[str, Callable[[Ensemble, float], Priced]] = {
    "direct": _direct,
    "local": _local,
    "all-subsets": _local,
    "unlabeled": _by_disagreement,
    "transductive": _by_disagreement,
    "first-order": _first_order,
    "tandem": _tandem,
}
