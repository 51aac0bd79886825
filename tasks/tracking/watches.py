"""A monitor as one MLflow run, with a step for each look."""

from collections.abc import Mapping

from mlflow.entities import Run

from ..bundle.folder import Bundle
from ..production.monitor import Looked
from .failures import explained
from .registry import mark_refuted
from .store import Store
from .summary import KIND, NOTE, as_markdown
from .tracker import log_values

_WATCH = "gibbscert.watch"


def log_looks(
    store: Store,
    looked: Looked,
    bundle: Bundle,
    certified: Run | None,
    experiment: str,
    tags: Mapping[str, str],
) -> list[str]:
    """All of them, so that one which was untracked or cut short is made up. Says what it tagged."""
    client, watch = store.client, looked.watch
    if not watch.looks:
        return []
    series: dict[str, list[tuple[int, float]]] = {}
    raised = False
    for step, look in enumerate(watch.looks, 1):
        raised |= bool(look.alarms)
        values = {"rows": look.rows, "new_error": look.error, "log10_evidence": look.evidence}
        for key, value in (values | {"alarm": raised}).items():
            if value is not None:
                series.setdefault(key, []).append((step, float(value)))
    with explained("Cannot log the look to MLflow"):
        own = {**tags, KIND: "monitor", _WATCH: watch.name}
        own |= {"mlflow.parentRunId": certified.info.run_id} if certified else {}
        home = certified.info.experiment_id if certified else store.experiment_id(experiment)
        earlier = client.search_runs([home], f"tags.`{_WATCH}` = '{watch.name}'")
        name = f"monitor of {certified.info.run_name if certified else bundle.path.name}"
        run_id = (
            earlier[0] if earlier else client.create_run(home, tags=own, run_name=name)
        ).info.run_id
        params = {"bundle_sha256": bundle.sha256, "alarm_level": repr(watch.level)}
        log_values(store, run_id, params, {}, {NOTE: as_markdown(looked.standing)[:5000]}, series)
        client.log_artifact(run_id, str(looked.page))
        client.set_terminated(run_id, "FAILED" if raised else "FINISHED")
    if not raised:
        return []
    return mark_refuted(store, bundle.sha256, certified, looked.standing)
