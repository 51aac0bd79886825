"""The certified model in MLflow: logged with its code and its signature."""

import tempfile
from importlib import metadata
from pathlib import Path

import mlflow.pyfunc
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.types.schema import AnyType, ColSpec, Schema

from ..bundle.folder import MODEL, Bundle
from ..certificate.wording import headline
from .shipping import ship_code
from .store import Store
from .summary import BUNDLE, warning_tags

_NEEDED = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "scikit-learn", "scipy", "skops")


def log_model(store: Store, experiment_id: str, run_id: str, bundle: Bundle) -> str:
    """Returns the logged model's id."""
    client = store.client
    logged = client.create_logged_model(experiment_id, MODEL, run_id, claim_tags(bundle))
    status = "FAILED"
    try:
        with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
            _save(bundle, Path(scratch), Model(run_id=run_id, model_id=logged.model_id))
            client.log_model_artifacts(logged.model_id, str(Path(scratch) / MODEL))
        client.log_outputs(run_id, [LoggedModelOutput(logged.model_id, step=0)])
        status = "READY"
    finally:
        client.finalize_logged_model(logged.model_id, status)
    return logged.model_id


def claim_tags(bundle: Bundle) -> dict[str, str]:
    """For the logged model, and for each version of it."""
    certificate = bundle.certificate
    return {
        "subject": certificate.subject,
        "bound": repr(certificate.bound),
        "confidence": repr(certificate.confidence),
        "claim": headline(certificate),
        BUNDLE: bundle.sha256,
    } | warning_tags(certificate)


def _save(bundle: Bundle, scratch: Path, model: Model) -> None:
    # No index has this package under its name, so a requirement could not bring it.
    package, loader = ship_code(scratch)
    # Any type, because MLflow refuses whole numbers for a double, and the model types its input.
    columns = [ColSpec(AnyType(), name) for name in bundle.certificate.data.columns.features]
    model.signature = ModelSignature(Schema([*columns]), Schema([ColSpec("string", "prediction")]))
    needed = (*_NEEDED, "cloudpickle") if bundle.model_card.pickled else _NEEDED
    mlflow.pyfunc.save_model(
        str(scratch / MODEL),
        loader_module=loader,
        data_path=str(bundle.path / MODEL),
        code_paths=[str(package)],
        mlflow_model=model,
        pip_requirements=[f"{name}=={metadata.version(name)}" for name in needed],
    )
