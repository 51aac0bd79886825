"""Keep, in MLflow, each period's bound against its outcome, and the share of them that held."""

from collections.abc import Mapping

from mlflow.entities import Run

from ...configs.errors import InputError
from ...configs.plan import Plan
from ...configs.plan_values import moment_of
from ..certificate.period_words import certified_span
from ..pipeline.bundles import model_for_new_rows
from ..pipeline.period_outcome import outcomes_in, worst_of
from ..producers.labelled import Labelled
from ..splits.periods import extent
from .entry import opened_bundle
from .failures import explained
from .renewals import certificates_in, series_key
from .run_fields import (
    BUNDLE,
    KIND,
    NOTE,
    OUTCOME,
    SERIES,
    UNKNOWN_OUTCOME,
    VERDICT,
    Settled,
    as_note,
    settled_in,
)
from .store import Store

_KIND = "record"
_PERIODS_TO_SETTLE = 2.5
_LONGEST_ACCOUNT = 1_000


def update_record(
    store: Store, plan: Plan, table: Labelled, tags: Mapping[str, str]
) -> tuple[list[str], dict[str, str]]:
    """Judge each of the plan's earlier certificates whose period the table now has.

    Each one's own model is asked again. Returns sentences on those that were judged, and for each
    that did not hold, its own sentence by its bundle's SHA-256.
    """
    series, said, record, broken = series_key(plan), [], [], {}
    for run in certificates_in(store, plan.experiment, series):
        found = settled_in(run)
        overdue = _periods_since_end(run, table)
        # Its last rows or labels may have been late, so a recent period is judged again.
        is_open = OUTCOME not in run.data.tags or overdue < _PERIODS_TO_SETTLE
        if overdue >= 0 and is_open and run.data.tags.get(VERDICT) != "withheld":
            before, found = found, _settle(store, run, plan, table) or found
            said += [found.account] if found and found != before else []
            if found and not found.held:  # even if it was known, as the last job may have failed
                broken[run.data.tags[BUNDLE]] = found.account
            if found is None and overdue >= _PERIODS_TO_SETTLE:
                _tag(store, run, UNKNOWN_OUTCOME)
        record += [found] if found else []
    if not said:
        return [], broken
    held = sum(period.held for period in record)
    summary = f"Of this plan's certificates that could be judged, {held:,} of {len(record):,} held."
    _log(store, plan, {**tags, SERIES: series}, record, summary, f"record of {table.data.name}")
    return [*said, summary], broken


def _periods_since_end(run: Run, table: Labelled) -> float:
    periods, window = table.data.periods, table.data.period
    assert periods is not None and window is not None
    written = run.data.params["next_period_end"]
    end = moment_of(written) if window.is_calendar else None
    since = periods.labels_end + periods.slack - (float(written) if end is None else end)
    return since / extent(periods.length)


def _settle(store: Store, run: Run, plan: Plan, table: Labelled) -> Settled | None:
    assert table.cells is not None
    try:
        with opened_bundle(run.info.run_id, plan.experiment) as bundle:
            model = model_for_new_rows(bundle, allow_pickle=plan.allow_pickle)
            outcomes, _ = outcomes_in(table.cells, bundle, model)
            span = certified_span(bundle.certificate)
    except InputError:  # Its rows are too few, or its columns have changed.
        return None
    worst = worst_of(outcomes)
    account = (
        f"The certificate for the rows {span} {'held' if worst.holds else 'did not hold'}: {worst}."
    )
    found = Settled(
        held=worst.holds,
        bound=outcomes[0].claim.bound,
        outcome=outcomes[0].value,
        account=account[:_LONGEST_ACCOUNT],
    )
    _tag(store, run, found.model_dump_json())
    return found


def _tag(store: Store, run: Run, outcome: str) -> None:
    with explained("Cannot record a period's outcome in MLflow"):
        store.client.set_tag(run.info.run_id, OUTCOME, outcome)


def _log(
    store: Store, plan: Plan, tags: dict[str, str], record: list[Settled], summary: str, name: str
) -> None:
    """Log the whole record as one run, with a step for each period."""
    series: dict[str, list[tuple[int, float]]] = {}
    held = 0
    for step, period in enumerate(record, 1):
        held += period.held
        values = period.model_dump(exclude={"account"}) | {"share_held": held / step}
        for key, value in values.items():
            if value is not None:
                series.setdefault(key, []).append((step, float(value)))
    where = f"tags.`{SERIES}` = '{tags[SERIES]}' AND tags.`{KIND}` = '{_KIND}'"
    with explained("Cannot log the record of periods to MLflow"):
        if earlier := store.runs(plan.experiment, where):
            run = earlier[0]
        else:
            home = store.experiment_id(plan.experiment)
            run = store.client.create_run(home, tags=tags | {KIND: _KIND}, run_name=name)
        note = as_note(summary, *(period.account for period in reversed(record)))
        store.log_values(run.info.run_id, {}, {}, {NOTE: note}, series)
        store.client.set_terminated(run.info.run_id, "FINISHED")
