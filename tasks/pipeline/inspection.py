"""How a table is read, and what looks wrong with it, with no training."""

from ...configs.errors import InputError
from ...configs.plan import Plan
from ...configs.record import Record
from ...configs.settings import Grid
from ...configs.source import source_name
from ..checks.check import BeforeTraining, Check
from ..checks.check_table import check_before_training
from ..data.cells import Cells
from ..data.convert import features_of, labels_of
from ..data.readers.files import read_cells
from ..producers.answer_columns import AnswerColumns
from ..producers.answer_schema import schema_of_answers
from ..producers.labelled import Labelled, read_labelled
from ..training.learner_columns import schema_for_learners
from .prepare import check_table, prepare_rows


class Inspection(Record, frozen=True):
    """What `gibbscert inspect` shows of a table."""

    name: str
    format: str
    target: str
    rows: int
    rows_without_label: int
    classes: dict[str, int]
    numeric: list[str]
    categorical: list[str]
    free_text: list[str]
    identifiers: list[str]
    left_out: dict[str, str]
    missing: dict[str, int]
    sha256: str | None
    notices: list[str]
    checks: list[Check]


def inspect_table(plan: Plan) -> Inspection:
    """Read and check the plan's table. If no run could use it, the reason is given as a check."""
    cells = read_cells(plan.source, plan)
    name = source_name(str(plan.data))
    schema_of = schema_of_answers if plan.is_of_predictions else schema_for_learners
    schema, guesses = schema_of(cells, plan)
    notices = [*cells.notices, *guesses]  # with the values that a certificate would hide
    labels = labels_of(cells, schema)
    missing = features_of(cells, schema)[labels.notna()].isna().sum()
    try:
        labelled, checks = _read_and_checked(cells, plan, name)
        sha256 = labelled.data.sha256
        notices += labelled.data.notices[len(notices) :]
    except InputError as error:
        sha256 = None
        checks = [Check(name="usable", outcome="stop", message=str(error))]
    features = set(schema.features)
    return Inspection(
        name=name,
        format=cells.format,
        target=schema.target,
        rows=int(labels.count()),
        rows_without_label=int(labels.isna().sum()),
        classes=labels.value_counts().reindex(schema.classes).to_dict(),
        numeric=schema.named("numeric"),
        categorical=schema.named("categorical"),
        free_text=schema.free_text,
        identifiers=schema.named("identifier"),
        left_out={
            column.name: column.kind for column in schema.columns if column.name not in features
        },
        missing={str(column): int(count) for column, count in missing.items() if count},
        sha256=sha256,
        notices=notices,
        checks=checks,
    )


def _read_and_checked(cells: Cells, plan: Plan, name: str) -> tuple[Labelled, list[Check]]:
    if plan.is_of_predictions or plan.sweep == Grid():  # any plan's file is read as a sweep's
        plan = plan.model_copy(update={"sweep": None})
    if not plan.is_of_predictions:
        labelled = read_labelled(cells, plan, name)
        return labelled, check_before_training(BeforeTraining(plan, labelled.table, cells))
    columns = AnswerColumns.of(cells, name, plan)
    unchecked = prepare_rows(plan, columns, check=lambda plan, producer: [])
    return columns.labelled, check_table(unchecked.points[0], columns)
