"""The neighbour engine against brute force."""

from fractions import Fraction
from itertools import combinations
from math import comb

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.knn.all_subsets import error_probabilities
from gibbscert.tasks.knn.distance import Distance
from gibbscert.tasks.knn.graph import Graph
from gibbscert.tasks.knn.options import NeighbourOptions
from gibbscert.tasks.knn.search import Search
from gibbscert.tasks.splits.splits import FULL, Splits


def search_of(frame, metric="euclidean"):
    return Search(Distance.fit(NeighbourOptions(metric=metric, scale="none"), frame), frame)


def tied_rows(random, rows, numbers, words):
    frame = pd.DataFrame(random.integers(3, size=(rows, numbers)).astype(float))
    frame = frame.assign(word=random.integers(words, size=rows).astype(str))
    return frame.mask(random.random(frame.shape) < 0.1).astype({"word": "category"})


def naive_order(queries, stored, power):
    a, b = (frame.drop(columns="word").to_numpy() for frame in (queries, stored))
    distances = (np.abs(np.nan_to_num(a)[:, None] - np.nan_to_num(b)) ** power).sum(axis=2)
    distances += (np.isnan(a)[:, None] != np.isnan(b)).sum(axis=2)
    own, others = (
        frame["word"].astype(object).fillna("").to_numpy() for frame in (queries, stored)
    )
    return np.argsort(distances + (own[:, None] != others), axis=1, kind="stable")


def naive_vote(order, labels, copies, k):
    return [np.bincount(labels[np.repeat(row, copies[row])[:k]]).argmax() for row in order]


@pytest.mark.parametrize(("metric", "power"), [("euclidean", 2), ("manhattan", 1)])
@pytest.mark.parametrize(("numbers", "words"), [(1, 2), (3, 4), (12, 3), (2, 5_000)])
def test_neighbours_are_those_of_a_naive_sort(metric, power, numbers, words):
    random = np.random.default_rng(numbers)
    stored, queries = (
        tied_rows(random, 600, numbers, words),
        tied_rows(random, 80, numbers, words + 1),
    )
    search = search_of(stored, metric)
    for depth in (1, 7, 90):
        found = search.nearest_rows(search.embed(queries), depth)
        assert (found == naive_order(queries, stored, power)[:, :depth]).all()


@pytest.mark.parametrize("depth", [1, 30, 1_500])
def test_a_table_of_several_tiles_is_searched_whole(depth):
    random = np.random.default_rng(0)
    stored, queries = tied_rows(random, 41_007, 12, 3), tied_rows(random, 70, 12, 3)
    search = search_of(stored)
    found = search.nearest_rows(search.embed(queries), depth)
    assert (found == naive_order(queries, stored, 2)[:, :depth]).all()


@pytest.mark.parametrize("order", "CF")
def test_a_large_table_is_scaled_to_the_last_bit_as_if_in_one_piece(order):
    numbers = np.asarray(np.random.default_rng(0).normal(3, 2, (600_000, 5)), order=order)
    distance = Distance.fit(NeighbourOptions(), pd.DataFrame(numbers, copy=False))
    assert distance.centre == tuple(np.nanmean(numbers, axis=0))
    assert distance.spread == tuple(np.nanstd(numbers, axis=0))


@pytest.mark.parametrize("gap", [1_000, 100_000])
@pytest.mark.parametrize("shift", [0, 0.5, 1e-6])
def test_whole_numbers_lose_nothing_to_single_precision(gap, shift):
    random = np.random.default_rng(0)
    stored = pd.DataFrame(random.integers(3, size=(1_500, 12)).astype(float))
    stored[0] += gap * (random.random(1_500) < 0.4)
    queries, search = stored[:200] + shift * random.integers(2, size=(200, 12)), search_of(stored)
    expected = naive_order(queries.assign(word=""), stored.assign(word=""), 2)[:, :5]
    assert (search.nearest_rows(search.embed(queries), 5) == expected).all()


def test_huge_values_do_not_hide_small_differences():
    random = np.random.default_rng(0)
    stored = tied_rows(random, 400, 12, 2).fillna(dict.fromkeys(range(12), 0))
    stored[0] += 1e12 * random.integers(2, size=400)
    search = search_of(stored)
    assert (
        search.nearest_rows(search.embed(stored), 5) == naive_order(stored, stored, 2)[:, :5]
    ).all()


@pytest.mark.parametrize("k", [1, 2, 5])
@pytest.mark.parametrize("kept", [0.03, 0.8])
def test_votes_widen_the_search_and_count_copies(k, kept):
    random = np.random.default_rng(k)
    stored, labels = tied_rows(random, 500, 3, 3), random.integers(4, size=500).astype(np.int16)
    copies = ((random.random(500) < kept) * random.integers(1, 4, 500)).astype(np.uint8)
    graph = Graph(search_of(stored), labels, depth=2)
    expected = naive_vote(naive_order(stored, stored, 2), labels, copies, k)
    assert graph.vote(np.arange(500), copies, k).tolist() == expected


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_agrees_with_scikit_learn_when_there_are_no_ties(metric):
    random = np.random.default_rng(0)
    X, y, new = (
        random.normal(size=(400, 10)),
        random.integers(3, size=400),
        random.normal(size=(300, 10)),
    )
    X[:, 0] += 3 * y
    ours = CertifiedClassifier(
        f"knn:k=4,metric={metric},scale=none", options={"accept": "label-leak"}
    ).fit(X, y)
    assert (
        ours.predict(new) == KNeighborsClassifier(4, metric=metric).fit(X, y).predict(new)
    ).all()


def test_ten_fold_members_disagree_with_the_full_classifier_a_tenth_of_the_time():
    random = np.random.default_rng(0)
    stored = pd.DataFrame(random.integers(2, size=(1_000, 3)).astype(float))
    labels, rows = random.integers(2, size=1_000).astype(np.int16), np.arange(1_000)
    splits = Splits(scheme="kfold", seed=1, units=1_000, reserved=0, validation=0.1)
    graph = Graph(search_of(stored), labels, depth=4)
    full = graph.vote(rows, splits.copies(FULL), 1)
    disagreements = sum(graph.vote(rows, splits.copies(fold), 1) != full for fold in range(10))
    assert disagreements.max() == 1


def exact_mean(frame, labels, k, withheld, reserved):
    share = withheld / (len(labels) - reserved)
    splits = Splits(
        scheme="all-subsets", seed=0, units=len(labels), reserved=reserved, validation=share
    )
    graph = Graph(search_of(frame), labels.astype(np.int16), depth=3)
    return error_probabilities(graph, labels.astype(np.int16), splits, k).mean()


@pytest.mark.parametrize(
    ("k", "withheld", "reserved", "expected"),
    [
        (1, 3, [], (173, 252)),
        (3, 3, [], (168, 252)),
        (3, 2, [0, 4], (28, 42)),
        (2, 4, [], (329, 504)),
    ],
)
def test_all_subsets_gives_the_reference_values_from_above(k, withheld, reserved, expected):
    x, y = np.array([0.0, 1, 3, 7, 12, 20, 30, 44, 65]), np.array([0, 0, 1, 0, 2, 2, 1, 2, 1])
    order = [*reserved, *(row for row in range(9) if row not in reserved)]
    mean = exact_mean(pd.DataFrame(x[order]), y[order], k, withheld, len(reserved))
    assert 0 <= Fraction(mean) - Fraction(*expected) < 1e-10


@pytest.mark.parametrize(
    ("rows", "classes", "k", "withheld", "reserved"),
    [(11, 2, 1, 5, 0), (12, 4, 4, 4, 3), (12, 5, 6, 3, 0), (21, 6, 15, 3, 2), (10, 3, 2, 1, 0)],
)
def test_all_subsets_equals_enumeration(rows, classes, k, withheld, reserved):
    random = np.random.default_rng(rows + k)
    frame, labels = tied_rows(random, rows, 2, 2), random.integers(classes, size=rows)
    order, wrong = naive_order(frame, frame, 2), 0
    for subset in map(list, combinations(range(reserved, rows), withheld)):
        copies = np.isin(np.arange(rows), subset, invert=True).astype(int)
        wrong += (naive_vote(order[subset], labels, copies, k) != labels[subset]).sum()
    expected = wrong / comb(rows - reserved, withheld) / withheld
    assert exact_mean(frame, labels, k, withheld, reserved) == pytest.approx(expected, abs=1e-10)
