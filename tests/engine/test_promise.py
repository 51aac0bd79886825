"""A small, seeded run of benchmarks/validity.py."""

import numpy as np
import pytest
from validity import CASES, TIGHT_CASES, habits, most_failures, trial

TABLES = 20


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_false_certificates_are_as_rare_as_promised(name):
    bounds, _, truths = np.array([trial(CASES[name], seed) for seed in range(TABLES)]).T
    assert (bounds < truths).sum() <= most_failures(TABLES)
    assert (bounds < 1).any()


@pytest.mark.parametrize("name", TIGHT_CASES)
@pytest.mark.slow
def test_each_route_keeps_the_promise_only_by_paying_its_price(name):
    tables = 30
    bounds, unpriced, truths = np.array(
        [trial(TIGHT_CASES[name], seed) for seed in range(tables)]
    ).T
    assert (bounds < truths).sum() <= most_failures(tables) < (unpriced < truths).sum()


def test_the_same_count_catches_the_best_of_twenty_holdouts():
    assert sum(habits("noise", 200, seed)[1] for seed in range(TABLES)) > most_failures(TABLES)
