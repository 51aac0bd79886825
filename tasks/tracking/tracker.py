"""One certification as one MLflow run."""

import math
import shlex
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from mlflow.entities import Metric, Param, Run, RunTag

from ...configs.errors import GibbscertError
from ...configs.plan import SettledPlan
from ..bundle.folder import REPORT, Bundle
from ..certificate.budget import run_delta
from ..certificate.document import Attempts, Data, Sweep, attempt_key
from ..certificate.wording import attempts_note, curve_name, in_brief, verdict
from . import summary
from .models import log_model, register
from .store import Store, explained
from .summary import ATTEMPT, BUNDLE, KIND, MODEL_ID, NOTE, OWNER, RISK, TABLE, VARIANT

_BATCH = 800
_LIMITS = ("max_error", "max_class_error", "fail_on")


class Unchanged(Exception):
    """This plan has already certified these rows."""

    def __init__(self, run: Run) -> None:
        names = run.data.tags.get(summary.WARNINGS)
        warned = f" It has warnings: {names}." if names else ""
        super().__init__(
            f"The data and the plan are unchanged since the run {run.info.run_id}.{warned}"
        )
        self.missed_limit = run.data.metrics.get("meets_limit") == 0
        self.verdict = run.data.tags.get(summary.VERDICT, "")


class RunTracker:
    def __init__(
        self,
        store: Store,
        experiment: str,
        tags: Mapping[str, str],
        register_as: str | None = None,
        *,
        skip_unchanged: bool = False,
    ) -> None:
        self._store, self._client, self._experiment = store, store.client, experiment
        self._tags, self._register_as, self._skip_unchanged = (
            dict(tags),
            register_as,
            skip_unchanged,
        )
        self._open_runs: list[str] = []
        self._experiment_id = self.run_id = ""

    def begin(self, plan: SettledPlan, data: Data, key: str) -> Attempts:
        """The run is tagged before it trains, so that runs at the same time count each other."""
        table = f"tags.`{TABLE}` = '{data.source_sha256}'"
        with explained("Cannot start a run in MLflow"):
            self._experiment_id = self._store.experiment_id(self._experiment)
            if self._skip_unchanged:
                _require_change(self._store.runs(self._experiment, table), plan, data, key)
            kind = "sweep" if plan.sweep else "certificate"
            tags = {
                KIND: kind,
                TABLE: data.source_sha256,
                ATTEMPT: key,
                RISK: repr(run_delta(plan)),
            } | ({VARIANT: data.layout_sha256} if data.layout_sha256 else {})
            name = f"{Path(data.name).name.split('.')[0]} {plan.subject} {kind}"
            self.run_id = self._create_run(name, tags)
            tried = self._store.runs(self._experiment, table, deleted_too=True)
        # A run that was stopped showed no bound, unless it got as far as a bundle.
        risks = {
            (run.data.tags[ATTEMPT], run.data.tags.get(VARIANT)): float(run.data.tags[RISK])
            for run in tried
            if run.info.status in ("RUNNING", "FINISHED") or BUNDLE in run.data.tags
        }
        # A run of format 1 has no variant, and is taken to be one of the later ones of its plan.
        for key in {key for key, variant in risks if variant}:
            risks.pop((key, None), None)
        left = max(0.0, round(1 - math.fsum(risks.values()), 14))
        return Attempts(counted=True, count=len(risks), joint_confidence=left)

    def finish(self, bundle: Bundle) -> None:
        certificate, client, run_id = bundle.certificate, self._client, self.run_id
        cure = (
            f"The bundle is kept. Log it later with: gibbscert log {shlex.quote(str(bundle.path))}"
        )
        with explained("Cannot log the run to MLflow", cure):
            said = "\n\n".join([*in_brief(certificate), attempts_note(certificate)])
            tags = {BUNDLE: bundle.sha256, NOTE: summary.as_markdown(said)[:5000]}
            tags |= summary.warning_tags(certificate)
            if certificate.meets_limit is not None:
                tags[summary.VERDICT] = verdict(certificate) or ""
            params, metrics = summary.params_of(certificate), summary.metrics_of(certificate)
            log_values(self._store, run_id, params, metrics, tags, summary.series_of(bundle))
            client.log_artifacts(run_id, str(bundle.path), "bundle")
            client.log_artifact(run_id, str(bundle.path / REPORT))
            model_id = log_model(self._store, self._experiment_id, run_id, bundle)
            client.set_tag(run_id, MODEL_ID, model_id)
            if bundle.sweep:
                self._log_points(bundle.sweep)
            if self._register_as and certificate.meets_limit is not False:
                register(self._store, run_id, model_id, bundle, self._register_as)
            self._end_last("FINISHED")

    @contextmanager
    def ending_runs(self) -> Iterator["RunTracker"]:
        """However the block ends, no run is left running."""
        try:
            yield self
        except BaseException as error:
            with suppress(GibbscertError), explained("Cannot end the run"):
                while self._open_runs:
                    self._end_last("FAILED" if isinstance(error, Exception) else "KILLED")
            raise

    def _create_run(self, name: str, tags: dict[str, str]) -> str:
        run = self._client.create_run(self._experiment_id, tags=self._tags | tags, run_name=name)
        self._open_runs.append(run.info.run_id)
        return run.info.run_id

    def _end_last(self, status: str) -> None:
        self._client.set_terminated(self._open_runs.pop(), status)

    def _log_points(self, sweep: Sweep) -> None:
        for point in sweep.runs:
            splits = f"{point.splits:,} split{'s' * (point.splits > 1)}"
            name = ", ".join(filter(None, (splits, curve_name(sweep, point))))
            tags = {KIND: "sweep point", "mlflow.parentRunId": self.run_id}
            child = self._create_run(name + " (chosen)" * point.chosen, tags)
            log_values(
                self._store, child, summary.point_params(point), summary.point_metrics(point)
            )
            self._end_last("FINISHED")


def log_bundle(store: Store, bundle: Bundle, experiment: str, register_as: str | None) -> str:
    """Log a bundle that was made untracked, or while the server was away. Returns the run's id."""
    bundle.require_intact()
    with explained("Cannot read MLflow's runs"):
        where = f"tags.`{BUNDLE}` = '{bundle.sha256}' AND attributes.status = 'FINISHED'"
        for run in store.runs(experiment, where):
            if register_as and bundle.certificate.meets_limit is not False:
                register(store, run.info.run_id, run.data.tags[MODEL_ID], bundle, register_as)
            return run.info.run_id
    certificate, seen = bundle.certificate, bundle.evidence.disagreement
    key = attempt_key(certificate.plan, certificate.data, seen.sha256 if seen else None)
    with RunTracker(store, experiment, {}, register_as).ending_runs() as tracker:
        tracker.begin(certificate.plan, certificate.data, key)
        tracker.finish(bundle)
    return tracker.run_id


def end_runs_of(store: Store, experiment: str, owner: str) -> None:
    """Mark the runs of a command that was killed."""
    where = f"tags.`{OWNER}` = '{owner}' AND attributes.status = 'RUNNING'"
    with explained("Cannot tidy MLflow's runs"):
        for run in store.runs(experiment, where):
            store.client.set_terminated(run.info.run_id, "KILLED")


def log_values(
    store: Store,
    run_id: str,
    params: Mapping[str, str],
    metrics: Mapping[str, float],
    tags: Mapping[str, str] | None = None,
    series: Mapping[str, Sequence[tuple[int, float]]] | None = None,
) -> None:
    now = int(time.time() * 1000)
    steps = {key: [(0, value)] for key, value in metrics.items()} | dict(series or {})
    values = [Metric(key, value, now, step) for key in steps for step, value in steps[key]]
    own_params = [Param(*pair) for pair in params.items()]
    own_tags = [RunTag(*pair) for pair in (tags or {}).items()]
    store.client.log_batch(run_id, values[:_BATCH], own_params, own_tags)
    for start in range(_BATCH, len(values), _BATCH):
        store.client.log_batch(run_id, values[start : start + _BATCH])


def _require_change(runs: list[Run], plan: SettledPlan, data: Data, key: str) -> None:
    limits = list(map(summary.as_params(plan.model_dump(mode="json")).get, _LIMITS))
    for run in reversed(runs):
        same = run.data.tags[ATTEMPT] == key and list(map(run.data.params.get, _LIMITS)) == limits
        same = same and run.data.tags.get(VARIANT) in (None, data.layout_sha256)
        if same and run.info.status == "FINISHED":
            raise Unchanged(run)
