"""Bets, against sums written out in full and against their promise."""

import itertools
import math

import mpmath
import numpy as np
import pytest
from production import BOUND, YEAR, first_alarm, promotes
from scipy.stats import binom
from validity import most_failures

from gibbscert.bounds.betting import STAKES, bet_above, bound_at_every_look


def test_the_fortune_is_the_mixture_over_stakes_and_starts_however_the_rows_are_batched():
    losses, bound = np.random.default_rng(0).choice([0, 0.3, 1], 40), 0.2

    def left(steps):
        return 1 / mpmath.sqrt(1 + mpmath.mpf(steps) / 100)

    expected = left(40) + sum(
        (left(start) - left(start + 1))
        * mpmath.fprod(1 + share / bound * (x - bound) for x in losses[start:])
        / STAKES
        for share in np.geomspace(bound / 16, 0.75, STAKES)
        for start in range(40)
    )
    _, held = bet_above(bound, losses[:15])
    for fortunes, _ in (bet_above(bound, losses), bet_above(bound, losses[15:], 15, held)):
        assert fortunes[-1] == pytest.approx(float(mpmath.log(expected)), abs=1e-11)


@pytest.mark.parametrize("bound", [0.001, 0.15, 0.9, 1.0])
def test_at_the_bound_the_bet_is_exactly_fair(bound):
    mean = sum(
        math.prod(bound if x else 1 - bound for x in losses)
        * math.exp(bet_above(bound, np.array(losses, float))[0][-1])
        for losses in itertools.product((0, 1), repeat=7)
    )
    assert mean == pytest.approx(1, abs=1e-12)


def test_a_year_of_looks_raises_few_false_alarms_and_many_at_a_bound_that_is_too_small():
    def alarms(bound):
        return sum(bool(first_alarm([BOUND] * YEAR, 0.05, seed, bound)) for seed in range(100))

    assert alarms(BOUND) <= most_failures(100) < alarms(BOUND - 0.015)


def test_a_quiet_year_does_not_hide_a_bad_month():
    weeks = [first_alarm([0.05] * YEAR + [0.3] * 4, 0.005, seed) for seed in range(20)]
    assert all(week and week > YEAR for week in weeks)


def test_the_bound_for_every_look_keeps_its_promise_exactly_and_would_not_if_smaller():
    """The chance of ever crossing, by walking all paths of two models that always differ."""

    def chance_of_a_promotion(shrunk):
        paths, crossed = np.ones(1), 0.0
        for rows in range(10, 301, 10):
            paths = np.convolve(paths, binom.pmf(np.arange(11), 10, 0.5))
            for worse in range(rows + 1):
                counts = np.array([rows - worse, worse], float)
                if (
                    paths[worse]
                    and bound_at_every_look(np.array([-1.0, 1]), counts, 0.05) >= shrunk
                ):
                    break
                crossed, paths[worse] = crossed + paths[worse], 0
        return crossed

    assert 0.005 < chance_of_a_promotion(0) <= 0.05 < chance_of_a_promotion(0.1)


@pytest.mark.slow
def test_equal_models_are_seldom_promoted_unless_a_fixed_test_is_repeated_or_too_lenient():
    def count(looks, **settings):
        return sum(promotes(300, 0.3, looks, seed, **settings) for seed in range(150))

    valid = max(count(1, growing=False), count(20, growing=True))
    invalid = min(count(20, growing=False), count(1, growing=False, delta=0.25))
    assert valid <= most_failures(150) < invalid
