"""Rows that are copies or near copies of each other, and whether they flatter validation.

A row's twins are the rows equal to it, and any that are far nearer to it than the rest are.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from ..data.features import Features, Labels, Rows, shape_of
from ..data.table import Table
from .distance import Distance
from .options import NeighbourOptions
from .search import Search
from .text_copies import joined, text_copies

_SAMPLE, _LARGER_SAMPLE = 1_000, 8_000
_LEAST_GAIN = 0.01  # twins flatter validation if they lower 1-NN's error by this much
_MOST_NEAR_TWINS = 40
_GAP = 0.4  # twins are within this share of the distance to the next row
_THINNING, _FEWEST_THINNED = 8, 240
_FEWEST_CASES = 15
_FEW_VALUES = 50
_MOST_TWINS_BY_CHANCE = 0.5
_WIDEST = 200  # wider tables are projected, which keeps near rows near


@dataclass(frozen=True)
class Repeats:
    """How much a table's rows repeat each other, and whether that would flatter validation."""

    exact_share: float
    """Of rows that repeat an earlier row's features."""
    twin_share: float
    suspicious: bool


def repeats_among(
    features: pd.DataFrame, labels: Labels, classes: int, search: Search | None = None
) -> Repeats:
    """Measure the copies and small sets of twins in these shuffled rows, on a sample of them.

    `search` is `search_in(features)`, if that has been made already.
    """
    search = search or search_in(features)
    exact_share = 1 - len(search.points) / search.rows
    has_twin, flatters = _twins_and_whether_they_flatter(search, labels)
    share = float(has_twin.mean())

    cases = len(search.points) if exact_share > 0.25 else _cases(search, has_twin)
    flatters = flatters and cases >= max(_FEWEST_CASES, 2 * classes)
    suspicious = _is_stacked(search, labels)
    if (
        not suspicious
        and (flatters or exact_share > 0.25)
        and not _are_other_cases(search, features, labels)
    ):
        # Few columns with few values give twins by chance, and new rows will have them too.
        by_chance = search_in(scrambled(features, seed=0))
        excess_copies = exact_share - (1 - len(by_chance.points) / by_chance.rows)
        expected = (_twins_and_strangers(by_chance)[0] >= 0).mean()
        # Twins come in sets, so both shares vary about as if they had a third of the rows.
        luck = 3.5 * np.sqrt(6 * expected * (1 - expected) / len(has_twin))
        has_too_many = share - expected > max(0.02, luck)
        one_column = features.shape[1] == 1 and exact_share < 0.25
        suspicious = excess_copies > 0.25 or (flatters and (has_too_many or one_column))
    return Repeats(exact_share, share, bool(suspicious))


def large_sets_of_twins(features: pd.DataFrame, labels: Labels, classes: int) -> float | None:
    """Return the share of rows in sets of twins that are too large for one search to see past.

    It is None unless there are many such sets, and they flatter validation.
    """
    for search, has_twin in _thinned_with_twins(features):
        flatters = _twins_and_whether_they_flatter(search, labels)[1]
        if flatters and _cases(search, has_twin) >= 2 * classes:
            return float(has_twin.mean())
    return None


def one_row_of_each_unit(table: Table) -> tuple[pd.DataFrame, Labels]:
    """Return features and labels. Twins within one group are split together, and do no harm.

    Free text is not among the features, and no column may be left.
    """
    features, labels = _narrow(_without_free_text(table)), table.labels
    if table.groups is None:
        return features, labels
    firsts = np.sort(np.unique(table.groups, return_index=True)[1])
    return features.take(firsts), labels[firsts]


def repeat_groups(table: Table, *, of_any_size: bool) -> Rows:
    """Return a group for each row, shared with its twins and with theirs. No label has a say."""
    features = _narrow(_without_free_text(table))
    if not table.schema.free_text:
        return _twin_groups(features, of_any_size)
    copies = text_copies(table)
    twins = [_twin_groups(features, of_any_size)] if features.shape[1] else []
    return joined(copies.whole, copies.shared, *twins)


def _without_free_text(table: Table) -> Features:
    """Return the columns in which rows can be near each other.

    Rows with different texts that share a few categories or an age are plainly different cases. So
    the columns beside free text count only if they seldom make twins by chance.
    """
    if not (free_text := table.schema.free_text):
        return table.features
    others = pd.DataFrame(table.features).drop(columns=free_text)
    if others.shape[1] > 1:
        by_chance = _twins_and_strangers(search_in(scrambled(_narrow(others), seed=0)))[0] >= 0
        if by_chance.mean() < _MOST_TWINS_BY_CHANCE:
            return others
    return others.iloc[:, :0]


def _twin_groups(features: pd.DataFrame, of_any_size: bool) -> Rows:
    search = search_in(features)
    links = list(_links(search))
    for thinned, _ in _thinned_with_twins(features) if of_any_size else ():
        # Each row joins the nearest row of the sample, if it is as near as a twin would be.
        point_in_table = search.point_of_row[thinned.first_row]
        links += [(point_in_table[one], point_in_table[other]) for one, other in _links(thinned)]
        for block in _blocks(len(features)):
            queries = thinned.embed(features.take(block))
            near, squares = thinned.candidates(queries, _depth(thinned))
            is_twin = (squares[:, :-1] < _GAP**2 * squares[:, 1:])[:, 1:].any(axis=1)
            links.append((search.point_of_row[block[is_twin]], point_in_table[near[is_twin, 0]]))
    first, second = map(np.concatenate, zip(*links, strict=True))
    shape = (len(search.points),) * 2
    graph = sparse.coo_array((np.ones(len(first)), (first, second)), shape=shape)
    return connected_components(graph, directed=False)[1][search.point_of_row]


def _thinned_with_twins(features: pd.DataFrame) -> Iterator[tuple[Search, NDArray[np.bool_]]]:
    """Yield searches in ever smaller samples in which most rows have twins, and not by chance.

    A sample has smaller sets of twins, which a search can see past.
    """
    rows = len(features)
    while rows > _FEWEST_THINNED:
        rows = max(rows // _THINNING, _FEWEST_THINNED)
        search = search_in(sample := features.head(rows))
        has_twin = _twins_and_strangers(search)[0] >= 0
        if has_twin.mean() > 0.5 and _cases(search, has_twin) >= _FEWEST_CASES:
            by_chance = _twins_and_strangers(search_in(scrambled(sample, seed=0)))[0] >= 0
            if has_twin.mean() > by_chance.mean() + 0.4:
                yield search, has_twin


def _links(search: Search) -> Iterator[tuple[Rows, Rows]]:
    """Yield every pair of points that are twins, a block at a time."""
    for block in _blocks(len(search.points)):
        near, twins = _near_points(search, block)
        own, place = np.nonzero(np.arange(near.shape[1]) < twins[:, None])
        yield block[own], near[own, place]


def _blocks(count: int) -> list[Rows]:
    return np.array_split(np.arange(count), count // 20_000 + 1)


def _twins_and_whether_they_flatter(
    search: Search, labels: Labels
) -> tuple[NDArray[np.bool_], bool]:
    """Return which sampled rows have a twin, and whether 1-NN errs clearly less for using it."""
    has_twin, gain, luck = _gain_from_twins(search, labels, _SAMPLE)
    flatters = gain >= max(_LEAST_GAIN, luck)
    if flatters and gain - luck < _LEAST_GAIN:  # a harmless gain can look so large in few rows
        flatters = _gain_from_twins(search, labels, _LARGER_SAMPLE)[1] >= _LEAST_GAIN
    return has_twin, flatters


def _gain_from_twins(
    search: Search, labels: Labels, sample: int
) -> tuple[NDArray[np.bool_], float, float]:
    """Return which sampled rows have a twin, and by how much twins lower 1-NN's error on them.

    The third value is the most of that gain that luck could explain: three standard errors.
    """
    twin, stranger = _twins_and_strangers(search, sample)
    has_twin, own = twin >= 0, labels[: len(twin)]
    gains = has_twin * ((labels[twin] == own).astype(int) - (labels[stranger] == own))
    return has_twin, float(gains.mean()), float(3 * np.sqrt(np.abs(gains).sum()) / len(gains))


def _are_other_cases(search: Search, features: pd.DataFrame, labels: Labels) -> bool:
    """Return whether twins are different cases, as in a survey, whose answers go together.

    Copies of one case share its label. These differ in it about as often as other near rows do.
    """
    if (features.head(_SAMPLE).nunique() > _FEW_VALUES).any():
        return False
    twin, stranger = _twins_and_strangers(search)
    rows = np.flatnonzero(twin >= 0)
    of_twins, of_others = (
        (labels[other[rows]] != labels[rows]).sum() for other in (twin, stranger)
    )
    return bool(of_twins >= max(10, 0.7 * of_others))


def _depth(search: Search) -> int:
    return min(_MOST_NEAR_TWINS + 2, max(2, len(search.points) // 8), len(search.points))


def search_in(features: Features) -> Search:
    """Return a search for near rows, with every column scaled alike."""
    return Search(Distance.fit(NeighbourOptions(), features), features)


def _near_points(search: Search, points: Rows) -> tuple[Rows, Rows]:
    """Return the other points nearest to each point, and how many of them are its twins."""
    count = _depth(search)
    near, squares = search.candidates(search.points[points], count)
    if count < 3:
        return near[:, -1:], np.zeros(len(points), np.intp)
    gaps = squares[:, 1:-1] < _GAP**2 * squares[:, 2:]
    return near[:, 1:], (gaps * np.arange(1, count - 1)).max(axis=1)


def _twins_and_strangers(search: Search, sample: int = _SAMPLE) -> tuple[Rows, Rows]:
    """Return, for a sample of rows, a twin (or −1) and the nearest row that is no twin."""
    rows = np.arange(min(sample, search.rows))  # the table is shuffled
    points, first = search.point_of_row[rows], search.first_row
    copy = np.where(first[points] == rows, search.last_row[points], first[points])
    near, twins = _near_points(search, points)
    twin = np.where(copy != rows, copy, np.where(twins > 0, first[near[:, 0]], -1))
    return twin, first[near[rows, twins]]


def _cases(search: Search, has_twin: NDArray[np.bool_]) -> int:
    """Return how many separate sets of twins the sample meets.

    A few are clusters, and not copies.
    """
    points = search.point_of_row[np.flatnonzero(has_twin)]
    if not len(points):
        return 0
    near, twins = _near_points(search, points)
    among = np.where(np.arange(near.shape[1]) < twins[:, None], near, points[:, None])
    return len(np.unique(np.minimum(among.min(axis=1), points)))


def _is_stacked(search: Search, labels: Labels) -> bool:
    """Return whether every labelled row comes a multiple of some number of times."""
    counts = np.unique(search.point_of_row * (int(labels.max()) + 1) + labels, return_counts=True)[
        1
    ]
    return len(counts) >= 12 and np.gcd.reduce(counts) > 1


def scrambled(features: pd.DataFrame, seed: int | None) -> pd.DataFrame:
    """Return the features with each column shuffled on its own."""
    random, rows = np.random.default_rng(seed), len(features)
    columns = {name: own.array.take(random.permutation(rows)) for name, own in features.items()}
    return pd.DataFrame(columns)


def _narrow(features: Features) -> pd.DataFrame:
    random = np.random.default_rng(0)
    if not isinstance(features, pd.DataFrame):
        projected = features @ random.normal(size=(shape_of(features)[1], 32))
        return pd.DataFrame(np.nan_to_num(projected))
    numbers = features.select_dtypes("number")
    if numbers.shape[1] <= _WIDEST:
        return features
    scaled = Distance.fit(NeighbourOptions(), numbers).points(numbers, []).numbers
    # In single precision, so that equal rows stay equal however the product is rounded.
    projected = (scaled @ random.normal(size=(numbers.shape[1], 64))).astype(np.float32)
    return pd.concat([pd.DataFrame(projected), features.select_dtypes("category")], axis="columns")
