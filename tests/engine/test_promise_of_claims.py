"""A small, seeded run of benchmarks/claim_validity.py."""

import pytest
from claim_validity import CASES, COMBINED, GATES, failures, passes, run
from validity import most_failures

pytestmark = pytest.mark.slow
TABLES = 40


@pytest.mark.parametrize("name", CASES)
def test_each_measure_keeps_the_promise_and_would_not_with_no_margin(name):
    runs = [run(CASES[name], seed) for seed in range(TABLES)]
    assert max(failures(runs).values()) <= most_failures(TABLES) < min(failures(runs, 0).values())


@pytest.mark.parametrize("name", COMBINED)
def test_so_does_each_function_of_several_rates(name):
    runs = [run(COMBINED[name], seed) for seed in range(TABLES // 2)]
    assert (
        max(failures(runs).values()) <= most_failures(len(runs)) < max(failures(runs, 0).values())
    )


# A search at another prevalence is too slow to repeat here.
@pytest.mark.parametrize("name", [name for name in GATES if "prevalence" not in GATES[name].plan])
def test_a_gate_passes_wrongly_as_seldom_as_promised(name):
    runs = [run(GATES[name], seed) for seed in range(TABLES)]
    assert max(passes(runs)[1], *failures(runs).values()) <= most_failures(TABLES)


@pytest.mark.parametrize(
    "name", ["searched threshold, recall", "four requirements, one just false"]
)
def test_the_same_count_catches_a_gate_that_is_too_lenient(name):
    runs = [run(GATES[name], seed, confidence=0.5) for seed in range(TABLES)]
    assert passes(runs)[1] > most_failures(TABLES)
