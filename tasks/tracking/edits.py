"""Find what was edited in MLflow, by holding a run and its version against their bundle."""

from collections.abc import Iterator
from pathlib import Path

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion

from ...configs.errors import InputError
from ..audit.findings import Finding, differences, first_few, judge
from ..bundle.folder import MODEL, REPORT, Bundle, file_sha256, hash_files
from .failures import explained
from .logged_model import claim_tags
from .pyfunc import DATA
from .run_fields import BUNDLE, VERDICT, series_of, values_of
from .store import Store


def check_record(
    store: Store, run: Run, version: ModelVersion | None, bundle: Bundle, folder: Path
) -> list[Finding]:
    """Check that MLflow shows what the bundle says. `folder` has the run's files and its model."""
    try:
        problems = first_few(
            [*_version_edits(version, bundle), *_run_edits(store, run, bundle, folder)]
        )
    except InputError:
        problems = ["MLflow's values cannot be compared with a bundle that cannot be read."]
    return judge("mlflow", problems, "MLflow's params, metrics and model agree with the bundle.")


def _version_edits(version: ModelVersion | None, bundle: Bundle) -> Iterator[str]:
    if version is None:
        return
    if bundle.certificate.plan.is_of_predictions:
        yield "The run certified a table of answers, so nothing ties this version's model to it."
    # Sentences are not compared, since their words differ between releases. The verdict was one.
    keys = [BUNDLE, "subject", "bound", "confidence"]
    keys += [VERDICT] if bundle.format.has_verdict else []
    expected = claim_tags(bundle)
    for key in keys:
        if (shown := version.tags.get(key, expected[key])) != expected[key]:
            yield f"The version's tag {key} is {shown}, but the bundle has {expected[key]}."


def _run_edits(store: Store, run: Run, bundle: Bundle, folder: Path) -> Iterator[str]:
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
