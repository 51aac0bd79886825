"""Edge cases, refusals, and the examples in the docs."""

import doctest
import importlib
import math
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gibbscert import bounds
from gibbscert.bounds import (
    METHODS,
    Schedule,
    clopper_pearson,
    epsilon,
    gibbs_bound,
    kl_bound,
    optimal_schedule,
    pac_bayes_kl,
    pooled_from_mean,
    pooled_limit,
    round_up,
)

pytestmark = pytest.mark.filterwarnings("error")

ONE_STEP = Schedule([0], [0.05])


@pytest.mark.parametrize(
    ("errors", "options", "method"),
    [
        ([3, 4], {}, "pooled"),
        ([3], {}, "clopper-pearson"),
        ([3], {"grouped": True}, "kl"),
        ([3], {"fraction": 0.1}, "pooled"),
        ([3], {"schedule": ONE_STEP}, "telescoping"),
    ],
)
def test_what_auto_stands_for(errors, options, method):
    assert gibbs_bound(errors, 100, 10, **options).method == method


@pytest.mark.parametrize("method", METHODS)
def test_no_evidence_gives_the_trivial_bound(method):
    assert gibbs_bound([0, 0], 0, method=method).bound == 1
    assert gibbs_bound([9, 9], 9, method=method).bound == 1
    assert gibbs_bound([0, 0], 9, method=method, side="lower").bound == 0


def test_no_rows_give_the_trivial_bound():
    assert clopper_pearson(0, 0) == kl_bound(0.3, 0) == 1
    assert clopper_pearson(0, 0, side="lower") == kl_bound(0.3, 0, side="lower") == 0
    assert pooled_from_mean(0, 0) == pac_bayes_kl(0, 5, 2, 0) == 1
    assert optimal_schedule(5, 2, 0).epsilon == 1


def test_a_member_with_no_rows_is_bounded_by_1_and_left_out_of_the_rate():
    result = gibbs_bound([0, 10], [0, 100])
    assert result.validation_error == 0.1
    assert result.bound > 0.55


@pytest.mark.parametrize("method", METHODS)
def test_huge_hypothesis_counts_work_and_print(method):
    result = gibbs_bound([10, 20], 10**6, 10**5000, method=method)
    assert 0.005 < result.bound < 0.1
    assert "hypotheses=10**5000.00" in repr(result)


def test_a_planned_fraction_far_above_the_share_selected_buys_everything():
    assert gibbs_bound([10, 20], 1000, 10**5000, fraction=0.5).bound == 1


def test_numpy_arguments_give_plain_results():
    result = gibbs_bound(np.array([1, 2]), np.int64(50), np.int32(4), delta=np.float64(0.05))
    assert result == gibbs_bound([1, 2], 50, 4)
    assert "np." not in repr(result)


def test_the_papers_methods_use_the_least_size_of_all():
    result = gibbs_bound([10, 40], [500, 1000], 6, method="ideal", least_size=200)
    assert result.bound == pytest.approx(0.03 + epsilon("ideal", 6, 2, 200))
    result = gibbs_bound([10, 40], [500, 1000], method="ideal")
    assert result.bound == pytest.approx(0.03 + epsilon("ideal", 2, 2, 500))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"errors": []}, "errors must be a flat list"),
        ({"errors": ["many"]}, "errors must be a list of numbers"),
        ({"errors": [1, -2]}, "errors[1] must be finite and at least 0, got -2"),
        ({"errors": [math.nan, 2]}, "errors[0] must be finite and at least 0, got nan"),
        ({"errors": [1, 51]}, "errors[1] must be at most that member's size, got 51"),
        ({"errors": [0.02, 0.04]}, "errors[0] must be a whole number, unless grouped, got 0.02"),
        ({"sizes": [50]}, "len(sizes) must be len(errors), which is 2, got 1"),
        ({"sizes": 50.5}, "sizes must be a whole number, got 50.5"),
        ({"sizes": [50, 50.5]}, "sizes[1] must be a whole number, got 50.5"),
        ({"sizes": [50, 10**11]}, "sizes[1] must be at most"),
        ({"hypotheses": 1}, "hypotheses must be at least the number selected, 2, got 1"),
        ({"delta": 95}, "delta must be strictly between 0 and 1, got 95"),
        ({"delta": math.nan}, "delta must be strictly between 0 and 1, got nan"),
        ({"delta": 0.4, "method": "closed-form"}, "delta must be at most 1/e"),
        ({"method": "telscoping"}, "Did you mean 'telescoping'?"),
        ({"side": "both"}, "side must be one of upper, lower, got 'both'"),
        ({"tail": "KL"}, "Did you mean 'kl'?"),
        ({"tail": "kl"}, "to use tail, got 'pooled'"),
        ({"tail": "kl", "method": "ideal"}, "to use tail, got 'ideal'"),
        (
            {"tail": "binomial", "method": "uniform", "grouped": True},
            "tail must be hoeffding or kl",
        ),
        ({"fraction": 0}, "fraction must be above 0 and at most 1, got 0"),
        ({"fraction": 0.5, "method": "uniform"}, "method must be pooled to use fraction"),
        ({"weights": [1, 2]}, "fraction must be given with weights"),
        ({"weights": [0, 0], "fraction": 1}, "sum(weights) must be above 0"),
        ({"weights": [2, -1], "fraction": 1}, "weights[1] must be finite and at least 0"),
        ({"least_size": 51}, "least_size must be at most 50, got 51"),
        ({"sizes": [50, 60], "method": "uniform"}, "least_size must be given"),
        ({"schedule": ONE_STEP, "method": "pooled"}, "method must be telescoping to use schedule"),
        ({"schedule": [0]}, "schedule must be a Schedule"),
        ({"schedule": ONE_STEP, "delta": 0.01}, "sum(schedule.deltas) must be at most delta"),
        ({"schedule": Schedule([3, 0], [0.01, 0])}, "schedule.allowed[0] must be at most"),
    ],
)
def test_gibbs_bound_refuses(arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        gibbs_bound(**{"errors": [1, 2], "sizes": 50, "hypotheses": 4} | arguments)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (Schedule, ([2, 1], [0.01, 0.01]), "fall to 0"),
        (Schedule, ([1, 2, 0], [0.01] * 3), "fall to 0"),
        (Schedule, ([1, 0], [0.01]), "one delta for each"),
        (Schedule, ([1, 0], [0.06, -0.01]), "schedule.deltas[1] must be"),
        (epsilon, ("pooled", 5, 2, 100), "method must be one with a fixed margin"),
        (epsilon, ("idael", 5, 2, 100), "Did you mean 'ideal'?"),
        (epsilon, ("ideal", 5, 0, 100), "selected must be at least 1, got 0"),
        (optimal_schedule, (5, 10**5000, 100), "the number selected, 10**5000.00, got 5"),
        (clopper_pearson, (11, 10), "errors must be at most 10, got 11"),
        (kl_bound, (1.5, 10), "rate must be a number from 0 to 1, got 1.5"),
        (pac_bayes_kl, (-0.1, 5, 2, 100), "rate must be"),
        (pooled_from_mean, (10.5, 10), "mean_errors must be a number from 0 to 10, got 10.5"),
        (pooled_limit, (1, -10), "size must be at least 0, got -10"),
        (round_up, (math.inf, 2), "value must be"),
    ],
)
def test_the_other_functions_refuse(function, arguments, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        function(*arguments)


def test_docstring_examples():
    names = [f"{bounds.__name__}.{module.name}" for module in pkgutil.iter_modules(bounds.__path__)]
    results = [doctest.testmod(importlib.import_module(name)) for name in [bounds.__name__, *names]]
    assert sum(result.failed for result in results) == 0
    assert sum(result.attempted for result in results) > 0


def test_the_manuals_examples_and_table():
    manual = (Path(__file__).parents[2] / "docs" / "bounds.md").read_text(encoding="utf-8")
    examples = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    assert examples
    for example in examples:
        exec(example, {})
    assert [method for method in METHODS if f"| `{method}` |" not in manual] == []


def test_importing_it_loads_nothing_slow():
    script = "import sys, gibbscert.bounds; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"scipy.stats", "scipy.optimize", "sklearn", "pandas"} & set(loaded)
