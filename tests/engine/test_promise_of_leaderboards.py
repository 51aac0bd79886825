"""A small, seeded run of benchmarks/leaderboard.py."""

import numpy as np
import pytest
from leaderboard import CASES, trial
from validity import most_failures

from gibbscert.tasks.claims import leaderboard

TABLES = 15
MANY, GROUPED = (
    CASES["the best of 100 nearly equal models"],
    CASES["20 equal models, in 40 groups of 10 rows"],
)


def failures(case):
    return np.array([trial(case, seed) for seed in range(TABLES)]).sum(axis=0)[:4]


@pytest.mark.slow
@pytest.mark.parametrize("case", [MANY, GROUPED], ids=["100 models", "groups"])
def test_the_chosen_model_keeps_the_promise_only_by_paying_for_the_choice(case):
    *ours, unpaid = failures(case)
    assert max(ours) <= most_failures(TABLES) < unpaid


@pytest.mark.slow
def test_the_leaderboard_fails_if_its_bounds_are_made_too_small(monkeypatch):
    # Each bound gets about 20%. At 5%, the best is dropped too seldom to show in so few tables.
    monkeypatch.setattr(leaderboard, "claim_delta", lambda plan: 0.2 * (len(plan.learner) - 1))
    _, any_false, best_dropped, _ = failures(MANY)
    assert min(any_false, best_dropped) > most_failures(TABLES)
