"""What must hold of the bounds on any input."""

import math
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from gibbscert.bounds import (
    METHODS,
    clopper_pearson,
    epsilon,
    gibbs_bound,
    kl_bound,
    optimal_schedule,
    pooled_from_mean,
)

NOISE = 1e-9
deltas = st.sampled_from([1e-12, 1e-3, 0.05, 0.3])
ratios = st.sampled_from([1, 3, 1000, 10**30])


@st.composite
def evidence(draw):
    size = draw(st.integers(1, 3000))
    errors = draw(st.lists(st.integers(0, size - 1), min_size=1, max_size=12))
    return np.array(errors), size, len(errors) * draw(ratios)


@st.composite
def designs(draw):
    selected = draw(st.integers(1, 300) | st.integers(1, 10**20))
    return selected * draw(ratios), selected, draw(st.integers(1, 10**6)), draw(deltas)


@pytest.mark.parametrize("method", METHODS)
@given(evidence(), deltas)
def test_worse_evidence_never_lowers_a_bound(method, evidence, delta):
    errors, size, hypotheses = evidence

    def bound(errors=errors, size=size, hypotheses=hypotheses, delta=delta):
        return gibbs_bound(errors, size, hypotheses, delta=delta, method=method).bound

    base = bound()
    assert errors.mean() / size <= base <= 1
    assert bound(errors=[errors[0] + 1, *errors[1:]]) >= base - NOISE
    assert bound(delta=delta / 2) >= base - NOISE
    assert bound(hypotheses=2 * hypotheses) >= base - NOISE
    assert bound(size=2 * size) <= base + NOISE


@pytest.mark.parametrize("method", METHODS)
def test_a_lower_bound_is_an_upper_bound_on_accuracy(method):
    lower = gibbs_bound([300, 420], [1000, 1200], method=method, side="lower")
    accuracy = gibbs_bound([700, 780], [1000, 1200], method=method)
    assert 1 - accuracy.bound - 1e-15 < lower.bound < 1 - accuracy.bound
    assert lower.validation_error == pytest.approx(0.325)


@pytest.mark.parametrize("method", ["uniform", "telescoping", "optimal-telescoping"])
def test_sharper_tails_help_accurate_members(method):
    binomial, kl, hoeffding = (
        gibbs_bound([0, 3, 8, 20] * 25, 1000, 400, method=method, tail=tail).bound
        for tail in ["binomial", "kl", "hoeffding"]
    )
    assert binomial < kl < hoeffding


@given(designs())
def test_the_order_of_the_papers_margins(design):
    def margin(method):
        return epsilon(method, *design)

    assert margin("telescoping") <= margin("closed-form")
    assert margin("nearly-uniform") <= margin("uniform")
    assert margin("ideal") <= margin("optimal-telescoping") + NOISE
    assert margin("optimal-telescoping") <= min(margin("telescoping"), margin("nearly-uniform"))


@given(st.integers(1, 5000), ratios, st.integers(1, 3000), st.sampled_from([1e-9, 0.05, 0.9]))
def test_nearly_uniform_finds_the_best_j(selected, ratio, size, delta):
    j = np.arange(selected)
    levels = math.log(selected * ratio) - np.log((j + 1) * delta)
    margins = (1 - j / selected) * np.minimum(1, np.sqrt(levels / (2 * size))) + j / selected
    found = epsilon("nearly-uniform", selected * ratio, selected, size, delta)
    assert found == pytest.approx(margins.min(), rel=1e-12)


@pytest.mark.parametrize(("m", "s", "n"), [(6, 6, 40), (7, 7, 5000), (500, 5, 200)])
def test_the_dynamic_program_matches_a_search_of_every_schedule(m, s, n):
    def best_for(allowed):
        widths = -np.diff([s, *allowed]) / s

        def margin(logits):
            log_deltas = math.log(0.05) + logits - np.logaddexp.reduce(logits)
            levels = np.log(m / (np.array(allowed) + 1)) - log_deltas
            return widths @ np.minimum(1, np.sqrt(levels / (2 * n)))

        return minimize(margin, np.log(widths), tol=1e-9).fun

    paths = (path for steps in range(s) for path in combinations(range(s - 1, 0, -1), steps))
    best = min(best_for((*path, 0)) for path in paths)
    assert optimal_schedule(m, s, n).epsilon == pytest.approx(best, rel=1e-7)


@pytest.mark.parametrize("method", ["ideal", "closed-form", "telescoping", "optimal-telescoping"])
def test_variety_is_free(method):
    margins = [epsilon(method, 10 * s, s, 1000) for s in (10**7, 10**20, 1 << 400_000)]
    assert margins == pytest.approx([margins[0]] * 3, rel=1e-4)


def test_every_way_to_withhold_rows():
    subsets = math.comb(10**5, 10**4)
    assert epsilon("uniform", subsets, subsets, 10**4) == 1
    assert epsilon("nearly-uniform", subsets, subsets, 10**4) < 0.03
    assert "10**" in repr(optimal_schedule(subsets, subsets, 10**4))


@given(evidence(), st.integers(2, 50))
def test_the_pooled_bound_depends_on_neither_variety_nor_order(evidence, copies):
    errors, size, hypotheses = evidence
    few = gibbs_bound(errors, size, hypotheses, method="pooled").bound
    many = gibbs_bound(np.tile(errors, copies), size, hypotheses * copies).bound
    assert many == pytest.approx(few, abs=NOISE)
    assert gibbs_bound(errors[::-1], size, hypotheses, method="pooled").bound == few


@given(evidence(), deltas)
def test_knowing_less_never_helps(evidence, delta):
    errors, size, hypotheses = evidence
    options = {"delta": delta, "fraction": len(errors) / hypotheses}
    known = gibbs_bound(errors, size, hypotheses, **options).bound
    assert pooled_from_mean(errors.mean(), size, **options) >= known - NOISE
    assert gibbs_bound(errors, size, hypotheses, grouped=True, **options).bound >= known - NOISE


def test_weights():
    def bound(errors, weights=None):
        return gibbs_bound(errors, 200, 12, fraction=0.25, weights=weights).bound

    assert bound([4, 30], [7, 7]) == pytest.approx(bound([4, 30]))
    assert bound([4, 30], [1, 0]) == pytest.approx(bound([4]))
    # One member of double weight spends once where two copies of it would spend twice.
    assert bound([4, 4, 30]) < bound([4, 30], [2, 1]) < bound([4, 30])


def test_one_member_gets_its_own_bound_at_delta_over_m():
    assert gibbs_bound([7], 300, 20).bound == pytest.approx(clopper_pearson(7, 300, 0.05 / 20))
    assert gibbs_bound([7.5], 300, 20, grouped=True).bound == pytest.approx(
        kl_bound(0.025, 300, 0.05 / 20)
    )
    assert gibbs_bound([7], 300, 20).bound < gibbs_bound([7], 300, 20, method="pooled").bound
