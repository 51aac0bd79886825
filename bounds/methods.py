"""The table of methods. A new one is a function from `Problem` to `Solution`, and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from . import checks
from .one_classifier import chosen_alone
from .optimal import optimal
from .pac_bayes import pac_bayes
from .pooled import pooled
from .problem import Design, Margin, Problem, Solution, margin_of
from .rounding import outward
from .telescoping import (
    closed_form,
    ideal,
    nearly_uniform,
    nearly_uniform_observed,
    scheduled_bound,
    telescoping,
    uniform,
)


@dataclass(frozen=True)
class Method:
    """One way to bound a Gibbs classifier's error, as `gibbs_bound` calls it."""

    solve: Callable[[Problem], Solution]
    options: tuple[str, ...] = ()
    """Which of tail, schedule, fraction and weights it honours."""
    epsilon: Callable[[Design], float] | None = None
    """What it adds to the validation error, if that is known before the errors are."""


def _additive(margin: Callable[[Design], float]) -> Method:
    """Return the method that adds this margin to the mean validation error."""

    def solve(problem: Problem) -> Solution:
        return Solution(outward(problem.mean_rate + margin(problem.design)))

    return Method(solve, epsilon=margin)


def _scheduled(plan: Callable[[Design], Margin], *options: str) -> Method:
    """Return the method that follows the user's schedule, or else the one that `plan` makes."""

    def solve(problem: Problem) -> Solution:
        if problem.schedule is None:
            return scheduled_bound(problem, plan(problem.design))
        return scheduled_bound(problem, margin_of(problem.schedule, problem.design))

    return Method(solve, ("tail", *options), lambda design: plan(design).epsilon)


_NAMED = {
    "pooled": Method(pooled, ("fraction", "weights")),
    "uniform": _scheduled(uniform),
    "nearly-uniform": _scheduled(nearly_uniform),
    "nearly-uniform-observed": Method(nearly_uniform_observed),
    "telescoping": _scheduled(telescoping, "schedule"),
    "closed-form": _additive(closed_form),
    "optimal-telescoping": _scheduled(optimal),
    "ideal": _additive(ideal),
    "pac-bayes-kl": Method(pac_bayes),
}

METHODS = ("auto", *_NAMED)


def resolve(name: str, problem: Problem) -> tuple[str, Method]:
    """Return the method that `name` stands for, after the name to report for it.

    What "auto" picks never depends on the errors. Raises ValueError for an unknown name.
    """
    if checks.choice("method", name, METHODS) == "auto":
        if problem.schedule is not None:
            name = "telescoping"
        elif problem.selected == 1 and problem.fraction is None:
            return "kl" if problem.grouped else "clopper-pearson", Method(chosen_alone)
        else:
            name = "pooled"
    return name, _NAMED[name]


def honouring(option: str) -> list[str]:
    """Return the names of the methods that take this option."""
    return [name for name, method in _NAMED.items() if option in method.options]


def epsilon(method: str, hypotheses: int, selected: int, size: int, delta: float = 0.05) -> float:
    """Return an additive method's margin: P(Gibbs error > mean validation error + ε) ≤ delta.

    Assumes that `selected` is fixed in advance, and that every hypothesis had at least `size`
    i.i.d. rows that did not shape it. Both counts may be huge integers.

    >>> round(epsilon("telescoping", 10**400, 10**398, 10_000), 4)
    0.0254
    """
    additive = {name: entry.epsilon for name, entry in _NAMED.items() if entry.epsilon}
    if method in METHODS and method not in additive:
        raise checks.refusal("method", f"one with a fixed margin ({', '.join(additive)})", method)
    margin = additive[checks.choice("method", method, additive)]
    return margin(Design.checked(hypotheses, selected, size, delta))
