"""Load the model in a folder that MLflow saved. Without consent, none of its code is run."""

import hashlib
import io
import re
import sys
import zipfile
from contextlib import suppress
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from mlflow.models import Model
from mlflow.pyfunc import load_model

from ...configs.errors import InputError
from ..models.pyfunc_model import PyfuncModel, forget_modules
from ..models.saved_versions import Versions
from ..producers.model_file import SCIKIT_LEARN, FittedModel, load_model_file, loading
from .run_fields import BUNDLE

_FILE_KEYS = {"sklearn": "pickled_model", "lightgbm": "data", "xgboost": "data", "catboost": "data"}
"""The flavours that are one file, which gives scores and records that a pyfunc would hide."""
_NO_PART_OF_IT = {"__pycache__", "registered_model_meta"}
_REQUIREMENT = re.compile(r"^([A-Za-z0-9][\w.-]*)(?:\[.*?\])?(?:==([\w.+!]+))?", re.MULTILINE)


def load_model_folder(folder: Path, name: str, *, allow_pickle: bool) -> FittedModel:
    """Return the model, which no longer needs the folder. Messages call it by `name`.

    Raises InputError if loading it would run its code, unless `allow_pickle` is set.
    """
    with loading(name):
        logged = Model.load(folder.resolve())
    if BUNDLE in (logged.metadata or {}):
        raise InputError(
            f"{name} has a certificate already, since gibbscert made it. Test it on new rows with "
            "`gibbscert audit --fresh`."
        )
    for flavour, key in _FILE_KEYS.items():
        settings = logged.flavors.get(flavour, {})
        if key in settings:
            file = folder / Path(settings[key]).name
            if settings.get("code") and allow_pickle:
                return _with_its_code(file, folder / Path(settings["code"]).name, name)
            return load_model_file(file, allow_pickle=allow_pickle, name=name)
    if "python_function" not in logged.flavors:
        raise InputError(
            f"{name} has no pyfunc flavour, so MLflow cannot ask it. Put its answers in a column "
            "of the table, and pass --predictions COL."
        )
    if not allow_pickle:
        raise InputError(
            f"{name} is an MLflow pyfunc model, and loading it runs its code. If you trust it, "
            "pass --allow-pickle."
        )
    return _pyfunc(folder, name)


def _with_its_code(file: Path, code: Path, name: str) -> FittedModel:
    """Load a file with the modules that were logged beside it. A bundle then pickles those too."""
    forget_modules(code)
    sys.path.insert(0, entry := str(code.resolve()))
    try:
        model = load_model_file(file, allow_pickle=True, name=name)
    finally:
        sys.path.remove(entry)
    return replace(model, fingerprint=_zipped(file.parent)[1])


def _pyfunc(folder: Path, name: str) -> FittedModel:
    pins = _installed_requirements(folder)
    with loading(name) as others:
        archive, fingerprint = _zipped(folder)
        # It is loaded from the copy, so that what is certified is what the bundle has.
        estimator = PyfuncModel(archive, load_model, tuple(sorted({"mlflow", *pins})))
        _ = estimator.loaded
    if others:
        pins[SCIKIT_LEARN] = min(others)
    versions = {own: Versions(pin, metadata.version(own)) for own, pin in pins.items() if pin}
    return replace(FittedModel.of(estimator, fingerprint), versions=versions)


def _zipped(folder: Path) -> tuple[bytes, str]:
    """Return the folder as an archive, and the SHA-256 of its files' names and contents."""
    buffer, digest = io.BytesIO(), hashlib.sha256()
    with zipfile.ZipFile(buffer, "w") as archive:
        for file in sorted(filter(Path.is_file, folder.rglob("*"))):
            if _NO_PART_OF_IT.isdisjoint((inner := file.relative_to(folder)).parts):
                content = file.read_bytes()
                entry = zipfile.ZipInfo(inner.as_posix())
                archive.writestr(entry, content, zipfile.ZIP_DEFLATED, compresslevel=1)
                digest.update(f"{entry.filename}\0".encode() + hashlib.sha256(content).digest())
    return buffer.getvalue(), digest.hexdigest()


def _installed_requirements(folder: Path) -> dict[str, str]:
    """Return the version that the model pins, or the empty text, for each that is installed."""
    file, pins = folder / "requirements.txt", {}
    for name, pin in _REQUIREMENT.findall(file.read_text("utf-8") if file.is_file() else ""):
        with suppress(metadata.PackageNotFoundError):
            metadata.version(name)
            pins[name.lower()] = pin
    return pins
