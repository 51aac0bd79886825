"""Gaffke's bound and the bound on a chosen base, against outside oracles and worst cases."""

import itertools
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import brentq
from scipy.stats import beta, binom, multinomial

from gibbscert.bounds import gaffke, gaffke_bound, gibbs_bound, kl_bound, pooled_gaffke
from gibbscert.bounds.chosen_base import pooled_on_chosen_base


def exact_tail(losses, p):
    """The share of the simplex on which the weighted mean is at least p, by Varsi's recurrence."""
    gaps = [Fraction(loss) - Fraction(p) for loss in (*losses, 1)]
    above, shares = [gap for gap in gaps if gap > 0], [Fraction(1)] + [Fraction(0)] * len(gaps)
    for below in (gap for gap in gaps if gap <= 0):
        for place, gap in enumerate(above, 1):
            shares[place] = (gap * shares[place] - below * shares[place - 1]) / (gap - below)
    # That is the share below p, built up one low value at a time.
    return 1 - shares[len(above)]


@pytest.mark.parametrize(
    ("values", "counts", "hypotheses", "delta", "alone", "pooled"),
    [
        ([0, 0.2, 1], [[30, 9, 1]], 1, 0.05, 0.1569211, 0.182073),
        ([0, 0.2, 1], [[1656, 552, 92]], 1, 0.05, 0.0956121, 0.097686),
        ([-1, 0, 1], [[60, 1910, 30], [48, 1911, 41]], 6, 0.01, -0.0035715, 0.005629),
        ([0, 1], [[2100, 200]], 1, 0.05, 0.097233, 0.100038),
    ],
)
def test_reference_values(values, counts, hypotheses, delta, alone, pooled):
    assert gaffke_bound(values, counts[0], delta=delta) == pytest.approx(alone, abs=1e-7)
    assert pooled_gaffke(values, counts, hypotheses, delta=delta) == pytest.approx(pooled, abs=1e-6)


@given(
    st.lists(st.integers(0, 63), min_size=1, max_size=25), st.sampled_from([0.5, 0.05, 1e-4, 1e-9])
)
def test_it_is_just_on_the_safe_side_of_the_exact_root(steps, delta):
    losses = [step / 64 for step in steps]
    bound = gaffke_bound(losses, delta=delta)
    assert exact_tail(losses, bound - 1e-7) > delta >= exact_tail(losses, bound) or bound == 1


@pytest.mark.parametrize("size", [1, 7, 1_000, 10**6])
@pytest.mark.parametrize("rate", [0, 0.3, 0.999])
def test_on_zero_and_one_it_is_clopper_pearson_even_deep_in_the_tail(size, rate):
    errors = int(rate * size)
    for delta in (0.05, 1e-60):
        expected = beta.isf(delta, errors + 1, size - errors)
        found = gaffke_bound([0, 1], [size - errors, errors], delta=delta)
        assert expected * (1 - 1e-12) <= found <= expected * (1 + 1e-6)


def test_an_integral_in_doubt_only_loosens_the_bound(monkeypatch):
    values, counts = [0, 0.2, 1], [1656, 552, 92]
    sharp = gaffke_bound(values, counts), pooled_gaffke(values, [counts])
    monkeypatch.setattr(gaffke, "_MOST_CELLS", 0)
    assert sharp[0] < gaffke_bound(values, counts) < kl_bound(0.088, 2300)
    assert sharp[1] < pooled_gaffke(values, [counts]) < 0.11


def outcomes(size):
    return [own for own in itertools.product(range(size + 1), repeat=3) if sum(own) == size]


def test_it_fails_at_most_delta_of_the_time_and_would_not_if_narrowed():
    values, samples = np.array([0, 0.3, 1]), np.array(outcomes(12))
    bounds = np.array([gaffke_bound(values, counts, delta=0.1) for counts in samples])
    narrowed = bounds - 0.1 * (bounds - samples @ values / 12)
    worst = np.zeros(2)
    for chances in np.array(outcomes(50)) / 50:
        mass = multinomial.pmf(samples, 12, chances)
        worst = np.maximum(
            worst, [mass[own < chances @ values].sum() for own in (bounds, narrowed)]
        )
    assert 0.09 < worst[0] <= 0.1 < worst[1]


def test_pooled_it_survives_members_that_are_unlucky_together():
    """With chance δ, all members take their samples from the lowest δ of the mass."""
    values, chances, samples = np.array([0, 0.3, 1]), [0.5, 0.3, 0.2], np.array(outcomes(30))
    samples = samples[np.argsort(samples @ values)]
    mass = multinomial.pmf(samples, 30, chances)
    lowest = np.cumsum(mass) <= 0.06
    members = np.repeat(samples[lowest], (500 * mass[lowest] / 0.06).round().astype(int), axis=0)
    alone = np.mean([gaffke_bound(values, counts) for counts in members[::10]])
    assert alone < values @ chances < pooled_gaffke(values, members)


def test_other_units_and_no_rows():
    assert gaffke_bound([5, 7, 5], top=15) == pytest.approx(5 + 10 * gaffke_bound([0, 0.2, 0]))
    assert gaffke_bound([], top=3) == gaffke_bound([3, 3], top=3) == 3
    assert pooled_gaffke([0, 1], [[0, 0], [900, 100]]) > 0.55


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(([0, 2],), "at most top"), (([0, 1], [1]), "each value"), (([0, 1], [1, 0.5]), "whole")],
)
def test_impossible_losses_are_refused(arguments, named):
    with pytest.raises(ValueError, match=named):
        gaffke_bound(*arguments)


def on_chosen_base(errors, bases, size, hypotheses, delta=0.05):
    sizes = np.full(len(errors), size)
    return pooled_on_chosen_base(np.array(errors), np.array(bases), sizes, hypotheses, delta)


def test_reference_values_on_a_chosen_base():
    assert on_chosen_base([170, 181, 160], [500, 520, 470], 2300, 3) == pytest.approx(
        0.39033, abs=1e-5
    )
    assert on_chosen_base([2, 30, 0], [40, 95, 0], 300, 6) == pytest.approx(0.452705, abs=1e-5)
    assert on_chosen_base([0, 4], [0, 4], 50, 2) == 1


def test_one_member_on_a_chosen_base_has_its_closed_form():
    """All of the budget goes to that member, so the size of its base cancels."""
    level = 0.9 * 0.05 / np.e
    root = brentq(lambda p: binom.cdf(29, 200, p) + binom.pmf(30, 200, p) / 2 - level, 0.1, 0.5)
    assert root <= on_chosen_base([30], [200], 10**8, 1) < root * 1.03


def test_the_mean_of_the_members_rates_would_be_false_there():
    """One member flags many rows and is often wrong; nine flag few and are right."""
    errors, bases = [2_000] + [2] * 9, [5_000] + [200] * 9
    assert (
        gibbs_bound(errors, bases).bound < 2_018 / 6_800 < on_chosen_base(errors, bases, 10_000, 10)
    )
