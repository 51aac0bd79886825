"""Find a table's columns of answers and scores, and say which of their cells count as wrong."""

import shlex
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np
import pandas as pd

from ...configs.errors import InputError, listed, unknown
from ...configs.plan import Plan
from ..data.cells import Cells, match_names
from ..data.convert import labels_of
from ..data.infer_schema import infer_schema
from ..data.profile import common_values
from ..data.schema import Schema
from ..data.table import Table, label_codes
from .plan_names import with_answer_map
from .slice_names import slice_columns

_SAMPLE_ROWS = 2_000
_MOST_NAMED = 5


def schema_of_answers(cells: Cells, plan: Plan) -> tuple[Schema, list[str]]:
    """Return the schema in which the answers and the score are the only features."""
    sample = replace(cells, frame=cells.frame.iloc[:: 1 + len(cells.frame) // _SAMPLE_ROWS])
    roles = infer_schema(sample, plan)[0]
    free = [column.name for column in roles.columns if column.name != roles.time]
    score = None if plan.score is None else _score_column(plan.score, free)
    spoken_for = {score, *roles.named("dropped"), *slice_columns(plan, roles)}
    wanted = {name for pattern in plan.predictions for name in _named(pattern, free, spoken_for)}
    answers = [name for name in free if name in wanted - {score}]
    others = [name for name in free if name not in wanted and name != score]

    kinds = {
        "categorical": (*answers, *match_names([roles.target], plan.categorical)),
        "numeric": (score,) if score else (),
        "text": (),
        "drop": tuple(others),
    }
    schema, notices = infer_schema(cells, plan.model_copy(update=kinds))
    schema = with_answer_map(schema.model_copy(update={"container": "answers"}), plan)
    if score and len(schema.classes) > 2:
        raise InputError(
            f"One column of scores decides between two classes, and there are "
            f"{len(schema.classes):,}. Give the answers with --predictions, and leave --score out."
        )

    # Another model's answers must not be taken for the source of a row by the checks.
    rivals = [
        name
        for name in others
        if name not in spoken_for and _looks_like_answers(sample, name, schema)
    ]
    if rivals:
        notices.append(
            f"{listed(rivals, _MOST_NAMED)} may hold further models' answers. If you chose among "
            "them by these rows, that choice must be paid for: certify them all with --predictions."
        )
    columns = tuple(column for column in schema.columns if column.name not in rivals)
    return schema.model_copy(update={"columns": columns}), notices


def notices_of_unanswered(table: Table, plan: Plan) -> list[str]:
    """Return notices of the cells that count as wrong because they are empty or no class.

    Raises InputError for a column of answers that has no class at all.
    """
    assert isinstance(table.features, pd.DataFrame)
    classes = table.schema.classes
    empty, strange, common = Counter[str](), Counter[str](), Counter[str]()
    for label, column in table.features.items():
        name = str(label)
        empty[name] = int(column.isna().sum())
        if column.dtype != "category" or column.cat.categories.isin(classes).all():
            continue
        wrong = pd.Series(column[column.notna() & ~column.isin(classes)])
        if len(wrong) and len(wrong) + empty[name] == len(column):
            example = shlex.quote(f"{wrong.mode()[0][:30]}={classes[0]}")
            raise InputError(
                f"Column {name!r} never answers with a class ({listed(classes)}). If it holds "
                f"answers, say which is which, as in --map {example}. If not, leave it out."
            )
        strange[name] = len(wrong)
        # A rare answer may quote somebody's text, and a certificate is for others to read.
        for text in sorted({*common_values(_once_in_each_group(column, table))} - {*classes}):
            common[text[:60]] += int((wrong == text).sum())

    notices = []
    counts_as = "wrong, but in no class's precision" if plan.abstain is None else "not answered"
    if empty.total():
        notices.append(f"Empty cells count as {counts_as}: {_by_count(empty, 'in ')}.")
    if strange.total():
        such_as = f" Among them: {_by_count(common, 'times ')}." if common else ""
        notices.append(
            f"Answers that are no class count as {counts_as}: {_by_count(strange, 'in ')}.{such_as}"
        )
    return notices


def _once_in_each_group(column: pd.Series, table: Table) -> pd.Series:
    if table.groups is None:
        return column
    is_repeat = pd.DataFrame({"group": table.groups, "answer": column.array}).duplicated()
    return pd.Series(column[~is_repeat.to_numpy()])


def _score_column(name: str, names: list[str]) -> str:
    if not (found := match_names([name], names)):
        raise unknown("column of scores", name, names)
    return found[name]


def _named(
    pattern: str, names: list[str], no_glob_matches: Container[str | None] = ()
) -> list[str]:
    """Return the column of that name, or else those that the pattern matches as a glob."""
    if exact := match_names([pattern], names):
        return [exact[pattern]]
    if found := [
        name for name in names if fnmatchcase(name, pattern) and name not in no_glob_matches
    ]:
        return found
    if set(pattern).isdisjoint("*?["):
        raise unknown("column of answers", pattern, names)
    raise InputError(
        f"No column matches {pattern!r}. Besides the target, there are {listed(names)}."
    )


def _looks_like_answers(sample: Cells, name: str, schema: Schema) -> bool:
    """Return whether a column holds classes that agree with the labels more than by chance."""
    labels = label_codes(labels_of(sample, schema), schema)
    values = label_codes(labels_of(sample, schema.model_copy(update={"target": name})), schema)
    is_known = (labels >= 0) & (values >= 0)
    if is_known.mean() < 0.5:
        return False
    labels, values = labels[is_known], values[is_known]
    shares = (
        np.bincount(own, minlength=len(schema.classes)) / len(own) for own in (labels, values)
    )
    return bool((labels == values).mean() > np.dot(*shares) + 0.05)


def _by_count(counts: Counter[str], word: str) -> str:
    found = [f"{count:,} {word}{name!r}" for name, count in counts.most_common() if count]
    rest = f", and {len(found) - _MOST_NAMED:,} more" if len(found) > _MOST_NAMED else ""
    return ", ".join(found[:_MOST_NAMED]) + rest
