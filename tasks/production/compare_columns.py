"""Compare two models that are given as two columns of answers in one table."""

import numpy as np

from ...configs.errors import InputError, unknown
from ...configs.job_plans import ComparePlan
from ...configs.learner import GIVEN
from ...configs.plan import Plan
from ...configs.record import digest
from ..bundle.folder import names_a_folder
from ..certificate.wording import warning_title
from ..data.cells import Cells, match_names
from ..data.convert import labels_of
from ..data.readers.files import read_cells
from ..pipeline.prepare import prepare_rows
from ..predictions.held_out import Member
from ..producers.answer_columns import AnswerColumns
from ..producers.producer import temporary_workplace
from ..splits.splits import Splits
from .compare import RivalIds, with_notice_of_gaps
from .compare_terms import segments_of, yardstick_of
from .contest import Contest
from .differences import Answers, contest_of

_ONLY_FOR_COLUMNS = ("target", "group", "map", "cost", "accept")


def table_with_both(plan: ComparePlan) -> Cells | None:
    """Return the plan's table if its two names are columns, or None if they are bundles'."""
    names = (plan.challenger, plan.champion)
    if any(getattr(plan, key) for key in _ONLY_FOR_COLUMNS):
        cells = read_cells(plan.source, plan)
        if absent := [name for name in names if not match_names([name], cells.frame.columns)]:
            raise InputError(
                f"{unknown('column', absent[0], cells.frame.columns)} If it names a bundle, leave "
                "out --target, --group, --map, --cost and --accept, which its certificate settles."
            )
        return cells
    if any(names_a_folder(name) or "@" in name for name in names):
        return None
    try:
        cells = read_cells(plan.source, plan)
    except InputError:  # a bundle may know how to read it
        return None
    return cells if set(names) <= set(cells.frame.columns) else None


def contest_of_columns(cells: Cells, plan: ComparePlan) -> tuple[Contest, RivalIds]:
    """Compare the plan's two columns. Raises Objection where a certification of them would."""
    if plan.promote:
        raise InputError("A column of answers is no model to register. Leave out --promote.")
    found = match_names([plan.challenger, plan.champion], cells.frame.columns)
    names = (found[plan.challenger], found[plan.champion])
    if names[0] == names[1]:
        raise InputError(f"Both names stand for the column {names[0]!r}. Name two.")
    # The checks need `by`, which says that the coming rows are from the same sources.
    shared = plan.model_dump(include={*_ONLY_FOR_COLUMNS, "by"})
    run = Plan.checked(shared | {"predictions": names})
    prepared = prepare_rows(run, AnswerColumns.of(cells, "", run))
    table, data = prepared.labelled.table, prepared.labelled.data
    has_label = labels_of(cells, table.schema).notna().to_numpy()
    with_notice_of_gaps(cells, has_label, "a period, or a random sample,")

    point = prepared.points[0]
    yardstick = yardstick_of(plan, table.schema, point.cost)
    segments = segments_of(plan, cells, table.schema, table.file_rows)
    with (
        temporary_workplace(1) as workplace,
        prepared.producer.at_work(point, workplace) as workshop,
    ):
        held_out = workshop.held_out(Splits.of(point, table.units, table.seed))
        ours, theirs = (held_out.answers(Member(f"{GIVEN}{name}", 0)) for name in names)
    assert all(np.array_equal(own.rows, np.arange(table.rows)) for own in (ours, theirs))
    doubts = [f"{warning_title(check)}: {check.advice}" for check in prepared.checks if check.warns]
    notices = [
        *data.notices,
        *doubts,
        "It is taken on trust that neither was revised on these rows.",
    ]
    answers = Answers(held_out.truth, ours.answers, theirs.answers)
    contest = contest_of(answers, yardstick, segments, plan, plan.risk, data.source_sha256, notices)
    return contest, RivalIds(*(digest("column", name) for name in names))
