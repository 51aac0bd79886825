"""Checks of the target alone: `continuous-target`, `class-mix` and `rare-classes`."""

import re

import numpy as np
import pandas as pd

from ...configs.errors import counted, listed
from ...configs.measures import FLAGGED
from ..data.numerals import is_number, numbers_of
from ..data.table import Table
from .check import BeforeTraining, Result, notice, objection, passed, warning
from .likeness import chance_of_counts_so_even, likeness
from .probe import MOST_COLUMNS, as_numbers, probe_size

_FEWEST_ROWS_OF_A_CLASS = 20
_TOO_EVEN = 0.005
_FEWEST_ROWS_TO_BE_EQUAL = 50


def continuous_target_check(run: BeforeTraining) -> Result:
    """Look for labels that are really a measurement."""
    table = run.table
    classes = table.schema.classes
    fractional = any(re.search(r"[.,]\d*[1-9]", label) for label in classes)
    if len(classes) <= (10 if fractional else 30) or not all(map(is_number, classes)):
        return passed("The labels look like classes.")
    found = (
        f"The target has {len(classes):,} different numbers and looks like a measurement. Each "
        "would be a class, and a near miss an error, so the bound would say next to nothing."
    )
    cure = "Cut it into a few ranges first, or check --target."
    if fractional or _are_spread_thin(table) or (run.has_features and _have_a_trend(table)):
        return objection(found, cure)
    if len(classes) > table.rows**0.5 / 2:
        return warning(f"The target's {len(classes):,} numbers may be a measurement. {cure}")
    return passed("The labels look like numbered classes.")


def _are_spread_thin(table: Table) -> bool:
    """Return whether most numbers are rare, and hardly any is common, as with prices.

    Many classes have a long tail too, but a few common ones. The commonest is left aside, since
    amounts are often 0.
    """
    counts = np.sort(list(table.class_counts.values()))
    return bool(np.median(counts) <= 3 and counts[-6:-1].sum() < 0.15 * counts[:-1].sum())


def _have_a_trend(table: Table) -> bool:
    """Return whether the features change smoothly along the numbers, as they do along ages."""
    rows = probe_size(table)
    amounts = numbers_of(pd.Series(table.schema.classes), ".").values[table.labels[:rows]]
    if not isinstance(table.features, pd.DataFrame) or not 1 < len(np.unique(amounts)) < rows:
        return False
    order = np.unique(amounts, return_inverse=True)[1]
    found = likeness(order, as_numbers(table.features.iloc[:rows, :MOST_COLUMNS]))
    tells = found.chance < 1e-4
    return bool((tells & found.is_trend).sum() > tells.sum() / 2)


def class_mix_check(run: BeforeTraining) -> Result:
    """Look for classes that were cut down or filled up to one size.

    Recall survives that. Precision, F1 and cost depend on how common each class really is.
    """
    table = run.table
    if run.plan.prevalence is not None:
        return passed("The claims are restated for the plan's prevalence.")
    counts = np.array([count for count in table.class_counts.values() if count])
    is_equal = np.ptp(counts) == 0 and table.rows >= _FEWEST_ROWS_TO_BE_EQUAL
    if len(counts) < 2 or not (is_equal or chance_of_counts_so_even(counts) < _TOO_EVEN):
        return passed("The classes' counts do not look balanced by hand.")
    each = f"{counts[0]:,}" if is_equal else f"from {counts.min():,} to {counts.max():,}"
    found = f"The classes have {each} rows each, which is too equal for chance."
    measures = sorted(
        {
            own.measure
            for own in run.plan.requirements
            if own.of_rows.is_costed or own.of_rows.model_decides_base or own.of_rows is FLAGGED
        }
    )
    if not measures:
        return notice(f"{found} If new rows have another mix, give it with --prevalence.")
    return objection(
        f"{found} The requirement on {' and '.join(measures)} would be certified for that mix "
        "only. For example, a precision of 90% between equal classes falls to 32% where one row "
        "in 20 is positive.",
        "Give the real mix of classes, as in --prevalence Yes=0.05, or require only recalls.",
    )


def rare_classes_check(run: BeforeTraining) -> Result:
    """Look for classes that are too small to certify much about."""
    fewest = counted(_FEWEST_ROWS_OF_A_CLASS, "row")
    counts = run.table.class_counts
    if rare := [label for label in counts if counts[label] < _FEWEST_ROWS_OF_A_CLASS]:
        return notice(
            f"Fewer than {fewest} have the label {listed(rare)}, so little can be certified about "
            "such rows.",
        )
    return passed(f"Every class has at least {fewest}.")
