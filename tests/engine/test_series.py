"""The series for the full k-NN classifier, against its definition in exact arithmetic."""

import math
from fractions import Fraction
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom
from support import claims_of, editing, noise_table, read_json, redo_hashes, saved, signal_table

from gibbscert.bounds.bonferroni import loss_range, series_bound
from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.knn import corrected_losses as engine
from gibbscert.tasks.knn.distance import Distance
from gibbscert.tasks.knn.graph import Graph
from gibbscert.tasks.knn.options import NeighbourOptions
from gibbscert.tasks.knn.search import Search
from gibbscert.tasks.splits.splits import Splits

LABELS = np.array([1, 0, 1, 1, 0, 2, 0, 0, 1, 2, 0, 1])


def splits_of(rows, withheld, reserved=0):
    share = withheld / (rows - reserved)
    return Splits(scheme="all-subsets", seed=0, units=rows, reserved=reserved, validation=share)


def is_lost(voters, truth):
    return np.bincount(voters).argmax() != truth


def by_definition(near, unreserved, truth, k, order, withheld, pool):
    def falling(top, count):
        return math.prod(range(top, top - count, -1))

    total = Fraction(0)
    for count in range(order + 1):
        for dropped in combinations(np.flatnonzero(unreserved[: k + count - 1]), count):
            voters = np.setdiff1d(np.arange(k + count), dropped)
            free = int(unreserved[voters].sum())
            weight = falling(-withheld, count) * falling(pool, free)
            total += Fraction(weight, falling(pool - withheld, free + count)) * bool(
                is_lost(near[voters], truth)
            )
    return total


def over_all_subsets(labels, unreserved, truth, k, order, withheld):
    """Each member's first neighbours of one point, and the engine's corrected losses there."""
    subsets = combinations(np.flatnonzero(unreserved), withheld)
    kept = np.array([np.setdiff1d(np.arange(len(labels)), one)[: k + order] for one in subsets])
    splits = splits_of(len(labels), withheld, int((~unreserved).sum()))
    own = np.full(len(kept), truth)
    return kept, engine.corrected_losses(own, labels[kept], unreserved[kept], splits, k)


@pytest.mark.parametrize(
    ("reserved", "k", "order", "expected"),
    [([], 1, 0, 35 / 33), ([], 1, 2, 248 / 231), ([2], 3, 2, 11 / 7), ([2], 3, 4, 71 / 12)],
)
def test_the_reference_values(reserved, k, order, expected):
    unreserved = np.isin(np.arange(12), reserved, invert=True)
    losses = over_all_subsets(LABELS, unreserved, 0, k, order, 3)[1]
    assert losses.mean() == pytest.approx(expected, abs=1e-11)


@pytest.mark.parametrize(("k", "classes"), [(1, 2), (2, 3), (3, 2), (4, 5), (7, 4)])
def test_every_member_has_the_loss_of_the_definition_and_none_passes_the_top(k, classes):
    random, rows = np.random.default_rng(k), k + 9
    for _ in range(3):
        labels, truth = random.integers(classes, size=rows), random.integers(classes)
        unreserved = random.permutation(rows) >= 2
        kept, losses = over_all_subsets(labels, unreserved, truth, k, 4, 2)
        expected = [
            by_definition(labels[one], unreserved[one], truth, k, 4, 2, rows - 2)
            for one in kept[::5]
        ]
        assert losses[::5] == pytest.approx([float(one) for one in expected], abs=1e-9)
        low, high = loss_range(k, 4, 2, rows - 2)
        assert low <= min(expected) <= max(expected) <= high


def least_excess(k, order):
    """Of the mean corrected loss over the full classifier's, for all labellings of a few rows."""
    rows = k + 6
    return min(
        over_all_subsets(labels, np.ones(rows, bool), 0, k, order, 2)[1].mean()
        - is_lost(labels[:k], 0)
        for labels in map(np.array, product((0, 1), repeat=rows))
    )


@pytest.mark.parametrize("k", [1, 3])
def test_the_mean_covers_the_full_classifier_exactly_but_not_at_an_odd_order(k):
    assert least_excess(k, 4) == pytest.approx(0, abs=1e-9)
    assert least_excess(k, 1) < -0.01


@pytest.mark.parametrize(("k", "reserved"), [(1, 0), (3, 2)])
def test_the_draws_are_of_uniform_members_that_withhold_the_row(k, reserved):
    rows, withheld, draws = 14, 3, 20_000
    random = np.random.default_rng(k)
    points, labels = random.random(rows), random.integers(3, size=rows).astype(np.int16)
    frame = pd.DataFrame(points)
    graph = Graph(Search(Distance.fit(NeighbourOptions(scale="none"), frame), frame), labels, 3)
    drawn = engine.drawn_losses(graph, labels, splits_of(rows, withheld, reserved), k, 2, draws)
    for row, own in enumerate(drawn, reserved):
        order, others = np.argsort(abs(points - points[row])), set(range(reserved, rows)) - {row}
        lists = (
            order[~np.isin(order, [row, *gone])] for gone in combinations(others, withheld - 1)
        )
        exact = [
            float(
                by_definition(
                    labels[one], one >= reserved, labels[row], k, 2, withheld, rows - reserved
                )
            )
            for one in lists
        ]
        assert own.mean() == pytest.approx(
            np.mean(exact), abs=4 * np.std(exact) / draws**0.5 + 1e-9
        )


@pytest.mark.parametrize(("low", "high"), [(0, 1), (-1, 2)])
def test_the_bet_fails_as_seldom_as_promised_and_not_with_a_larger_size(low, high):
    # The worst case: all members are one, and each of their rows is drawn equally often.
    size, each, chance = 200, 100, 0.6

    def failure_rate(claimed_size):
        highs = np.arange(size + 1)
        counts = each * np.column_stack([size - highs, highs])
        bounds = [
            series_bound([low, high], own, each * size, claimed_size, high, 0.05) for own in counts
        ]
        return binom.pmf(highs, size, chance) @ (np.array(bounds) < low + chance * (high - low))

    assert failure_rate(size) <= 0.05 < failure_rate(8 * size)


def certificate_of(rows, learner="knn", **options):
    classifier = CertifiedClassifier(learner, options=options)
    return classifier.fit(rows.drop(columns="label"), rows["label"]).certificate_


@pytest.mark.parametrize("k", [1, 5, 15])
def test_it_is_the_default_where_it_is_tighter(k):
    rows, learner = signal_table(4_000), f"knn:k={k}"
    series, plain = (certificate_of(rows, learner, route=route) for route in (None, "all-subsets"))
    assert series.route == "series"
    assert series.bound < 0.95 * plain.bound


@pytest.mark.parametrize(
    ("rows", "options"),
    [(60, {}), (2_000, {"learner": "knn:k=17"}), (2_000, {"expected_error": 1e-4})],
)
def test_it_is_not_the_default_elsewhere(rows, options):
    assert certificate_of(signal_table(rows), **options).route == "all-subsets"


def test_a_draw_that_runs_out_of_neighbours_counts_as_the_worst(monkeypatch):
    rows = signal_table(600)
    usual = certificate_of(rows).bound
    monkeypatch.setattr(engine, "series_depth", lambda kept, splits: kept + 1)
    assert usual < 0.5 and certificate_of(rows).bound == 1


def test_several_learners_divide_delta():
    rows = noise_table(600)
    raced = certificate_of(rows, "knn:k=1|2|3", route="series", validation=0.15)
    alone = certificate_of(rows, raced.leading_learner, route="series", validation=0.15, attempts=3)
    assert raced.bound == pytest.approx(alone.bound)


def test_classes_and_slices_have_claims_that_a_replay_confirms(certify, audit, here):
    table = saved(signal_table(3_000), here / "t.csv")
    run = certify(table, "--learner", "knn", "--by", "colour", "--out", "b", "--json").json
    claims = claims_of(run)
    assert run["route"] == "series"
    assert claims["error red"].estimate < claims["error red"].bound < 1
    assert 0 < claims["recall sweet red"].bound < claims["recall sweet red"].estimate
    assert audit("b", "--data", table, "--replay").status == 0


@pytest.mark.parametrize(
    ("forge", "found"),
    [
        (lambda draws: draws.update(per_row=10 * draws["per_row"]), "draws for each row"),
        (lambda draws: draws["parts"].pop(), "not possible draws"),
        (lambda draws: draws["parts"][0]["losses"].append([10**6, 1]), "not possible draws"),
        (lambda draws: draws["parts"][0]["losses"].append([-(10**6), 0]), "not possible draws"),
        (
            lambda draws: draws["parts"].append({"label": 7, "slice": None, "losses": []}),
            "not possible draws",
        ),
    ],
)
def test_impossible_draws_fail_the_audit(certify, audit, table, here, forge, found):
    certify(table, "--learner", "knn", "--by", "colour", "--out", "b")
    with editing(here / "b" / "evidence.json") as evidence:
        forge(evidence["series"])
    redo_hashes(here / "b")
    ended = audit("b")
    assert (ended.status, found in ended.out) == (4, True)
    assert read_json("b/certificate.json")["route"] == "series"


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--learner knn:k=17", "--route all-subsets"),
        ("--learner knn:k=9 --validation 0.6", "Lower --validation"),
        ("--learner knn --scheme kfold", "Leave out --scheme"),
        ("--learner knn --group-repeats", "groups"),
        ("--learner knn --cost sour=2", "--subject single"),
        ("--learner knn --method telescoping", "Leave --method out"),
        ("--learner tree", "--learner knn"),
    ],
)
def test_what_is_not_proved_is_refused(certify, table, flags, cure):
    ended = certify(table, "--route", "series", *flags.split())
    assert (ended.status, cure in ended.err) == (2, True), ended.err
