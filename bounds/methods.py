"""The table of methods. A new one is a function from `Problem` to `Solution`, and an entry here."""

from collections.abc import Callable
from dataclasses import dataclass

from . import checks
from .design import Design
from .ideal import ideal
from .one_classifier import chosen_alone
from .optimal import optimal
from .pac_bayes import pac_bayes
from .pooled import pooled
from .problem import Problem, Solution
from .rounding import outward
from .schedule import Margin, margin_of
from .tails import scheduled_bound
from .telescoping import closed_form, telescoping
from .uniform import nearly_uniform, nearly_uniform_observed, uniform


@dataclass(frozen=True)
class Method:
    solve: Callable[[Problem], Solution]
    options: tuple[str, ...] = ()
    """Which of tail, schedule, fraction and weights it honours."""
    epsilon: Callable[[Design], float] | None = None
    """What it adds to the validation error, if that is known before the errors are."""


def _additive(margin: Callable[[Design], float]) -> Method:
    def solve(problem: Problem) -> Solution:
        return Solution(outward(problem.mean_rate + margin(problem.design)))

    return Method(solve, epsilon=margin)


def _scheduled(plan: Callable[[Design], Margin], *options: str) -> Method:
    def solve(problem: Problem) -> Solution:
        given, design = problem.schedule, problem.design
        return scheduled_bound(problem, plan(design) if given is None else margin_of(given, design))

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
    """The method that `name` stands for. What `auto` picks never depends on the errors."""
    if checks.choice("method", name, METHODS) == "auto":
        if problem.schedule is not None:
            name = "telescoping"
        elif problem.selected == 1 and problem.fraction is None:
            return "kl" if problem.grouped else "clopper-pearson", Method(chosen_alone)
        else:
            name = "pooled"
    return name, _NAMED[name]


def honouring(option: str) -> list[str]:
    """The methods that take this option."""
    return [name for name, method in _NAMED.items() if option in method.options]


def epsilon(method: str, hypotheses: int, selected: int, size: int, delta: float = 0.05) -> float:
    """An additive method's margin: P(Gibbs error > mean validation error + ε) ≤ delta.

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
