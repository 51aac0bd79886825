"""The producer that asks a model which already exists. The whole table is its holdout."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import numpy as np

from ...configs.errors import InputError
from ...configs.learner import EXISTING
from ...configs.plan import Plan, Recipe, ResolvedPlan
from ...configs.source import source_name
from ..data.cells import Cells
from ..data.convert import features_of, required_groups
from ..data.features import Rows, take
from ..data.readers.files import read_cells, read_later_file
from ..data.schema import Schema
from ..data.table import Unlabeled
from ..models.adapters import unadapted
from ..models.feeding import Fed
from ..models.packing import pickled
from ..models.pyfunc_model import PyfuncModel
from ..models.rule import Rule
from ..models.saved_versions import version_notices
from ..models.scoring import FEW_ROWS, MANY_ROWS, Answers, NotAClass, answers_of, require_row_by_row
from ..models.served import FittedMembers, Members
from ..predictions.counting import Predictions, Truth
from ..predictions.held_out import HeldOut, Member
from ..splits.schemes import HoldoutRows
from ..splits.splits import Peeks, RowSplits, Splits
from ..training.describing import kind_of
from ..training.estimators import member_seed, repeatable
from ..workspace import Progress
from .hashed_categories import require_known_spellings
from .labelled import labelled_by
from .model_classes import with_classes
from .model_file import FittedModel, load_model_file
from .model_inputs import as_recorded, schema_for
from .producer import Choices, Producer, Workplace, Workshop
from .pyfunc_output import as_it_answers
from .records import LearnerRecord
from .regressors import require_no_measurements

_CHECKED_ROWS = 20_000
_LONGEST_CAUSE = 1_000  # characters; MLflow quotes the rows that it refuses


_DECIDED_ELSEWHERE = (
    "learner",
    "scheme",
    "splits",
    "validation",
    "select",
    "sweep",
    "unlabeled",
    "transductive",
)


@dataclass(frozen=True)
class ExistingModel(Producer):
    """A table, and a model that has seen none of its rows."""

    model: FittedModel
    training_cells: Cells | None = None
    """The rows that the model was trained on, if they were given."""

    scheme = HoldoutRows.name

    @classmethod
    def on(
        cls,
        cells: Cells,
        name: str,
        plan: Plan,
        model: FittedModel,
        as_given: Callable[[Schema], Schema] | None = None,
    ) -> "ExistingModel":
        """Read the cells as the model knows them. `as_given` adds the types that they came in."""
        require_nothing_to_train(plan)
        cells, schema, notices = schema_for(model.estimator, cells, plan)
        schema = as_given(schema) if as_given else schema
        with _explained(model, schema):
            if not as_given:
                schema = as_recorded(schema, model.estimator, cells, plan)
            if isinstance(model.estimator, PyfuncModel):
                rows = _fed(model, schema).rows(features_of(cells, schema), schema)
                estimator, found = as_it_answers(model.estimator, rows, schema)
                model, notices = replace(model, estimator=estimator), [*notices, *found]
            schema = with_classes(schema, np.ravel(getattr(model.estimator, "classes_", ())))
            if not as_given:
                require_known_spellings(_fed(model, schema), cells, schema)
        return cls(
            labelled_by(schema, cells, plan, name, [*notices, *model.notices], trains=False), model
        )

    def with_learners(self, plan: Plan) -> tuple[Plan, Self]:
        return plan.model_copy(update={"learner": (EXISTING,)}), self

    @contextmanager
    def at_work(self, plan: ResolvedPlan, workplace: Workplace) -> Iterator[Workshop]:
        def served(splits: Splits, choices: Choices) -> dict[str, Members]:
            packed = pickled(self._fed.stored)  # a bundle saves it again, in the safest format
            return {EXISTING: FittedMembers(self.labelled.table.schema, {0: packed})}

        yield Workshop(partial(self._held_out, plan, workplace.progress), served)

    def held_out_in_advance(self, plan: Recipe) -> HeldOut:
        table = self.labelled.table
        rows = np.arange(min(table.rows, _CHECKED_ROWS))
        answers = self.ask(rows, scored=plan.needs_scores)
        return HeldOut.given(Truth.of(table, None), [Predictions(rows, *answers)])

    def records(self, learners: Sequence[str]) -> dict[str, LearnerRecord]:
        record = LearnerRecord(
            kind=kind_of(unadapted(self.model.estimator)),
            prepare="none",
            settings={key: repr(value) for key, value in self.model.origin.items()},
            configuration=self.model.configuration,
        )
        return {EXISTING: record}

    def estimators(self) -> dict[str, Any]:
        return {EXISTING: self.model.estimator}

    def trained_on(self) -> Unlabeled | None:
        return self._training_rows

    def ask(self, rows: Rows, *, scored: bool = False) -> Answers:
        """Return the model's answers on some rows of the table. Raises InputError if it fails."""
        table = self.labelled.table
        with _explained(self.model, table.schema):
            return answers_of(self._fed, take(table.features, rows), table.schema, scored=scored)

    @property
    def _fed(self) -> Fed:
        return _fed(self.model, self.labelled.table.schema)

    @cached_property
    def _training_rows(self) -> Unlabeled | None:
        if (cells := self.training_cells) is None:
            return None
        schema = self.labelled.table.schema
        return Unlabeled.of(features_of(cells, schema), required_groups(cells, schema))

    def _held_out(self, plan: ResolvedPlan, progress: Progress, splits: Splits) -> HeldOut:
        table, scored = self.labelled.table, plan.needs_scores
        drawn = RowSplits(splits, table.groups)

        def on_withheld(member: Member) -> Predictions:
            progress("Ask the model")
            rows = drawn.withheld(member.split)

            def alone(place: int) -> Answers:
                features = take(table.features, rows[[place]])
                return answers_of(self._fed, features, table.schema, scored=scored)

            with repeatable(member_seed(table.seed, *member)):
                answers = self.ask(rows, scored=scored)
                if not isinstance(splits, Peeks):
                    tried = FEW_ROWS if member.split else MANY_ROWS
                    require_row_by_row(f"the learner {EXISTING}", answers, alone, tried)
            return Predictions(rows, *answers)

        rule = Rule.of(plan, table.schema.classes)
        return HeldOut(Truth.of(table, plan.cost), on_withheld, rule, drawn)


def _fed(model: FittedModel, schema: Schema) -> Fed:
    form = "given" if schema.as_given else "plain"
    return Fed(model.estimator, form, configuration=model.configuration)


@contextmanager
def _explained(model: FittedModel, schema: Schema) -> Iterator[None]:
    """Turn whatever the model raises in this block into an InputError, and keep it quiet."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:  # it is the model's own code
        if isinstance(error, NotAClass):
            require_no_measurements(error.answers, schema)
        cause = str(error).partition("Stack trace:")[0].strip()[:_LONGEST_CAUSE]
        cure = "Give it the columns and the labels that it was trained with."
        if isinstance(error, NotAClass):
            cure = "Say which label each answer stands for, as in --map 1=Yes,0=No."
        failure = f"The model failed on these rows: {type(error).__name__}: {cause}. {cure}"
        raise InputError(" ".join([failure, *version_notices(model.versions)])) from None


def read_with_model(plan: Plan, model: FittedModel | None = None) -> ExistingModel:
    """Read the holdout, any rows that the model was trained on, and unless it is given its file."""
    model = model or load_model_file(Path(str(plan.model)), allow_pickle=plan.allow_pickle)
    cells = read_cells(plan.source, plan)
    producer = ExistingModel.on(cells, source_name(str(plan.data)), plan, model)
    if not plan.trained_on:
        return producer
    training = read_later_file(plan.trained_on, producer.labelled.table.schema, plan)
    return replace(producer, training_cells=training)


def require_nothing_to_train(plan: Plan) -> None:
    """Raise InputError for a setting that says how to train."""
    for key in _DECIDED_ELSEWHERE:
        if getattr(plan, key) != Plan.model_fields[key].default:
            raise InputError(f"A model that already exists is not trained here. Leave out --{key}.")
