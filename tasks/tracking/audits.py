"""Audit what MLflow holds, and log each verdict as a run of its own."""

import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path

from mlflow.artifacts import download_artifacts
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from ...configs.errors import InputError, StoreFailed
from ...configs.job_plans import AuditPlan
from ..audit.findings import Audit, Finding, differences, first_few, judge
from ..audit.levels import audit_bundle
from ..bundle.folder import MODEL, REPORT, Bundle, file_sha256, hash_files
from ..production.refutations import local_refutation, noting_refutation
from ..running.progress import Progress
from . import summary
from .failures import explained, is_absence, patiently
from .history import any_refutation, certified_runs, find_run, refutation_of, run_of
from .pyfunc import DATA
from .registry import mark_refuted
from .store import Store
from .summary import AUDITED, BUNDLE, KIND, MODEL_ID, NOTE, VERDICT
from .tracker import log_values


def audits_of(
    store: Store, plan: AuditPlan, progress: Progress
) -> Iterator[tuple[Audit, Run | None]]:
    """Each audit that the plan asks for, with the run that it is about, if there is one."""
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
    """As a run of its own, under the audited one. Says which versions it tagged as refuted."""
    client = store.client
    with explained("Cannot log the audit to MLflow"):
        lines = [
            audit.reservations,
            *(f"{one.outcome}, {one.name}: {one.message}" for one in audit.findings),
        ]
        described = summary.as_markdown("\n\n".join(lines).strip())[:5000]
        own = {KIND: "audit", VERDICT: audit.verdict, NOTE: described}
        name = audited.info.run_name if audited else Path(audit.audited).name
        if audited:
            own |= {AUDITED: audited.info.run_id, "mlflow.parentRunId": audited.info.run_id}
        home = audited.info.experiment_id if audited else store.experiment_id(experiment)
        run = client.create_run(
            home, tags={**tags, **own}, run_name=f"audit of {name}: {audit.verdict}"
        )
        passed = audit.verdict == "passed"
        metrics = {"audit_passed": float(passed), "audit_objections": len(audit.objections)}
        log_values(store, run.info.run_id, {"bundle_sha256": str(audit.bundle_sha256)}, metrics)
        client.log_text(run.info.run_id, audit.model_dump_json(indent=1), "audit.json")
        client.set_terminated(run.info.run_id, "FINISHED" if passed else "FAILED")
    failed = (one for one in audit.findings if (one.name, one.outcome) == ("fresh", "failed"))
    if (against := next(failed, None)) is None:
        return []
    return mark_refuted(store, str(audit.bundle_sha256), audited, against.message)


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
    with explained("Cannot fetch the run's artifacts"):
        if source is None and MODEL_ID in run.data.tags:
            source = store.client.get_logged_model(run.data.tags[MODEL_ID]).artifact_location
        for name, address in (("run", run.info.artifact_uri), (MODEL, source)):
            try:
                fetched = patiently(download_artifacts)(
                    address, dst_path=str(folder / f"fetched-{name}"), tracking_uri=store.address
                )
                Path(fetched).rename(folder / name)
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
    certificate, (params, metrics) = bundle.certificate, summary.values_of(bundle)
    for kind, logged, expected in (
        ("param", run.data.params, params),
        ("metric", run.data.metrics, metrics),
        ("tag", run.data.tags, {BUNDLE: bundle.sha256}),
    ):
        for key, shown, actual in differences({key: logged.get(key) for key in expected}, expected):
            yield f"MLflow's {kind} {key} is {shown}, but the bundle has {actual}."
    bounds = [] if certificate.is_withheld else [(0, certificate.bound)]
    for key, steps in ({"bound": bounds} | summary.series_of(bundle)).items():
        with explained("Cannot read MLflow's metrics"):
            history = store.client.get_metric_history(run.info.run_id, key)
        if any(differences(sorted((one.step, one.value) for one in history), sorted(steps))):
            yield f"The history of MLflow's metric {key} is not the bundle's."
    report = folder / "run" / REPORT
    if report.is_file() and file_sha256(report) != bundle.manifest.files.get(REPORT):
        yield "The report that MLflow shows is not the bundle's."
    # Release 0.1 kept the model beside its code, and not inside it.
    served = hash_files(next((folder / MODEL).glob(f"code/*/{DATA}"), folder / MODEL / DATA))
    if served != {
        name: sha for name, sha in bundle.manifest.files.items() if name.startswith(f"{MODEL}/")
    }:
        yield "The model that MLflow serves is not the bundle's."
