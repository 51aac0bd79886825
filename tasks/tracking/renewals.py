"""Renew the certificate of the next period, so that one plan's certificates follow each other."""

import numpy as np
from mlflow.entities import Run

from ...configs.plan import Plan, Recipe
from ...configs.record import digest
from ..certificate.document import Certificate
from ..pipeline.prepare import Prepared
from ..splits.periods import extent, moved
from ..splits.schemes import scheme_of
from .entry import opened_bundle, prepare_plan
from .failures import explained
from .run_fields import BUNDLE, SERIES, VARIANT
from .store import Store
from .tracker import Unchanged


def series_key(plan: Plan) -> str:
    """Return a digest that the plan keeps as its table grows, or as it is run up to other times."""
    keys = {*Recipe.model_fields, "data", "query", "model"} - {"until"}
    return digest(plan.model_dump(mode="json", include=keys, exclude_defaults=True))


def certificates_in(store: Store, experiment: str, series: str) -> list[Run]:
    """Return the finished runs that certified a period in this series, oldest first."""
    where = f"tags.`{SERIES}` = '{series}' AND tags.`{BUNDLE}` != ''"
    with explained("Cannot read MLflow's runs"):
        return store.runs(experiment, f"{where} AND attributes.status = 'FINISHED'")


def prepare_renewal(store: Store, plan: Plan) -> Prepared:
    """Prepare the plan as its last certificate had it: with those periods, and that learner.

    The walk then shares all but its new fits with the last one. Raises Unchanged if no period has
    ended since, and no row that the last certificate used has changed.
    """
    if not (earlier := certificates_in(store, plan.experiment, series_key(plan))):
        return prepare_plan(plan)
    with opened_bundle(earlier[-1].info.run_id, plan.experiment) as bundle:
        last = bundle.certificate
    learner = {"learner": last.plan.learner} if scheme_of(last.plan).trains else {}
    prepared = _with_same_periods(plan.model_copy(update=learner), last)
    if learner and _tests_on_earlier_rows(prepared, last):  # Those rows chose that learner.
        prepared = _with_same_periods(plan, last)
    is_same_model = not plan.model or earlier[-1].data.tags.get(VARIANT) == prepared.attempt.variant
    if prepared.labelled.data.sha256 == last.data.sha256 and is_same_model:
        raise Unchanged(earlier[-1], "No period has ended")
    return prepared


def _with_same_periods(plan: Plan, last: Certificate) -> Prepared:
    """Prepare the plan so that its periods have the length and the edges of the last run's."""
    plan = plan.model_copy(update={"period": last.plan.period})
    prepared = prepare_plan(plan)
    if (until := _last_boundary(prepared, last)) is None:
        return prepared
    return prepare_plan(plan.model_copy(update={"until": until}))


def _tests_on_earlier_rows(prepared: Prepared, last: Certificate) -> bool:
    """Return whether validation starts sooner than it last did, as after older rows were added."""
    now, before = prepared.labelled.data.period, last.data.period
    assert now is not None and before is not None
    return now.window_from < before.window_from


def _last_boundary(prepared: Prepared, last: Certificate) -> str | float | None:
    """Return the latest end of one of the last run's periods, if the labels now end elsewhere."""
    data, before = prepared.labelled.data, last.data.periods
    if data.periods is None or data.period is None or before is None:
        return None
    reached = data.period.window_until + data.periods.slack
    most = 2 * (reached - before.labels_end) / extent(before.length) + 1
    ends = moved(before.labels_end, before.length, np.arange(max(0, int(most))))
    if not len(ends := ends[ends <= reached]) or ends[-1] == data.periods.labels_end:
        return None
    return data.period.text(ends[-1]) if data.period.is_calendar else float(ends[-1])
