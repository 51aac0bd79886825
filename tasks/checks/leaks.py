"""The check `label-leak`: a column that was filled in after the outcome.

A strong column is not enough to object to. It must be several times better than all the others
together, as honest columns seldom are, since they describe the same case.
"""

import shlex
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ...configs.errors import listed
from ..data.features import Rows, shape_of, take
from ..data.table import Table
from .check import (
    BeforeTraining,
    Result,
    notice,
    objection,
    objections_among,
    passed,
    warning,
)
from .probe import (
    as_matrix,
    as_numbers,
    forest,
    held_out_chances,
    held_out_mistakes,
    is_clearly_worse,
    linear,
    probe_size,
    topics_of,
    units_of,
)
from .repeats import sources_of
from .source_columns import MANY_VALUES

_TIMES_BETTER, _TIMES_BETTER_IF_NEVER_SURE = 3, 4
_MOST_PROBED = 5
# These three are shares of the mistakes that guessing makes.
_WORTH_PROBING, _EXACT, _LEAST_GAIN = 0.45, 0.015, 0.1
_FEWEST_MISTAKES_OF_GUESSING, _FEWEST_OTHERS = 15, 200
_ALIKE = 0.2  # of the best column's mistakes
_WIDEST_SPARSE = 2_000
_TOPICS = 100


def leak_check(run: BeforeTraining) -> Result | None:
    """Hold the best single column against all the others together.

    A column of sources may well tell the label. Whether that is sound is another check's question.
    """
    if run.table.schema.container == "answers":
        return _copied_labels(run)
    # Among copies, any column that tells them apart predicts the label, and seems to leak it.
    if not run.has_features or objections_among(run.earlier_checks):
        return None
    table, source_column = run.table, run.once(sources_of).column
    all_well = passed("No column predicts far better than all the others together.")
    rows = _sample_with_rare_classes(table)
    features = take(table.features, rows)
    labels = table.labels[rows]
    units = units_of(table, rows)
    if table.timeline:  # across blocks of time, honest columns that drift would look weak
        units = rows
    if not isinstance(features, pd.DataFrame):
        if shape_of(features)[1] > _WIDEST_SPARSE:
            return notice("A sparse matrix this wide is not searched for leaks.")
        features = pd.DataFrame(features.toarray(), columns=table.schema.features)
    guessing = 1 - np.bincount(labels).max() / len(rows)
    if guessing * len(np.unique(units)) < _FEWEST_MISTAKES_OF_GUESSING:
        return passed("There are too few rows outside the commonest class to show a leak.")

    free_text = table.schema.free_text
    if table.schema.features == free_text:
        return passed("There is only free text, and no other column to hold it against.")
    if free_text and (in_text := _leak_in_text(features, table, labels, units, guessing)):
        if in_text.objects:
            return in_text
        all_well = in_text
    matrix = as_matrix(features, table.schema)
    features = features.drop(columns=free_text)
    names = list(map(str, features.columns))
    is_text = [dtype == "category" for dtype in features.dtypes]
    rough = np.array([_rough_error(matrix[:, at], text, labels) for at, text in enumerate(is_text)])
    answers = {
        place: held_out_chances(_one_column_tree, matrix[:, [place]], labels, units).argmax(axis=1)
        for place in np.argsort(rough, kind="stable")[:_MOST_PROBED]
        if rough[place] <= _WORTH_PROBING * guessing and names[place] != source_column
    }
    alone = {place: own != labels for place, own in answers.items()}
    best = min(alone, key=lambda place: alone[place].mean(), default=None)
    if best is None or _TIMES_BETTER * alone[best].mean() > guessing:
        return all_well

    # Two spellings of one leak, such as an amount and a flag, must not vouch for each other.
    exact = [place for place, own in alone.items() if own.mean() <= _EXACT * guessing]
    differing = {place: (own != alone[best]).sum() for place, own in alone.items()}
    alike = [place for place in alone if differing[place] <= _ALIKE * alone[best].sum()]
    places = sorted({*exact, *alike})
    suspects = [names[place] for place in places]
    others = np.delete(matrix, places, axis=1)
    times = _TIMES_BETTER if _is_ever_sure(answers[best], labels) else _TIMES_BETTER_IF_NEVER_SURE
    least = max(times * alone[best].mean(), alone[best].mean() + _LEAST_GAIN * guessing)
    errors = []
    for model in (forest, linear) if others.size else ():
        together = held_out_mistakes(model, others, labels, units)
        if together.mean() < least or not is_clearly_worse(together, alone[best], units, 4):
            break
        errors.append(together.mean())
    flags = [word for name in suspects for word in ("--drop", name)]
    cure = f"If that is only known after the outcome, leave it out with {shlex.join(flags)}."
    if is_text[best] and features.iloc[:, best].nunique() >= MANY_VALUES:
        cure += f" If it names where rows come from, pass --group {shlex.quote(names[best])}."
    if len(errors) == 2:
        found = (
            f"From {names[best]!r} alone, a quick model errs on {alone[best].mean():.1%} of the "
            f"rows. Without {listed(suspects)}, it errs on {min(errors):.1%} with all the other "
            "columns together."
        )
        return objection(found, cure, *flags)
    if exact:
        return warning(f"The label can be read exactly from {listed(suspects)}. {cure}")
    return all_well


def _copied_labels(run: BeforeTraining) -> Result:
    """Warn of a column that is never wrong, since it may have been made from the labels."""
    if (mistakes := run.mistakes) is None or mistakes.any() or len(mistakes) < _FEWEST_OTHERS:
        return passed("No column of answers merely repeats the labels.")
    return warning(
        f"The best column is right in every one of {len(mistakes):,} rows. If it is a copy of the "
        "labels, or they were made from it, the bound says nothing about the model."
    )


def _leak_in_text(
    features: pd.DataFrame, table: Table, labels: NDArray, units: Rows, guessing: float
) -> Result | None:
    """Look for free text that was written after the outcome.

    Honest text often far outdoes the other columns, so that alone is no evidence. It is evidence
    that merely having a text tells the label, or that its words give it exactly and the other
    columns do not.
    """
    others = as_numbers(features.drop(columns=table.schema.free_text))
    warned = None
    for name in table.schema.free_text[:_MOST_PROBED]:
        is_empty = features[[name]].isna().to_numpy(np.float32)
        by_gaps = held_out_mistakes(_one_column_tree, is_empty, labels, units).mean()
        topics = topics_of(features, name, _TOPICS)
        is_exact = held_out_mistakes(linear, topics, labels, units).mean() <= _EXACT * guessing
        if _TIMES_BETTER * by_gaps > guessing and not is_exact:
            continue
        without = min(
            held_out_mistakes(model, others, labels, units).mean() for model in (forest, linear)
        )
        flags = ("--drop", name)
        cure = f"If that is only written after the outcome, leave it out with {shlex.join(flags)}."
        rival = f"With all the other columns together, it errs on {without:.1%}."
        if without >= max(_TIMES_BETTER * by_gaps, by_gaps + _LEAST_GAIN * guessing):
            found = f"From whether {name!r} is empty, a quick model errs on {by_gaps:.1%} of rows."
            return objection(f"{found} {rival}", cure, *flags)
        if is_exact:
            found = f"A quick model reads the label exactly from the text in {name!r}."
            if without >= _LEAST_GAIN * guessing:
                return objection(f"{found} {rival}", cure, *flags)
            warned = warning(f"{found} {cure}")
    return warned


def _sample_with_rare_classes(table: Table) -> Rows:
    """Return the first rows, and more from outside the commonest class if those have few."""
    is_other = table.labels != np.bincount(table.labels).argmax()
    return np.union1d(np.arange(probe_size(table)), np.flatnonzero(is_other)[:_FEWEST_OTHERS])


def _is_ever_sure(answers: NDArray, labels: NDArray) -> bool:
    """Return whether some answer is next to never wrong, as "refunded, so returned" is.

    An honest cause, however strong, usually has exceptions both ways.
    """
    return any(
        (labels[answers == answer] != answer).mean() <= 0.05 * (labels != answer).mean()
        for answer in np.flatnonzero(np.bincount(answers) >= _FEWEST_MISTAKES_OF_GUESSING)
    )


def _rough_error(values: NDArray, is_text: bool, labels: NDArray) -> float:
    """Return the error of answering each row by the other rows in its bin of this column."""
    classes = int(labels.max()) + 1
    if not is_text:
        bins = min(max(64, 4 * classes), len(values) // 4)
        edges = np.unique(np.sort(values)[:: len(values) // bins])
        # A value that many rows have, such as 0 or a gap, gets a bin of its own.
        values = np.searchsorted(edges, values) + np.searchsorted(edges, values, side="right")
    cells = np.unique(values, return_inverse=True)[1]
    counts = np.bincount(cells * classes + labels, minlength=(cells.max() + 1) * classes)
    counts = counts.reshape(-1, classes)
    return 1 - counts[counts.sum(axis=1) > 1].max(axis=1, initial=0).sum() / len(labels)


def _one_column_tree(_columns: int) -> Any:
    from sklearn.tree import DecisionTreeClassifier

    return DecisionTreeClassifier(min_samples_leaf=3, min_impurity_decrease=5e-4, random_state=0)
