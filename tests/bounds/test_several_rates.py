"""Bounds on a function of several rates: outside figures, a plain search, and exact coverage."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import binom, gamma

from gibbscert.bounds import gaffke_bound, gap_bound, mix_bound, ratio_bound
from gibbscert.bounds.several_rates import Region, graded_curve

GRID = np.linspace(0, 1, 1_001)
COUNTS = st.integers(0, 60).flatmap(lambda size: st.tuples(st.integers(0, size), st.just(size)))


@pytest.mark.parametrize(
    ("counts", "sizes", "expected"),
    [
        ([60, 55], [300, 280], 0.068854),
        ([3, 0], [200, 150], 0.050251),
        ([30, 90, 41], [120, 440, 260], 0.18978),
    ],
)
def test_gaps_from_a_separate_implementation(counts, sizes, expected):
    assert gap_bound(counts, sizes) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("errors", "sizes", "share", "expected"),
    [([50, 25], [500, 500], 0.02, 0.078004), ([0, 0], [40, 90], 0.3, 0.035969)],
)
def test_mixes_from_a_separate_implementation(errors, sizes, share, expected):
    assert mix_bound(errors, sizes, [share, 1 - share]) == pytest.approx(expected, abs=1e-5)


def region(first, second):
    """The points of a grid whose two p-values pass Fisher's test."""
    return np.outer(first, second) >= np.exp(-gamma.isf(0.05, 2))


@given(COUNTS, COUNTS)
def test_each_is_just_beyond_the_worst_point_of_a_grid(one, other):
    high, low = np.meshgrid(GRID, GRID, indexing="ij")
    inside = np.logical_or.reduce(
        [
            region(binom.cdf(*above, GRID), binom.sf(below[0] - 1, below[1], GRID))
            for above, below in ((one, other), (other, one))
        ]
    )
    counts, sizes = zip(one, other, strict=True)
    assert 0 <= gap_bound(counts, sizes) - (high - low)[inside].max() < 0.003
    least = (low / np.maximum(high, 1e-9))[inside].min()
    assert 0 <= least - ratio_bound(counts, sizes) < 0.02

    both_high = region(binom.cdf(*one, GRID), binom.cdf(*other, GRID))
    worst = (0.3 * high + 0.7 * low)[both_high].max()
    assert 0 <= mix_bound(counts, sizes, [0.3, 0.7]) - worst < 0.003


def test_a_mean_cost_by_itself_gets_gaffkes_bound():
    values, counts = np.array([0, 0.2, 1]), np.array([80, 15, 5])
    budget = -np.log(0.05)
    found = Region([graded_curve(values, counts, budget)], budget).highest_sum([1])
    assert 0 <= found - gaffke_bound(values, counts) < 1e-3


SIZES, DELTA = (6, 9), 0.2
LOSSES = {
    "gap": (lambda seen: gap_bound(seen, SIZES, delta=DELTA), lambda a, b: abs(a - b)),
    "ratio": (
        lambda seen: 1 - ratio_bound(seen, SIZES, delta=DELTA),
        lambda a, b: 1 - min(a, b) / max(a, b),
    ),
    "mix": (
        lambda seen: mix_bound(seen, SIZES, [0.1, 0.9], delta=DELTA),
        lambda a, b: 0.1 * a + 0.9 * b,
    ),
}


@pytest.mark.parametrize(("bound", "truth"), LOSSES.values(), ids=LOSSES)
def test_exact_coverage_which_a_smaller_bound_would_lose(bound, truth):
    seen = np.array(list(product(*(range(size + 1) for size in SIZES))))
    bounds = np.array([bound(counts) for counts in seen])

    def most_often_false(bounds):
        return max(
            binom.pmf(seen, SIZES, rates).prod(axis=1)[bounds < truth(*rates)].sum()
            for rates in product(np.linspace(0.01, 0.99, 25), repeat=2)
        )

    assert most_often_false(bounds) <= DELTA < most_often_false(0.85 * bounds)


@pytest.mark.parametrize(
    ("call", "named"),
    [
        (lambda: gap_bound([1], [10]), "two slices"),
        (lambda: ratio_bound([11, 1], [10, 10]), "counts"),
        (lambda: gap_bound([1, 1], [10, 10], delta=0), "delta"),
        (lambda: mix_bound([1, 1], [10, 10], [0.5, 0.6]), "add up to 1"),
    ],
)
def test_refusals(call, named):
    with pytest.raises(ValueError, match=named):
        call()
