"""Log a certification as one MLflow run, from before it trains until it is registered."""

import json
import math
import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from mlflow.entities import Run

from ...configs.errors import GibbscertError, counted
from ...configs.source import Source
from ..bundle.attempt import GATE_KEYS, Attempt
from ..bundle.folder import REPORT, Bundle
from ..bundle.mlflow_values import as_params
from ..certificate.document import Attempts, Sweep
from ..certificate.sweep_words import curve_name
from ..certificate.wording import attempts_note, in_brief
from ..unattended.decision import Decision, not_passed
from .failures import explained
from .history import run_of
from .logged_model import log_model
from .registry import register
from .run_fields import (
    ATTEMPT,
    BUNDLE,
    KIND,
    MODEL_ID,
    NOTE,
    OWNER,
    PARENT,
    REASON,
    RISK,
    SERIES,
    TABLE,
    VARIANT,
    VERDICT,
    WARNINGS,
    as_note,
    dataset_of,
    point_metrics,
    point_params,
    series_of,
    source_tags,
    timeline_tags,
    values_of,
    verdict_tags,
)
from .store import Store


class Unchanged(Exception):
    """This plan has already certified these rows."""

    def __init__(self, run: Run, what: str = "The data and the plan are unchanged") -> None:
        names = run.data.tags.get(WARNINGS)
        warned = f" It has warnings: {names}." if names else ""
        super().__init__(f"{what} since the run {run.info.run_id}.{warned}")
        self.run = run

    @property
    def decision(self) -> Decision:
        """What that run decided, which stands."""
        tags = self.run.data.tags
        if self.run.data.metrics.get("meets_limit") != 0:
            return Decision(word="Unchanged", summary=str(self))
        reason = tags.get(REASON, "It did not pass.")
        return not_passed(tags[BUNDLE], tags.get(VERDICT, "missed"), reason, [str(self)])


class RunTracker:
    """The MLflow run of one certification. Call `begin` and `finish` inside `ending_runs`.

    Both may be called again after a failure, and then create nothing twice.
    """

    def __init__(
        self,
        store: Store,
        experiment: str,
        tags: Mapping[str, str],
        register_as: str | None = None,
        *,
        skip_unchanged: bool = False,
    ) -> None:
        self._store = store
        self._experiment = experiment
        self._tags = dict(tags)
        self._register_as = register_as
        self._skip_unchanged = skip_unchanged
        self._open_runs: list[str] = []
        self._made: dict[str, str] = {}
        self._experiment_id = ""
        self.run_id = ""

    @property
    def registration(self) -> str | None:
        """Return sentences on the version that it registered, or None if it registered none."""
        return self._made.get("version")

    def begin(self, attempt: Attempt, series: str | None = None) -> Attempts:
        """Record that this plan is being tried, and count the attempts on its table.

        The run is tagged before it trains, so that runs at the same time count each other.
        `series` is the key of the certificates that a next period's follows.
        """
        plan = attempt.plan
        data = attempt.data
        kind = "sweep" if plan.sweep else "certificate"
        tags = {
            KIND: kind,
            TABLE: data.source_sha256,
            ATTEMPT: attempt.key,
            RISK: repr(plan.risk),
            **source_tags(plan),
        }
        if attempt.variant:
            tags[VARIANT] = attempt.variant
        if series and plan.is_of_next_period:
            tags[SERIES] = series
        same_table = f"tags.`{TABLE}` = '{data.source_sha256}'"
        name = f"{Path(data.name).name.split('.')[0]} {plan.subject} {kind}"
        with explained("Cannot start a run in MLflow"):
            self._experiment_id = self._store.experiment_id(self._experiment)
            if self._skip_unchanged:
                _require_change(self._store.runs(self._experiment, same_table), attempt)
            self.run_id = self._once("run", lambda: self._create_run(name, tags))
            tried = self._store.runs(self._experiment, same_table, deleted_too=True)
        return _count_attempts(tried)

    def finish(self, bundle: Bundle, source: Source | None = None) -> None:
        """Log the bundle and its model, and register that on a pass. A second call resumes.

        `source` is where the table was read from, which no bundle records.
        """
        certificate = bundle.certificate
        store = self._store
        run_id = self.run_id
        note = as_note(*in_brief(certificate), attempts_note(certificate))
        tags = {BUNDLE: bundle.sha256, NOTE: note, **verdict_tags(certificate)}
        tags |= timeline_tags(certificate)
        cure = (
            f"The bundle is kept. Log it later with: gibbscert log {shlex.quote(str(bundle.path))}"
        )
        with explained("Cannot log the run to MLflow", cure):
            store.log_values(run_id, *values_of(bundle), tags, series_of(bundle))
            store.client.log_inputs(run_id, [dataset_of(certificate, source)])
            store.client.log_artifacts(run_id, str(bundle.path), "bundle")
            store.client.log_artifact(run_id, str(bundle.path / REPORT))
            if not certificate.plan.is_of_predictions:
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
        """Yield this tracker, and mark its open runs as failed or killed if the block raises."""
        try:
            yield self
        except BaseException as error:
            with suppress(GibbscertError), explained("Cannot end the run"):
                for run_id in reversed(self._open_runs):
                    self._end(run_id, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise

    def _once(self, name: str, create: Callable[[], str]) -> str:
        """Return the result of `create`, which is not called again on a retry."""
        if name not in self._made:
            self._made[name] = create()
        return self._made[name]

    def _create_run(self, name: str, tags: dict[str, str]) -> str:
        run = self._store.client.create_run(
            self._experiment_id, tags=self._tags | tags, run_name=name
        )
        self._open_runs.append(run.info.run_id)
        return run.info.run_id

    def _end(self, run_id: str, status: str) -> None:
        self._store.client.set_terminated(run_id, status)
        self._open_runs = [other for other in self._open_runs if other != run_id]

    def _log_points(self, sweep: Sweep) -> None:
        tags = {KIND: "sweep point", PARENT: self.run_id}
        for point in sweep.runs:
            name = counted(point.splits, "split")
            if curve := curve_name(sweep, point):
                name += f", {curve}"
            if point.chosen:
                name += " (chosen)"
            child = self._once(repr(point), partial(self._create_run, name, tags))
            self._store.log_values(child, point_params(point), point_metrics(point))
            self._end(child, "FINISHED")


def log_bundle(
    store: Store, bundle: Bundle, experiment: str, register_as: str | None
) -> tuple[str, str | None]:
    """Log a bundle unless MLflow has it already, and register it if that is asked and it passes.

    Returns the run's id, and sentences on the registration if there was one.
    """
    bundle.require_intact()
    if register_as:
        bundle.require_model()
    certificate = bundle.certificate
    if run := run_of(store, bundle, experiment):
        run_id = run.info.run_id
        if register_as and certificate.verdict == "passed":
            with explained("Cannot register the model in MLflow"):
                return run_id, register(store, run_id, bundle, register_as)
        return run_id, None
    seen = bundle.evidence.disagreement
    attempt = Attempt(
        certificate.plan, certificate.data, certificate.learners, seen and seen.sha256
    )
    with RunTracker(store, experiment, {}, register_as).ending_runs() as tracker:
        tracker.begin(attempt)
        tracker.finish(bundle)
    return tracker.run_id, tracker.registration


def end_runs_of(store: Store, experiment: str, owner: str) -> None:
    """Mark as killed the runs that the command with this OWNER tag has left running."""
    where = f"tags.`{OWNER}` = '{owner}' AND attributes.status = 'RUNNING'"
    with explained("Cannot tidy MLflow's runs"):
        for run in store.runs(experiment, where):
            store.client.set_terminated(run.info.run_id, "KILLED")


def _count_attempts(tried: list[Run]) -> Attempts:
    """Count the different plans among these runs, and the confidence that all of them hold."""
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


def _require_change(runs: list[Run], attempt: Attempt) -> None:
    """Raise Unchanged if one of these runs finished the same attempt, with the same gate."""
    gate = as_params(attempt.plan.model_dump(mode="json", include=set(GATE_KEYS)))
    ship = attempt.plan.sweep and attempt.plan.sweep.ship
    for run in reversed(runs):
        tags = run.data.tags
        same = tags[ATTEMPT] == attempt.key and tags.get(VARIANT) in (None, attempt.variant)
        same_gate = all(run.data.params.get(key) == gate.get(key) for key in GATE_KEYS)
        # Another point of a sweep is no new attempt, but it is another model.
        same_point = json.loads(run.data.params.get("sweep", "{}")).get("ship") == ship
        if same and same_gate and same_point and run.info.status == "FINISHED":
            raise Unchanged(run)
