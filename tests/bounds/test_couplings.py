"""The promise itself, under the worst dependence between members. Nothing here is sampled."""

from collections import Counter
from functools import cache
from itertools import combinations_with_replacement, permutations, product
from math import ceil

import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.stats import binom

from gibbscert.bounds import METHODS, gibbs_bound, pooled_from_mean, pooled_limit


def using(**options):
    def bound(errors, sizes, hypotheses, delta):
        return gibbs_bound(
            errors, sizes, hypotheses, delta=delta, least_size=min(sizes), **options
        ).bound

    return bound


def from_mean(function):
    def bound(errors, sizes, hypotheses, delta):
        return function(np.mean(errors), sizes[0], fraction=len(errors) / hypotheses, delta=delta)

    return bound


def narrowed(bound, factor):
    def too_small(errors, sizes, hypotheses, delta):
        rate = np.mean(np.divide(errors, sizes))
        return rate + factor * (bound(errors, sizes, hypotheses, delta) - rate)

    return too_small


SCHEDULED = ["uniform", "nearly-uniform", "telescoping", "optimal-telescoping"]
VALID = {
    **{method: using(method=method) for method in METHODS},
    **{
        f"{method}, {tail}": using(method=method, tail=tail)
        for method, tail in product(SCHEDULED, ["kl", "binomial"])
    },
    "grouped": using(grouped=True),
    "from the mean": from_mean(pooled_from_mean),
}
LIMIT = from_mean(pooled_limit)


def survives_the_shared_tail(bound, p, size, hypotheses, selected, delta=0.05):
    """With chance just over delta, s random members share out the binomial's lowest mass.

    Each takes one of s equal slices of that mass, and is given its slice's largest count. If the
    bound is under p even so, it fails whenever this happens.
    """
    mass = 1.001 * delta * selected / hypotheses
    errors = binom.ppf(mass * np.arange(1, selected + 1) / selected, size, p)
    return bound(errors, [size] * selected, hypotheses, delta) >= p


SHARED_TAILS = [
    (p, size, hypotheses, selected)
    for p, size in [(0.004, 1000), (0.15, 1000), (0.6, 50)]
    for hypotheses, selected in [(1, 1), (50, 1), (10, 10), (400, 400), (40_000, 400)]
]


@pytest.mark.parametrize("name", VALID)
def test_survives_the_shared_tail(name):
    assert [case for case in SHARED_TAILS if not survives_the_shared_tail(VALID[name], *case)] == []


def test_the_shared_tail_passes_the_limit_but_catches_a_bound_a_little_too_small():
    assert all(survives_the_shared_tail(LIMIT, *case) for case in SHARED_TAILS)
    for name in ["pooled", "from the mean"]:
        assert not survives_the_shared_tail(narrowed(VALID[name], 0.95), 0.15, 1000, 400, 400)


def worst_failure(fails, kinds):
    """The greatest chance, over all couplings, that some two members make the bound fail.

    `kinds` has (how many members, size, true error). A variable is the chance that a pair with
    given kinds and counts is the one that fails. The other members can then take whatever counts
    their marginals have left, so it is enough that no marginal is overdrawn.
    """
    states = [(kind, k) for kind, (_, size, _) in enumerate(kinds) for k in range(size + 1)]
    supply = [kinds[kind][0] * binom.pmf(k, *kinds[kind][1:]) for kind, k in states]
    columns = []
    for pair in combinations_with_replacement(states, 2):
        (first, first_errors), (second, second_errors) = pair
        _, sizes, truths = zip(kinds[first], kinds[second], strict=True)
        possible = first != second or kinds[first][0] > 1
        if possible and fails((first_errors, second_errors), sizes, truths):
            columns.append([*(pair.count(state) for state in states), 1])
    if not columns:
        return 0.0
    return -linprog(-np.ones(len(columns)), np.transpose(columns), [*supply, 1]).fun


def worst_over_truths(bound, sizes=(4, 4), weights=(0.5, 0.5)):
    """Six members of two kinds, with true errors just past what the bound says of some pair."""
    bound = cache(bound)

    def fails(errors, sizes, truths):
        return any(
            bound(errors[::order], sizes[::order], 6, 0.2) < np.dot(weights, truths[::order])
            for order in ([1] if weights[0] == weights[1] else [1, -1])
        )

    worst = 0.0
    for errors in [(0, 0), (0, 1), (1, 1), (0, 2), (0, sizes[1])]:
        target = bound(errors, sizes, 6, 0.2) + 1e-9
        for second, many in product([target, (1 + 3 * target) / 4, (1 + target) / 2, 1], [1, 3]):
            first = (target - weights[1] * second) / weights[0]
            if target < 1 and first >= 0:
                kinds = [(6 - many, sizes[0], first), (many, sizes[1], second)]
                worst = max(worst, worst_failure(fails, kinds))
    return worst


@pytest.mark.parametrize("size", [4, 12])
@pytest.mark.parametrize("name", VALID)
def test_no_coupling_makes_it_fail_too_often(name, size):
    assert worst_over_truths(VALID[name], (size, size)) <= 0.2


def test_the_linear_program_catches_the_limit_and_a_bound_too_small():
    assert worst_over_truths(LIMIT) > 0.25
    assert worst_over_truths(narrowed(VALID["pooled"], 0.9)) > 0.2
    assert worst_over_truths(VALID["pooled"]) == pytest.approx(0.15, abs=0.02)


@pytest.mark.parametrize("grouped", [False, True])
@pytest.mark.parametrize("weights", [(0.5, 0.5), (0.8, 0.2), (0.1, 0.9)])
@pytest.mark.parametrize("sizes", [(4, 4), (3, 7)])
def test_no_coupling_breaks_weights_or_unequal_sizes(sizes, weights, grouped):
    bound = using(fraction=1 / 3, weights=weights, grouped=grouped)
    assert 0 < worst_over_truths(bound, sizes, weights) <= 0.2


def worst_sweep(bound_after, truths, rounds=4, size=2):
    """The greatest chance, over exchangeable rounds of one member, that any prefix's bound fails.

    A member's true error is drawn evenly from `truths`. An exchangeable law is a mixture of
    multisets in random order, so a variable is the chance of one multiset.
    """
    states = list(product(truths, range(size + 1)))
    supply = [rounds * binom.pmf(k, size, p) / len(truths) for p, k in states]

    @cache
    def fails(prefix):
        return bound_after(prefix, size)

    def failure_rate(multiset):
        orders = set(permutations(multiset))
        stops = range(1, rounds + 1)
        return np.mean([any(fails(tuple(sorted(o[:stop]))) for stop in stops) for o in orders])

    multisets = list(combinations_with_replacement(states, rounds))
    usage = [[Counter(multiset)[state] for multiset in multisets] for state in states]
    return -linprog(
        [-failure_rate(multiset) for multiset in multisets], None, None, usage, supply
    ).fun


def some_selection_fails(fraction, bound):
    def fails(members, size):
        selections = set(permutations(members, ceil(fraction * len(members))))
        return any(
            bound(tuple(sorted(k for _, k in chosen)), size, len(members))
            < np.mean([p for p, _ in chosen])
            for chosen in selections
        )

    return fails


def worst_sweep_over_truths(fraction, bound):
    bound = cache(bound)
    edges = [bound(errors, 2, ceil(len(errors) / fraction)) + 1e-9 for errors in [(0,), (0, 1)]]
    candidates = [truths for p in edges for truths in [(p,), (p - (1 - p) / 2, p + (1 - p) / 2)]]
    return max(worst_sweep(some_selection_fails(fraction, bound), truths) for truths in candidates)


@pytest.mark.parametrize("fraction", [1, 0.5])
def test_every_split_count_holds_at_once(fraction):
    def bound(errors, size, hypotheses):
        return gibbs_bound(errors, size, hypotheses, delta=0.2, fraction=fraction).bound

    assert 0.1 < worst_sweep_over_truths(fraction, bound) <= 0.2


def test_the_sweeps_linear_program_catches_a_bound_too_small():
    def bound(errors, size, hypotheses):
        return narrowed(using(fraction=1), 0.8)(errors, [size] * len(errors), hypotheses, 0.2)

    assert worst_sweep_over_truths(1, bound) > 0.21
