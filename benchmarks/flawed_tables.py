"""Made-up tables that break an assumption in the ways that real ones do, and some that break none.

Each flawed one returns its rows, and rows such as the model will really meet.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy.special import expit

Tables = tuple[pd.DataFrame, pd.DataFrame]
ROWS, FUTURE_ROWS = 2_000, 5_000
MEASURES = ["a", "b", "c", "d", "e"]


def odds_of(rows: pd.DataFrame) -> pd.Series:
    return 1.1 * rows["a"] + 0.7 * rows["b"] - 0.5 * rows["c"]


def labelled(rows: pd.DataFrame, odds: pd.Series, random: Generator) -> pd.DataFrame:
    return rows.assign(label=np.where(random.random(len(rows)) < expit(odds), "yes", "no"))


def cases(count: int, random: Generator, shift: float = 0.0) -> pd.DataFrame:
    """Independent rows, of which the best model gets about 28% wrong."""
    rows = pd.DataFrame(random.normal(size=(count, len(MEASURES))), columns=MEASURES)
    return labelled(rows, odds_of(rows) + shift, random)


def measured_again(count: int, times: int, noise: float, random: Generator) -> pd.DataFrame:
    """Each case so many times, with its number in the index."""
    rows = cases(count, random).iloc[np.arange(count).repeat(times)].copy()
    rows[MEASURES] += random.normal(0, noise, (len(rows), len(MEASURES)))
    return rows.iloc[random.permutation(len(rows))]


def sources(random: Generator, count: int, noise: float) -> Tables:
    """A column with a bland name says which case each row is a measurement of."""
    rows = measured_again(count, ROWS // count, noise, random)
    future = measured_again(FUTURE_ROWS, 1, noise, random)
    return rows.assign(tag=[f"t{case}" for case in rows.index]), future.assign(tag="new")


def clumps(random: Generator, times: int, noise: float) -> Tables:
    """The same with no such column, as after augmenting."""
    future = measured_again(FUTURE_ROWS, 1, noise, random)
    return measured_again(ROWS // times, times, noise, random), future


def doubtful_rows_unlabelled(random: Generator, share: float) -> Tables:
    rows = cases(2 * ROWS, random)
    skipped = (odds_of(rows).abs() < 0.7) & (random.random(len(rows)) < share)
    return rows.assign(label=rows["label"].mask(skipped)), cases(FUTURE_ROWS, random)


def leak(random: Generator, share: float) -> Tables:
    """A fee is entered after the outcome, for this share of the positive rows."""
    rows = cases(ROWS, random)
    charged = (rows["label"] == "yes") & (random.random(ROWS) < share)
    fees = np.where(charged, random.integers(10, 500, ROWS), 0)
    return rows.assign(fee=fees), cases(FUTURE_ROWS, random).assign(fee=0)


def dated_drift(random: Generator, turn: float) -> Tables:
    """Over the table's two years, the boundary turns by this angle. It goes on turning."""

    def between(start: float, end: float, count: int) -> pd.DataFrame:
        rows, time = cases(count, random), random.uniform(start, end, count)
        odds = 3 * (rows["a"] * np.cos(turn * time) + rows["b"] * np.sin(turn * time))
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta((730 * time).round(), "D")
        return labelled(rows, odds, random).assign(day=days.strftime("%Y-%m-%d"))

    return between(0, 1, ROWS), between(1, 1.1, FUTURE_ROWS)


def undersampled(random: Generator, ratio: float) -> Tables:
    """So many of the common class are kept for each row of the rare one."""
    rows = cases(4 * ROWS, random, shift=-2.8)
    rare, common = rows[rows["label"] == "yes"], rows[rows["label"] == "no"]
    kept = pd.concat([rare, common[: round(ratio * len(rare))]])
    return kept.iloc[random.permutation(len(kept))], cases(FUTURE_ROWS, random, shift=-2.8)


def with_categories(random: Generator, count: int) -> pd.DataFrame:
    """A category of 40 values predicts the label, and one of 8 shifts a measurement too."""
    rows = cases(count, random)
    product, region = random.integers(40, size=count), random.integers(8, size=count)
    rows["d"] += random.normal(size=8)[region]
    odds = odds_of(rows) + random.normal(0, 1.5, 40)[product] + rows["d"]
    names = {"product": [f"p{one}" for one in product], "region": [f"r{one}" for one in region]}
    return labelled(rows.assign(**names), odds, random)


def with_dates_and_gaps(random: Generator, count: int) -> pd.DataFrame:
    """The dates mean nothing, and a fifth of the labels are missing at random."""
    rows = cases(count, random)
    days = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(730, size=count), "D")
    label = rows["label"].mask(random.random(count) < 0.2)
    return rows.assign(day=days.strftime("%Y-%m-%d"), label=label)


def whole_numbers(random: Generator, count: int) -> pd.DataFrame:
    """Few values in each column, so that rows repeat by chance."""
    rows = cases(count, random)
    rows[MEASURES] = (1.5 * rows[MEASURES]).round()
    return labelled(rows, odds_of(rows), random)


def one_strong_column(random: Generator, count: int) -> pd.DataFrame:
    """It predicts the label closely, and the others are noisy readings of it."""
    rows = cases(count, random)
    rows[MEASURES[1:]] = 0.4 * rows[MEASURES[1:]].to_numpy() + rows[["a"]].to_numpy()
    return labelled(rows, 12 * rows["a"], random)


def clusters(random: Generator, count: int) -> pd.DataFrame:
    """Six classes of two clusters each."""
    cluster = random.integers(12, size=count)
    points = random.normal(0, 3, (12, 8))[cluster] + random.normal(size=(count, 8))
    return pd.DataFrame(points).add_prefix("x").assign(label=cluster % 6)


def fine_pattern(random: Generator, count: int) -> pd.DataFrame:
    """A chessboard, on which only the nearest neighbours share a row's label."""
    points = random.uniform(0, 8, (count, 2))
    return pd.DataFrame(points).add_prefix("x").assign(label=points.astype(int).sum(axis=1) % 2)


HONEST: dict[str, Callable[[Generator, int], pd.DataFrame]] = {
    "plain numbers": lambda random, count: cases(count, random),
    "categories that predict the label": with_categories,
    "dates, and labels missing at random": with_dates_and_gaps,
    "whole numbers that repeat": whole_numbers,
    "one strong column": one_strong_column,
    "clusters": clusters,
    "a chessboard": fine_pattern,
}
