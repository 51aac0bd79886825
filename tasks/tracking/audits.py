"""Audit the runs and the registered versions that MLflow holds."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ...configs.errors import InputError, StoreFailed
from ...configs.job_plans import AuditPlan
from ...configs.source import Query, Source, is_address, source_of
from ..audit.findings import Outcome, judge
from ..audit.levels import audit_bundle
from ..audit.result import REFUTED as WAS_REFUTED
from ..audit.result import Audit
from ..bundle.folder import MODEL, Bundle
from ..certificate.wording import refuted_text
from ..production.refutations import local_refutation
from ..workspace import Progress, silent
from .edits import check_record
from .failures import explained, is_absence
from .history import (
    aliases_in,
    any_refutation,
    certified_runs,
    find_run,
    refuted_in_registry,
    run_behind,
    run_of,
)
from .run_fields import BUNDLE, MODEL_ID, REFUTED, settled_in
from .store import Store


def audits_of(
    store: Store, plan: AuditPlan, progress: Progress
) -> Iterator[tuple[Audit, Run | None]]:
    """Yield each audit that the plan asks for, with the run that it is about, if there is one.

    Raises InputError if the plan names nothing that exists.
    """
    if plan.audit and not plan.registry and Path(plan.audit).exists():
        bundle = Bundle.open(plan.audit)
        run = run_of(store, bundle, plan.experiment)
        refuted = any_refutation(store, bundle, plan.experiment) or _broken_period(run)
        yield audit_bundle(bundle, plan.audit, plan, progress, refutation=refuted), run
        return
    auditor = _Auditor(store, plan, refuted_in_registry(store))
    if not (plan.all or plan.registry):
        run, version = find_run(store, str(plan.audit), plan.experiment)
        yield _titled(auditor.audit(run, version, progress), run, version), run
        return
    subjects = _aliased_versions(store, plan) if plan.registry else _all_runs(store, plan)
    for done, (run, version) in enumerate(subjects):
        progress("Audit each", done, len(subjects))
        yield _titled(auditor.audit_among_many(run, version), run, version), run


def _all_runs(store: Store, plan: AuditPlan) -> list[tuple[Run, None]]:
    if not (runs := certified_runs(store, plan.experiment)):
        raise InputError(f"The experiment {plan.experiment!r} has no certified run to audit.")
    return [(run, None) for run in runs]


def _aliased_versions(store: Store, plan: AuditPlan) -> list[tuple[Run | None, ModelVersion]]:
    with explained("Cannot read MLflow's registry"):
        versions = [
            store.client.get_model_version(name, str(number))
            for name, number in aliases_in(store)
            if fnmatchcase(name, plan.audit or "*")
        ]
        found = [(run_behind(store, own) if own.run_id else None, own) for own in versions]
    if not found:
        among = f" among the models named {plan.audit!r}" if plan.audit else ""
        raise InputError(
            f"No version in the registry has an alias{among}. `certify --register NAME@ALIAS` "
            "gives one, and MLFLOW_TRACKING_URI or GIBBSCERT_HOME says which registry is meant."
        )
    return found


@dataclass(frozen=True)
class _Auditor:
    store: Store
    plan: AuditPlan
    refuted: dict[str, str]
    """Read once, since a search for each version would take longer the more there are."""

    def audit_among_many(self, run: Run | None, version: ModelVersion | None) -> Audit:
        """Return a verdict whatever is wrong, since one run must not hide the others."""
        tags = (run.data.tags if run else {}) | (version.tags if version else {})
        outcome: Outcome = "failed"
        if BUNDLE not in tags:
            problem, outcome = "It has no certificate: gibbscert did not make it.", "inconclusive"
        elif run is None:
            problem = "Its run, which held its bundle, was removed from MLflow."
        else:
            try:
                return self.audit(run, version, silent)
            except (InputError, StoreFailed) as refusal:
                problem = str(refusal)
                outcome = "failed" if isinstance(refusal, InputError) else "inconclusive"
        findings = judge("bundle", [problem], "", outcome)
        if REFUTED in tags:
            findings += judge(WAS_REFUTED, [refuted_text(tags[REFUTED])], "")
        return Audit.of(run.info.run_id if run else "", None, tags.get(BUNDLE), findings)

    def audit(self, run: Run, version: ModelVersion | None, progress: Progress) -> Audit:
        run_id = run.info.run_id
        with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
            folder = Path(scratch)
            progress("Fetch the bundle")
            self._fetch(run, version, folder)
            if not (folder / "run" / "bundle").is_dir():
                raise InputError(
                    f"The run {run_id} has no bundle. For a sweep, audit the parent run."
                )
            bundle = Bundle.open(folder / "run" / "bundle")
            return audit_bundle(
                bundle,
                run_id,
                self.plan,
                progress,
                refutation=self._refutation(bundle, run),
                of_store=check_record(self.store, run, version, bundle, folder),
                sources=_sources(self.plan, run) if self.plan.registry else (),
            )

    def _refutation(self, bundle: Bundle, run: Run) -> str | None:
        return (
            local_refutation(bundle)
            or self.refuted.get(bundle.sha256)
            or run.data.tags.get(REFUTED)
            or _broken_period(run)
        )

    def _fetch(self, run: Run, version: ModelVersion | None, folder: Path) -> None:
        """Download the run's artifacts and its model into `folder`. Either may be missing."""
        client, model = self.store.client, None
        with explained("Cannot fetch the run's artifacts"):
            if version:
                model = client.get_model_version_download_uri(version.name, version.version)
            elif MODEL_ID in run.data.tags:
                model = client.get_logged_model(run.data.tags[MODEL_ID]).artifact_location
            for name, address in (("run", run.info.artifact_uri), (MODEL, model)):
                try:
                    self.store.download(address, folder / f"fetched-{name}").rename(folder / name)
                except MlflowException as error:
                    if address and not is_absence(error):
                        raise


def _broken_period(run: Run | None) -> str | None:
    """Return how the run's period turned out, if its certificate did not hold there."""
    settled = run and settled_in(run)
    return settled.account if settled and not settled.held else None


def _sources(plan: AuditPlan, run: Run) -> list[Source]:
    """Return where the run's table may be: at the place on record, or at the plan's `data`.

    Anyone can edit the record, so no server that only it names is contacted: the driver would hand
    that server the auditor's PGPASSWORD or the like.
    """
    place = {}
    for used in run.inputs.dataset_inputs if run.inputs else ():
        with suppress(ValueError, TypeError):  # another program may have logged an input too
            place = dict(json.loads(used.dataset.source)) | place
    uri, query = str(place.get("uri", "")), place.get("query")
    sources: list[Source] = []
    if uri.startswith("sqlite:///"):
        sources.append(Query(uri, query))
    elif uri and not is_address(uri):
        sources.append(uri)
    if plan.data is not None:
        sources.append(source_of(plan.data, plan.query or query))
    return sources


def _titled(audit: Audit, run: Run | None, version: ModelVersion | None) -> Audit:
    """Return the audit under the name that people know its run or its version by."""
    if version is None:
        assert run is not None
        return audit.model_copy(update={"title": f"{run.info.run_name} ({run.info.run_id[:8]})"})
    aliases = tuple(sorted(version.aliases))
    title = " @".join([f"{version.name}/{version.version}", *aliases])
    place = {"name": version.name, "version": int(version.version), "aliases": aliases}
    return audit.model_copy(update={"title": title, **place})
