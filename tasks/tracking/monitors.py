"""Log a monitor as one MLflow run, with a step for each look at new rows."""

from collections.abc import Mapping
from typing import Any

from mlflow.entities import Run

from ..bundle.folder import Bundle
from ..production.monitor import Looked
from .failures import explained
from .job_notes import note_unchanged
from .registry import mark_refuted
from .run_fields import KIND, MAX_TAG_CHARACTERS, NOTE, PARENT, REASON, as_note
from .store import Store

LOOKS = "looks.json"
_WATCH = "gibbscert.watch"


def log_looks(
    store: Store,
    looked: Looked,
    bundle: Bundle,
    certified: Run | None,
    experiment: str,
    tags: Mapping[str, str],
) -> list[str]:
    """Log every look so far, which makes up for any that was untracked or cut short.

    `certified` is the bundle's run, if it has one. After an alarm the model is tagged as refuted,
    and the sentences that say so are returned.
    """
    client = store.client
    watch = looked.watch
    if not watch.looks:
        return []
    series: dict[str, list[tuple[int, float]]] = {}
    raised, bets = False, looked.certificate.next_period is None
    for step, look in enumerate(watch.looks, 1):
        raised |= bool(look.alarms)
        values = {"rows": look.rows, "new_error": look.error}
        if bets:
            values["log10_evidence"] = look.evidence
        for key, value in (values | {"alarm": raised}).items():
            if value is not None:
                series.setdefault(key, []).append((step, float(value)))
    with explained("Cannot log the look to MLflow"):
        home = certified.info.experiment_id if certified else store.experiment_id(experiment)
        if earlier := client.search_runs([home], f"tags.`{_WATCH}` = '{watch.name}'"):
            run_id = earlier[0].info.run_id
        else:
            run_tags = {**tags, KIND: "monitor", _WATCH: watch.name}
            if certified:
                run_tags[PARENT] = certified.info.run_id
            name = f"monitor of {certified.info.run_name if certified else bundle.path.name}"
            run_id = client.create_run(home, tags=run_tags, run_name=name).info.run_id
        params = {"bundle_sha256": bundle.sha256} | (
            {"alarm_level": repr(watch.level)} if bets else {}
        )
        said = {NOTE: as_note(looked.standing), REASON: looked.standing[:MAX_TAG_CHARACTERS]}
        store.log_values(run_id, params, {}, said, series)
        client.log_artifact(run_id, str(looked.page))
        client.log_dict(run_id, {"looks": _for_timeline(looked)}, LOOKS)
        if not looked.new_rows:
            note_unchanged(store, run_id)
        client.set_terminated(run_id, "FAILED" if raised else "FINISHED")
    if not raised:
        return []
    return mark_refuted(store, bundle.sha256, certified, looked.standing)


def _for_timeline(looked: Looked) -> list[dict[str, Any]]:
    """Return each look as a timeline shows it. A metric's steps cannot hold the data's dates."""
    certificate, period, looks = looked.certificate, looked.certificate.data.period, []
    is_raised = False
    for look in looked.watch.looks:
        is_raised |= bool(look.alarms)
        first, last = map(period.text, look.span) if period and look.span else (None, None)
        looks.append(
            {
                "at": look.at.isoformat(),
                "outcome": "alarm" if is_raised else "no alarm",
                "rows": look.new_rows,
                "error": look.error,
                "bound": certificate.bound,
                "data_from": first,
                "data_until": last,
            }
        )
    return looks
