"""The bound on the next period's rate."""

import itertools
import math

import numpy as np
import pytest
from scipy.stats import kendalltau

from gibbscert.bounds import next_period, next_period_bound

# Past rates in thousandths, δ, and the bound of a separate implementation.
REFERENCE = [
    (
        "100 150 105 130 115 115 130 105 150 100 120 100 150 105 130 115 115 130 105 150",
        0.05,
        0.18688766,
    ),
    (
        "50 110 75 110 105 115 140 125 180 140 170 160 220 185 220 215 225 250 235 290"
        " 250 280 270 330 295 330 325 335 360 345 400 360 390 380 440 405 440 435 445 470",
        0.05,
        0.53186502,
    ),
    (
        "500 540 485 500 475 465 470 435 470 410 420 390 430 375 390 365 355 360 325 360"
        " 300 310 280 320 265 280 255 245 250 215 250 190 200 170 210 155 170 145 135 140",
        0.1,
        0.485,
    ),
    ("100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100 100", 0.05, 1.0),
]


@pytest.mark.parametrize(("thousandths", "delta", "expected"), REFERENCE)
def test_reference_values(thousandths, delta, expected):
    rates = np.array(thousandths.split(), float) / 1_000
    assert next_period_bound(rates, delta=delta) == pytest.approx(expected, abs=1e-8)


def as_surprises(surprises):
    """The rates whose angles have these surprises."""
    angles, forecast = [0.3], 0.3
    for surprise in surprises:
        angles.append(forecast + surprise)
        forecast = (forecast + angles[-1]) / 2
    return np.sin(angles) ** 2


def false_share(series, delta):
    return np.mean([rates[-1] > next_period_bound(rates[:-1], delta=delta) for rates in series])


@pytest.mark.parametrize(
    "series",
    [
        list(itertools.permutations([0.02, 0.1, 0.11, 0.3, 0.31, 0.9])),
        list(map(as_surprises, itertools.permutations([0.05, 0.08, 0.1, 0.12, 0.2]))),
    ],
    ids=["exchangeable rates", "exchangeable surprises"],
)
def test_over_every_order_it_holds_and_one_rank_lower_does_not(series, monkeypatch):
    assert 0 < false_share(series, 0.2) <= 0.2
    monkeypatch.setattr(next_period, "_quantile", lambda values, delta: np.sort(values)[-2])
    assert false_share(series, 0.2) > 0.2


@pytest.mark.parametrize("rate", [0, 1e-9, 0.1, 1 / 3, 0.999999, 1])
def test_a_rate_that_never_changes_is_within_its_own_bound(rate):
    assert rate <= next_period_bound([rate] * 20) <= rate + 1e-12


def test_the_test_for_a_rise_is_kendalls():
    values = np.random.default_rng(0).normal(size=30) + np.arange(30) ** 2 / 100
    surprises = values[1:] - next_period.forecasts_of(values)[:-1]
    expected = kendalltau(range(27), surprises[2:], alternative="greater", method="exact").pvalue
    assert math.isclose(next_period.chance_of_such_a_rise(values), expected, rel_tol=0.25)


@pytest.mark.parametrize("rates", [[], [0.1, 1.5], [0.1, -0.1], [0.1, math.nan]])
def test_what_is_no_rate_is_refused(rates):
    with pytest.raises(ValueError, match="rates"):
        next_period_bound(rates)
