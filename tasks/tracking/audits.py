"""Audit the runs and models that MLflow holds, and log each audit as a run of its own."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from ...configs.errors import InputError, StoreFailed
from ...configs.job_plans import AuditPlan
from ..audit.findings import Audit, Finding, differences, first_few, judge
from ..audit.levels import audit_bundle
from ..bundle.folder import MODEL, REPORT, Bundle, file_sha256, hash_files
from ..production.refutations import local_refutation, noting_refutation
from ..workspace import Progress
from .failures import explained, is_absence
from .history import any_refutation, certified_runs, find_run, refutation_of, run_of
from .pyfunc import DATA
from .registry import mark_refuted
from .run_fields import (
    AUDITED,
    BUNDLE,
    KIND,
    MODEL_ID,
    NOTE,
    PARENT,
    VERDICT,
    as_note,
    series_of,
    values_of,
)
from .store import Store


def audits_of(
    store: Store, plan: AuditPlan, progress: Progress
) -> Iterator[tuple[Audit, Run | None]]:
    """Yield each audit that the plan asks for, with the run that it is about, if there is one.

    Raises InputError if the plan names nothing that exists.
    """
    if plan.audit is None:
        if not (runs := certified_runs(store, plan.experiment)):
            raise InputError(f"The experiment {plan.experiment!r} has no certified run to audit.")
        for run in runs:
            try:
                yield _audit_run(store, run, None, plan, progress), run
            except (InputError, StoreFailed) as refusal:  # one run must not hide the others
                outcome = "failed" if isinstance(refusal, InputError) else "inconclusive"
                findings = judge("bundle", [str(refusal)], "", outcome)
                yield Audit.of(run.info.run_id, None, None, findings), run
    elif Path(plan.audit).exists():
        bundle = Bundle.open(plan.audit)
        refuted = any_refutation(store, bundle, plan.experiment)
        audit = noting_refutation(audit_bundle(bundle, plan.audit, plan, progress), refuted)
        yield audit, run_of(store, bundle, plan.experiment)
    else:
        run, source = find_run(store, plan.audit, plan.experiment)
        yield _audit_run(store, run, source, plan, progress), run


def log_audit(
    store: Store, audit: Audit, audited: Run | None, experiment: str, tags: Mapping[str, str]
) -> list[str]:
    """Log the audit as a run of its own, under the audited run if there is one.

    If fresh rows refuted the model, it is tagged, and the sentences that say so are returned.
    """
    client = store.client
    lines = [f"{found.outcome}, {found.name}: {found.message}" for found in audit.findings]
    note = as_note("\n\n".join([audit.reservations, *lines]).strip())
    run_tags = {**tags, KIND: "audit", VERDICT: audit.verdict, NOTE: note}
    if audited:
        run_tags |= {AUDITED: audited.info.run_id, PARENT: audited.info.run_id}
    name = audited.info.run_name if audited else Path(audit.audited).name
    passed = audit.verdict == "passed"
    metrics = {"audit_passed": float(passed), "audit_objections": len(audit.objections)}
    with explained("Cannot log the audit to MLflow"):
        home = audited.info.experiment_id if audited else store.experiment_id(experiment)
        run = client.create_run(home, tags=run_tags, run_name=f"audit of {name}: {audit.verdict}")
        store.log_values(run.info.run_id, {"bundle_sha256": str(audit.bundle_sha256)}, metrics)
        client.log_text(run.info.run_id, audit.model_dump_json(indent=1), "audit.json")
        client.set_terminated(run.info.run_id, "FINISHED" if passed else "FAILED")
    for found in audit.findings:
        if found.name == "fresh" and found.outcome == "failed":
            return mark_refuted(store, str(audit.bundle_sha256), audited, found.message)
    return []


def _audit_run(
    store: Store, run: Run, source: str | None, plan: AuditPlan, progress: Progress
) -> Audit:
    run_id = run.info.run_id
    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        folder = Path(scratch)
        progress("Fetch the bundle")
        _fetch(store, run, source, folder)
        if not (folder / "run" / "bundle").is_dir():
            raise InputError(f"The run {run_id} has no bundle. For a sweep, audit the parent run.")
        bundle = Bundle.open(folder / "run" / "bundle")
        refuted = local_refutation(bundle) or refutation_of(store, bundle.sha256, run)
        audit = audit_bundle(bundle, run_id, plan, progress, _compare(store, run, bundle, folder))
        return noting_refutation(audit, refuted)


def _fetch(store: Store, run: Run, source: str | None, folder: Path) -> None:
    """Download the run's artifacts and its model into `folder`. Either may be missing."""
    with explained("Cannot fetch the run's artifacts"):
        if source is None and MODEL_ID in run.data.tags:
            source = store.client.get_logged_model(run.data.tags[MODEL_ID]).artifact_location
        for name, address in (("run", run.info.artifact_uri), (MODEL, source)):
            try:
                store.download(address, folder / f"fetched-{name}").rename(folder / name)
            except MlflowException as error:
                if address and not is_absence(error):
                    raise


def _compare(store: Store, run: Run, bundle: Bundle, folder: Path) -> list[Finding]:
    try:
        problems = first_few(_edits(store, run, bundle, folder))
    except InputError:
        problems = ["MLflow's values cannot be compared with a bundle that cannot be read."]
    return judge("mlflow", problems, "MLflow's params, metrics and model agree with the bundle.")


def _edits(store: Store, run: Run, bundle: Bundle, folder: Path) -> Iterator[str]:
    """Yield a sentence for each way in which MLflow's record differs from the bundle."""
    certificate = bundle.certificate
    params, metrics = values_of(bundle)
    for kind, logged, expected in (
        ("param", run.data.params, params),
        ("metric", run.data.metrics, metrics),
        ("tag", run.data.tags, {BUNDLE: bundle.sha256}),
    ):
        for key, shown, actual in differences({key: logged.get(key) for key in expected}, expected):
            yield f"MLflow's {kind} {key} is {shown}, but the bundle has {actual}."
    bounds = [] if certificate.is_withheld else [(0, certificate.bound)]
    for key, steps in ({"bound": bounds} | series_of(bundle)).items():
        with explained("Cannot read MLflow's metrics"):
            history = store.client.get_metric_history(run.info.run_id, key)
        logged_steps = sorted((metric.step, metric.value) for metric in history)
        if any(differences(logged_steps, sorted(steps))):
            yield f"The history of MLflow's metric {key} is not the bundle's."
    report = folder / "run" / REPORT
    if report.is_file() and file_sha256(report) != bundle.manifest.files.get(REPORT):
        yield "The report that MLflow shows is not the bundle's."
    # Release 0.1 kept the model beside its code, and not inside it.
    served = hash_files(next((folder / MODEL).glob(f"code/*/{DATA}"), folder / MODEL / DATA))
    files = bundle.manifest.files
    if served != {name: sha for name, sha in files.items() if name.startswith(f"{MODEL}/")}:
        yield "The model that MLflow serves is not the bundle's."
