"""One certification as one MLflow run."""

import math
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mlflow.entities import Metric, Param, Run, RunTag

from ...configs.errors import GibbscertError
from ...configs.source import Source
from ..bundle.attempt import GATE_KEYS, Attempt
from ..bundle.folder import REPORT, Bundle
from ..bundle.mlflow_values import as_params
from ..certificate.document import Attempts, Sweep
from ..certificate.sweep_words import curve_name
from ..certificate.wording import attempts_note, in_brief
from ..claims.agenda import run_delta
from . import summary
from .failures import explained
from .history import run_of
from .models import log_model
from .provenance import dataset_of, source_tags
from .registry import register
from .store import Store
from .summary import ATTEMPT, BUNDLE, KIND, MODEL_ID, NOTE, OWNER, RISK, TABLE, VARIANT

_BATCH = 800


class Unchanged(Exception):
    """This plan has already certified these rows."""

    def __init__(self, run: Run) -> None:
        names = run.data.tags.get(summary.WARNINGS)
        warned = f" It has warnings: {names}." if names else ""
        super().__init__(
            f"The data and the plan are unchanged since the run {run.info.run_id}.{warned}"
        )
        self.missed_limit = run.data.metrics.get("meets_limit") == 0
        self.reason = run.data.tags.get(summary.REASON, "It did not pass.")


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
        self._made: dict[str, str] = {}
        self._experiment_id = self.run_id = ""

    @property
    def registration(self) -> str | None:
        """Which version it made, and which one lost the alias."""
        return self._made.get("version")

    def begin(self, attempt: Attempt) -> Attempts:
        """Record that this plan is being tried, and count the attempts on its table.

        The run is tagged before it trains, so that runs at the same time count each other.
        """
        plan, data = attempt.plan, attempt.data
        table, kind = (
            f"tags.`{TABLE}` = '{data.source_sha256}'",
            "sweep" if plan.sweep else "certificate",
        )
        tags = {KIND: kind, TABLE: data.source_sha256, ATTEMPT: attempt.key} | source_tags(plan)
        tags |= {RISK: repr(run_delta(plan))} | (
            {VARIANT: attempt.variant} if attempt.variant else {}
        )
        name = f"{Path(data.name).name.split('.')[0]} {plan.subject} {kind}"
        with explained("Cannot start a run in MLflow"):
            self._experiment_id = self._store.experiment_id(self._experiment)
            if self._skip_unchanged:
                _require_change(self._store.runs(self._experiment, table), attempt)
            self.run_id = self._once("run", lambda: self._create_run(name, tags))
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

    def finish(self, bundle: Bundle, source: Source | None = None) -> None:
        """Log the bundle and its model, and register that on a pass. A second call resumes.

        `source` is where the table was read from, which no bundle records.
        """
        certificate, store, run_id = bundle.certificate, self._store, self.run_id
        said = "\n\n".join([*in_brief(certificate), attempts_note(certificate)])
        tags = {BUNDLE: bundle.sha256, NOTE: summary.as_markdown(said)[:5000]}
        tags |= summary.verdict_tags(certificate)
        cure = (
            f"The bundle is kept. Log it later with: gibbscert log {shlex.quote(str(bundle.path))}"
        )
        with explained("Cannot log the run to MLflow", cure):
            log_values(store, run_id, *summary.values_of(bundle), tags, summary.series_of(bundle))
            store.client.log_inputs(run_id, [dataset_of(certificate, source)])
            store.client.log_artifacts(run_id, str(bundle.path), "bundle")
            store.client.log_artifact(run_id, str(bundle.path / REPORT))
            model = self._once(
                "model", lambda: log_model(store, self._experiment_id, run_id, bundle)
            )
            store.client.set_tag(run_id, MODEL_ID, model)
            if bundle.sweep and not certificate.is_withheld:
                self._log_points(bundle.sweep)
            if (target := self._register_as) and certificate.verdict == "passed":
                self._once("version", lambda: register(store, run_id, bundle, target))
            self._end(run_id, "FINISHED")

    @contextmanager
    def ending_runs(self) -> Iterator["RunTracker"]:
        """However the block ends, no run is left running."""
        try:
            yield self
        except BaseException as error:
            with suppress(GibbscertError), explained("Cannot end the run"):
                for run_id in reversed(self._open_runs):
                    self._end(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise

    def _once(self, name: str, create: Callable[[], str]) -> str:
        """What a retry must not make twice."""
        if name not in self._made:
            self._made[name] = create()
        return self._made[name]

    def _create_run(self, name: str, tags: dict[str, str]) -> str:
        run = self._client.create_run(self._experiment_id, tags=self._tags | tags, run_name=name)
        self._open_runs.append(run.info.run_id)
        return run.info.run_id

    def _end(self, run_id: str, status: str) -> None:
        self._client.set_terminated(run_id, status)
        self._open_runs = [other for other in self._open_runs if other != run_id]

    def _log_points(self, sweep: Sweep) -> None:
        tags = {KIND: "sweep point", "mlflow.parentRunId": self.run_id}
        for point in sweep.runs:
            splits = f"{point.splits:,} split{'s' * (point.splits > 1)}"
            name = ", ".join(filter(None, (splits, curve_name(sweep, point))))
            child = self._once(
                repr(point), partial(self._create_run, name + " (chosen)" * point.chosen, tags)
            )
            log_values(
                self._store, child, summary.point_params(point), summary.point_metrics(point)
            )
            self._end(child, "FINISHED")


def log_bundle(
    store: Store, bundle: Bundle, experiment: str, register_as: str | None
) -> tuple[str, str | None]:
    """Log a bundle that is not in MLflow yet. Returns the run's id, and any registration."""
    bundle.require_intact()
    if run := run_of(store, bundle, experiment):
        run_id, registration = run.info.run_id, None
        if register_as and bundle.certificate.verdict == "passed":
            with explained("Cannot register the model in MLflow"):
                registration = register(store, run_id, bundle, register_as)
        return run_id, registration
    certificate, seen = bundle.certificate, bundle.evidence.disagreement
    attempt = Attempt(
        certificate.plan, certificate.data, certificate.learners, seen and seen.sha256
    )
    with RunTracker(store, experiment, {}, register_as).ending_runs() as tracker:
        tracker.begin(attempt)
        tracker.finish(bundle)
    return tracker.run_id, tracker.registration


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
    """Logging the same values again changes nothing, since they carry the run's own time."""
    now = store.client.get_run(run_id).info.start_time
    steps = {key: [(0, value)] for key, value in metrics.items()} | dict(series or {})
    values = [Metric(key, value, now, step) for key in steps for step, value in steps[key]]
    own_params = [Param(*pair) for pair in params.items()]
    own_tags = [RunTag(*pair) for pair in (tags or {}).items()]
    store.client.log_batch(run_id, values[:_BATCH], own_params, own_tags)
    for start in range(_BATCH, len(values), _BATCH):
        store.client.log_batch(run_id, values[start : start + _BATCH])


def _require_change(runs: list[Run], attempt: Attempt) -> None:
    gate = as_params(attempt.plan.model_dump(mode="json", include=set(GATE_KEYS)))
    for run in reversed(runs):
        tags, params = run.data.tags, run.data.params
        same = tags[ATTEMPT] == attempt.key and tags.get(VARIANT) in (None, attempt.variant)
        same_gate = all(params.get(key) == gate.get(key) for key in GATE_KEYS)
        if same and same_gate and run.info.status == "FINISHED":
            raise Unchanged(run)
