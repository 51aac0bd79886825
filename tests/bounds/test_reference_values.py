"""Figures from a separate implementation, and the constants that the paper quotes."""

import math

import pytest

from gibbscert.bounds import (
    epsilon,
    gibbs_bound,
    optimal_schedule,
    pac_bayes_kl,
    pooled_from_mean,
    pooled_limit,
)
from gibbscert.bounds.telescoping import DECAYS, constants

DESIGNS = [
    (10, 10, 1000, 0.05),
    (100, 10, 1000, 0.05),
    (1000, 1, 1000, 0.05),
    (10_000, 100, 10_000, 0.01),
    (1_000_000, 10_000, 10_000, 0.05),
]
EPSILONS = {
    "uniform": [0.0514699785, 0.0616477999, 0.0703686278, 0.0262826088, 0.0289924497],
    "nearly-uniform": [0.0514699785, 0.0616477999, 0.0703686278, 0.0262826088, 0.0278096209],
    "closed-form": [0.1125107651, 0.1257892182, 0.1453545545, 0.0451459027, 0.0431131488],
    "telescoping": [0.0536970193, 0.0635260175, 0.0720251287, 0.0264374496, 0.0254158116],
    "ideal": [0.0387022756, 0.0514699785, 0.0703686278, 0.0214596603, 0.019494746],
}
BEST_KNOWN_SCHEDULES = [0.0493545531, 0.0599552111, 0.0703686279, 0.0241220023, 0.0224921546]


@pytest.mark.parametrize("method", EPSILONS)
def test_epsilon(method):
    found = [epsilon(method, *design) for design in DESIGNS]
    assert found == pytest.approx(EPSILONS[method], abs=1e-10)


@pytest.mark.parametrize(("design", "known"), list(zip(DESIGNS, BEST_KNOWN_SCHEDULES, strict=True)))
def test_the_dynamic_program_matches_the_best_known_schedule(design, known):
    assert known * 0.999 <= optimal_schedule(*design).epsilon <= known


@pytest.mark.parametrize(
    ("errors", "sizes", "hypotheses", "delta", "expected"),
    [
        ([0] * 10, 1000, 10, 0.05, 0.00329714),
        ([10] * 10, 1000, 10, 0.05, 0.01834297),
        ([50] * 10, 1000, 100, 0.05, 0.0727946),
        ([3, 9, 14, 20, 41], 500, 20, 0.01, 0.06606679),
        ([0, 2, 30, 7], [20, 200, 1000, 90], 4, 0.05, 0.11840558),
        ([5, 0, 0], [5, 0, 400], 3, 0.05, 0.67105633),
        ([4000, 4100], 200_000, 1000, 1e-6, 0.02221442),
    ],
)
def test_pooled(errors, sizes, hypotheses, delta, expected):
    found = gibbs_bound(errors, sizes, hypotheses, delta=delta).bound
    assert found == pytest.approx(expected, abs=1e-8)


def test_pooled_from_mean():
    assert pooled_from_mean(0.4, 100) == pytest.approx(0.04081525, abs=1e-8)
    assert pooled_from_mean(12.37, 500) == pytest.approx(0.04268005, abs=1e-8)


@pytest.mark.parametrize(
    ("errors", "selected", "widths"),
    [
        (0, 1000, [0.0620, 0.0071, 0.0033, 0.0030]),
        (10, 1000, [0.0620, 0.0169, 0.0083, 0.0082]),
        (150, 1000, [0.0620, 0.0459, 0.0247, 0.0244]),
        (50, 100, [0.0702, 0.0357, 0.0228, 0.0226]),
    ],
)
def test_widths_of_the_methods_side_by_side(errors, selected, widths):
    rate = errors / 1000
    bounds = [
        gibbs_bound([errors] * selected, 1000, 1000, method="telescoping").bound,
        pac_bayes_kl(rate, 1000, selected, 1000),
        gibbs_bound([errors] * selected, 1000, 1000).bound,
        pooled_limit(errors, 1000, fraction=selected / 1000),
    ]
    assert [bound - rate for bound in bounds] == pytest.approx(widths, abs=5e-5)


def test_the_papers_constants_at_c_3():
    scale, offset = constants(3)
    assert 1.05 < scale <= 1.06
    assert 3.21 < offset <= 3.22


@pytest.mark.parametrize("ratio", [1, 10, 1000, 10**6])
def test_the_best_c_of_equation_8_is_between_2_and_4(ratio):
    root = math.sqrt(math.log(ratio / 0.05))
    assert 2 <= min(DECAYS, key=lambda c: constants(c)[0] * root + constants(c)[1]) <= 4
