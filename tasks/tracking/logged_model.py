"""Log a certified model to MLflow, with its signature and the code that it needs to predict.

No package index has gibbscert, so a requirement could not bring that code.
"""

import ast
import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterator
from importlib import metadata
from importlib.util import find_spec, resolve_name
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
from .pyfunc import DATA, Predictor
from .run_fields import BUNDLE, verdict_tags
from .store import Store

_NEEDED = (
    "mlflow",
    "narwhals",
    "numpy",
    "pandas",
    "pyarrow",
    "pydantic",
    "scikit-learn",
    "scipy",
    "skops",
)
_PLAIN_WORD = re.compile(r"\w[\w.+!-]*", re.ASCII)
_LOADER = "tasks.tracking.pyfunc"
_SERVED = "sklearn_model"
"""What MLflow's wrapper calls the object that it loaded, which is thus called to serve."""


def log_model(store: Store, experiment_id: str, run_id: str, bundle: Bundle) -> str:
    """Log the bundle's model as an output of the run, and return the logged model's id."""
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
    """Return the tags that state the claim, for the logged model and for each of its versions."""
    certificate = bundle.certificate
    return {
        "subject": certificate.subject,
        "bound": "withheld" if certificate.is_withheld else repr(certificate.bound),
        "confidence": repr(certificate.confidence),
        "claim": headline(certificate),
        BUNDLE: bundle.sha256,
    } | verdict_tags(certificate)


def _save(bundle: Bundle, scratch: Path, model: Model) -> None:
    """Save it in scikit-learn's flavour, the only one that `mlflow.evaluate` asks for scores."""
    package, loader = _write_package(bundle.path / MODEL, bundle.sha256, scratch)
    # Any type, because MLflow refuses whole numbers for a double, and the model types its input.
    schema, by = bundle.certificate.data.columns, bundle.certificate.rule.by
    of_thresholds = [column.name for column in schema.sliced_by(by)] if by else []
    columns = [
        ColSpec(AnyType(), name) for name in dict.fromkeys([*schema.features, *of_thresholds])
    ]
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
    """Return pinned requirements, with a learner's libraries at the versions that trained it."""
    needed = (*_NEEDED, "cloudpickle") if bundle.model_card.pickled else _NEEDED
    versions = {name: metadata.version(name) for name in needed} | bundle.certificate.versions
    return [
        f"{name}=={version}"
        for name, version in versions.items()
        if name not in ("python", "gibbscert") and _PLAIN_WORD.fullmatch(name + version)
    ]


def _write_package(model: Path, bundle_sha256: str, folder: Path) -> tuple[Path, str]:
    """Write the model, its loader and the modules that this imports, as a package in `folder`.

    Returns the package's path and the loader's module name. The package is named after its content,
    so it shadows no installed gibbscert and no other model.
    """
    sources: dict[str, bytes] = {}
    wanted = {f"gibbscert.{_LOADER}"}
    while new := wanted - sources.keys():
        for module in new:
            spec = find_spec(module)
            assert spec is not None and spec.origin is not None
            sources[module] = Path(spec.origin).read_bytes()
            wanted.update(_imports(ast.parse(sources[module]), module.rpartition(".")[0]))
    content = hashlib.sha256(b"".join(sources[module] for module in sorted(sources)))
    content.update(bundle_sha256.encode())
    package = folder / f"gibbscert_model_{content.hexdigest()[:12]}"
    for module, source in sources.items():
        file = package.joinpath(*module.split(".")[1:]).with_suffix(".py")
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(source)
    for inner in [package, *filter(Path.is_dir, package.rglob("*"))]:
        (inner / "__init__.py").touch()
    shutil.copytree(model, package / DATA / model.name)
    return package, f"{package.name}.{_LOADER}"


def _imports(tree: ast.Module, package: str) -> Iterator[str]:
    """Yield our modules that it imports at its top, which leaves out those only for types."""
    for node in tree.body:
        if isinstance(node, ast.ImportFrom) and node.level:
            yield resolve_name("." * node.level + (node.module or ""), package)
