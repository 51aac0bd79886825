"""The certified model in MLflow: logged with its code and its signature."""

import re
import tempfile
from importlib import metadata
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import skops.io
from mlflow.entities import LoggedModelOutput
from mlflow.models import Model, ModelSignature
from mlflow.sklearn import save_model
from mlflow.types.schema import AnyType, ColSpec, ParamSchema, ParamSpec, Schema

from ..bundle.folder import MODEL, Bundle
from ..certificate.wording import headline
from .pyfunc import Predictor
from .shipping import ship
from .store import Store
from .summary import BUNDLE, verdict_tags

_NEEDED = ("mlflow", "numpy", "pandas", "pyarrow", "pydantic", "scikit-learn", "scipy", "skops")
_PLAIN_WORD = re.compile(r"\w[\w.+!-]*", re.ASCII)
_SERVED = "sklearn_model"
"""What MLflow's wrapper calls the object that it loaded, which is thus called to serve."""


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
        "bound": "withheld" if certificate.is_withheld else repr(certificate.bound),
        "confidence": repr(certificate.confidence),
        "claim": headline(certificate),
        BUNDLE: bundle.sha256,
    } | verdict_tags(certificate)


def _save(bundle: Bundle, scratch: Path, model: Model) -> None:
    """With scikit-learn's flavour, the only one that `mlflow.evaluate` asks for scores."""
    # No index has this package under its name, so a requirement could not bring it.
    package, loader = ship(bundle.path / MODEL, bundle.sha256, scratch)
    # Any type, because MLflow refuses whole numbers for a double, and the model types its input.
    columns = [ColSpec(AnyType(), name) for name in bundle.certificate.data.columns.features]
    model.signature = ModelSignature(
        Schema([*columns]),
        Schema([ColSpec("string", "prediction")]),
        ParamSchema([ParamSpec("scores", "boolean", False)]),
    )
    save_model(
        SimpleNamespace(**{_SERVED: None}),
        str(scratch / MODEL),
        code_paths=[str(package)],
        mlflow_model=model,
        pip_requirements=_requirements(bundle),
        pyfunc_predict_fn=_SERVED,
        serialization_format="skops",
        skops_trusted_types=["types.SimpleNamespace", f"{loader}.{Predictor.__name__}"],
        metadata={BUNDLE: bundle.sha256},
    )
    # MLflow loads what it saves, and the shipped code is not to be run here. So the file is
    # replaced by one that names the shipped class, which is what loading it then makes.
    stand_in: Any = type(Predictor.__name__, (), {"__module__": loader})()
    stand_in.folder = MODEL
    skops.io.dump(stand_in, scratch / MODEL / model.flavors["sklearn"]["pickled_model"])


def _requirements(bundle: Bundle) -> list[str]:
    """A learner's libraries at the versions that trained it, which may not be those here."""
    needed = (*_NEEDED, "cloudpickle") if bundle.model_card.pickled else _NEEDED
    versions = {name: metadata.version(name) for name in needed} | bundle.certificate.versions
    return [
        f"{name}=={version}"
        for name, version in versions.items()
        if name not in ("python", "gibbscert") and _PLAIN_WORD.fullmatch(name + version)
    ]
