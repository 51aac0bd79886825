"""Against mpmath and exact rationals: each result is close, and on the safe side."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mp, mpf
from scipy.optimize import linprog
from scipy.stats import binom

from gibbscert.bounds import (
    Schedule,
    clopper_pearson,
    epsilon,
    gibbs_bound,
    kl_bound,
    optimal_schedule,
    pac_bayes_kl,
    pooled_from_mean,
    round_up,
)
from gibbscert.bounds.rounding import log_ratio, outward
from gibbscert.bounds.surprise import MidPSurprise, touch

COUNTS = [(0, 1), (0, 1000), (1, 2), (3, 20), (19, 20), (150, 1000), (4000, 200_000), (7, 10**7)]
A_LITTLE_LESS = 1 - 1e-7


@pytest.fixture(autouse=True)
def forty_digits():
    with mp.workdps(40):
        yield


def binomial_surprise(k, n, p, tie_share=0.5):
    p = mpf(p)
    term, total, odds = mpf(1), mpf(tie_share), (1 - p) / p
    for j in range(k, 0, -1):
        term *= odds * j / (n - j + 1)
        total += term
        if term < 1e-35:
            break
    return -mp.log(mp.binomial(n, k) * p**k * (1 - p) ** (n - k) * total)


def kl(rate, p):
    rate, p = mpf(rate), mpf(p)
    return sum(a * mp.log(a / b) for a, b in [(rate, p), (1 - rate, 1 - p)] if a)


def crossing(rising, level, low=0, high=1):
    low, high = mpf(low), mpf(high)
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if rising(middle) < level else (low, middle)
    return high


def assert_just_above(found, exact, tolerance):
    assert exact <= found <= exact * (1 + mpf(tolerance))


@pytest.mark.parametrize("delta", [0.9, 0.05, 1e-12])
@pytest.mark.parametrize(("k", "n"), COUNTS)
def test_one_classifier(k, n, delta):
    cases = [
        (clopper_pearson(k, n, delta), lambda p: binomial_surprise(k, n, p, tie_share=1)),
        (kl_bound(k / n, n, delta), lambda p: n * kl(k / n, p)),
    ]
    for bound, surprise in cases:
        assert bound == 1 or surprise(bound) >= -mp.log(delta)
        assert surprise(bound * A_LITTLE_LESS) < -mp.log(delta)


@pytest.mark.parametrize(("k", "n"), [(1, 1), (1, 50), (12, 40), (40, 40)])
def test_the_lower_side_in_exact_rationals(k, n):
    def at_least_k(p):
        p = Fraction(p)
        return sum(math.comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(k, n + 1))

    bound = clopper_pearson(k, n, 0.05, side="lower")
    assert at_least_k(bound) <= Fraction(0.05) < at_least_k(bound + 1e-9)
    bound = kl_bound(k / n, n, 0.05, side="lower")
    assert n * kl(k / n, bound) >= -mp.log(0.05) > n * kl(k / n, bound + 1e-9)


@pytest.mark.parametrize("level", [1, 30, 190, 215, 5000])
@pytest.mark.parametrize(
    ("k", "n"), [(0, 1000), (5, 3000), (900, 5000), (50_000, 10**6), (9, 10**10)]
)
def test_tangents_lie_just_under_the_surprise_even_where_it_would_underflow(k, n, level):
    tangent = touch(MidPSurprise(np.array([k], float), np.array([n], float)), level)
    point = mpf(tangent.point[0])
    exact = binomial_surprise(k, n, point)
    slope = (binomial_surprise(k, n, point + mpf("1e-25")) - exact) * 10**25
    assert_just_above(exact, tangent.height[0], 1e-10 + 2e-15 * n)
    assert tangent.slope[0] == pytest.approx(float(slope), rel=1e-11)


@pytest.mark.parametrize("hypotheses", [4, 4000, 10**40, pytest.param(10**500, id="huge")])
@pytest.mark.parametrize(("k", "n"), [(0, 1000), (150, 1000), (4000, 200_000)])
def test_equal_counts_cost_their_fraction_and_one_factor_e(k, n, hypotheses):
    level = mp.log(mpf(hypotheses) / 4 / mpf(1e-12)) + 1
    cases = [(False, lambda p: binomial_surprise(k, n, p)), (True, lambda p: n * kl(mpf(k) / n, p))]
    for grouped, surprise in cases:
        bound = gibbs_bound([k] * 4, n, hypotheses, delta=1e-12, grouped=grouped).bound
        assert surprise(bound * A_LITTLE_LESS) < level <= surprise(bound)


@pytest.mark.parametrize(
    ("counts", "weights"),
    [
        ([(2, 30), (5, 20)], [0.5, 0.5]),
        ([(2, 30), (5, 20)], [0.375, 0.625]),
        ([(0, 5), (3, 40)], [0.25, 0.75]),
    ],
)
def test_pooled_is_the_best_division_of_the_budget(counts, weights):
    level, budget = -mp.log(mpf(0.05) * 0.25), 2

    def mean_error(first_share):
        shares = [first_share, budget - first_share]
        return sum(
            weight * crossing(lambda p, count=count: binomial_surprise(*count, p), level + share)
            for count, weight, share in zip(counts, weights, shares, strict=True)
        )

    low, high = mpf(0), mpf(budget)
    for _ in range(14):
        middle = (low + high) / 2
        rises = mean_error(middle + 1e-6) > mean_error(middle)
        low, high = (middle, high) if rises else (low, middle)
    errors, sizes = zip(*counts, strict=True)
    found = gibbs_bound(errors, sizes, 8, fraction=0.25, weights=weights).bound
    assert_just_above(found, max(mean_error(low), mean_error(high)), 1e-8)


@pytest.mark.parametrize("size", [6, 300])
def test_from_mean_is_the_worst_mix_of_counts_and_true_errors(size):
    """Every count at a range of spendings. A linear program mixes them within the budget."""
    counts, spending = (
        grid.ravel() for grid in np.meshgrid(np.arange(size + 1), np.geomspace(1, 300, 60) - 1)
    )
    truths = np.zeros(len(counts))
    for halving in range(1, 36):
        trial = truths + 0.5**halving
        mid_p = (binom.cdf(counts - 1, size, trial) + binom.cdf(counts, size, trial)) / 2
        truths = np.where(mid_p >= 0.05 * 0.25 * np.exp(-spending), trial, truths)
    for mean in size * np.array([0.001, 0.03, 0.5, 0.97]):
        mix = linprog(-truths, [spending], [1], [counts, np.ones_like(counts)], [mean, 1])
        assert_just_above(pooled_from_mean(mean, size, fraction=0.25), -mix.fun, 5e-4)


@pytest.mark.parametrize(("mean", "size"), [(1500, 10**5), (10**5, 10**6)])
def test_from_mean_covers_the_counts_that_it_skips(mean, size):
    known = max(gibbs_bound([mean - gap, mean + gap], size).bound for gap in (0, 7, mean // 3))
    assert_just_above(pooled_from_mean(mean, size), known, 1e-3)


def inequality_7(schedule, m, s, n):
    total = 0
    for more, fewer, delta in zip(
        (s, *schedule.allowed), schedule.allowed, schedule.deltas, strict=False
    ):
        level = mp.log(mpf(m) / (math.floor(fewer) + 1) / delta) if delta else mp.inf
        total += (mpf(more) - fewer) / s * min(1, mp.sqrt(level / (2 * n)))
    return total


@pytest.mark.parametrize(
    ("m", "s", "n"), [(7, 7, 30), (1000, 37, 999), (10**9, 10**6, 10**5), (3**600, 3**599, 500)]
)
def test_margins(m, s, n):
    price = mp.log(mpf(m) / s / 0.05)

    def equation_8(c):
        g = mp.exp(c) / (mp.exp(c) - 1)
        return (g * mp.sqrt(price) + g**2 * mp.sqrt(c + 1) + 1) / mp.sqrt(2 * n)

    def equation_11(c):
        steps = int(mp.ceil(mp.log(2 * n) / (2 * c)))
        total = mp.exp(-c * steps)
        for i in range(1, steps + 1):
            chance = (mp.e - 1) * 0.05 * mp.exp(-i) * mp.floor(s * mp.exp(-c * i) + 1) / m
            total += mp.exp(-c * (i - 1)) * min(1, mp.sqrt(-mp.log(chance) / (2 * n)))
        return total

    decays = [mpf(tenths) / 10 for tenths in range(1, 101)]
    schedule, _ = optimal_schedule(m, s, n)
    assert sum(map(Fraction, schedule.deltas)) <= Fraction(0.05)
    exact = {
        "uniform": min(1, mp.sqrt(mp.log(m / mpf(0.05)) / (2 * n))),
        "ideal": mp.sqrt(price / (2 * n)),
        "closed-form": min(map(equation_8, decays)),
        "telescoping": min(map(equation_11, decays)),
        "optimal-telescoping": inequality_7(schedule, m, s, n),
    }
    for method, value in exact.items():
        assert_just_above(epsilon(method, m, s, n), value, 1e-13)


def test_a_schedule_of_ones_own_with_each_tail():
    errors, n, m = [1, 4, 9, 30], 60, 12
    schedule = Schedule([2.5, 1, 0], [0.03, 0.015, 0.005])
    found = gibbs_bound(errors, n, m, schedule=schedule).bound
    assert_just_above(found, mpf(44) / 240 + inequality_7(schedule, m, 4, n), 1e-13)

    surprises = {
        "kl": lambda k, p: n * kl(mpf(k) / n, p),
        "binomial": lambda k, p: binomial_surprise(k, n, p, tie_share=1),
    }
    for tail, surprise in surprises.items():
        first, second, third = (
            np.array([crossing(lambda p, k=k, f=surprise: f(k, p), level, k / n) for k in errors])
            for level in (mp.log(m / mpf(chance)) for chance in (0.03 * 3, 0.015 * 2, 0.005))
        )
        exact = (sum(first) + sum(sorted(second - first)[-2:]) + max(third - second)) / 4
        found = gibbs_bound(errors, n, m, schedule=schedule, tail=tail).bound
        assert_just_above(found, exact, 1e-9)


def test_inequality_5_takes_the_missed_members_at_their_least_rates():
    errors, n = list(range(40, 100)) * 50, 200
    result = gibbs_bound(errors, n, method="nearly-uniform-observed")
    missed = result.schedule.allowed[0]
    saved = sum(sorted(errors)[:missed]) / n / len(errors)
    assert saved > 0
    assert result.bound == pytest.approx(
        gibbs_bound(errors, n, method="nearly-uniform").bound - saved
    )


def test_pac_bayes_kl():
    bound = pac_bayes_kl(0.1, 500, 20, 400)
    level = mp.log(25 * 2 * 20 / mpf(0.05))
    assert 400 * kl(0.1, bound * A_LITTLE_LESS) < level <= 400 * kl(0.1, bound)


@given(st.integers(1, 10**30), st.integers(0, 10**30), st.sampled_from([0, 1, 5000]))
def test_log_ratio_keeps_its_relative_precision(smaller, extra, doublings):
    larger = (smaller + extra) << doublings
    exact = mp.log1p(mpf(larger - smaller) / smaller)
    assert abs(log_ratio(larger, smaller) - exact) <= 5e-16 * exact


@given(st.floats(0, 1), st.integers(0, 20))
def test_round_up(value, digits):
    rounded = round_up(value, digits)
    assert value <= rounded <= value + 10**-digits + math.ulp(value)
    assert round(rounded, digits) == rounded


def test_round_up_tells_a_short_decimal_from_its_neighbour():
    assert round_up(0.05, 3) == 0.05
    assert round_up(np.nextafter(0.05, 1), 3) == 0.051


def test_outward():
    assert 0.3 < outward(0.3) < 0.3 + 1e-14
    assert outward(1.0) == outward(7.0) == outward(math.nan) == 1.0
