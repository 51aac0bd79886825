"""A model that was fitted elsewhere, and how it is loaded from its file."""

import hashlib
import re
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from ...configs.errors import InputError
from ..models.packing import Packed
from ..models.saved_versions import Versions, other_versions, version_notices
from ..training.estimators import library_of, parts_of
from ..training.learners import current_configuration
from .booster_files import Booster, bare_booster, booster_library, load_booster
from .regressors import IsRegressor, require_no_regressor

SCIKIT_LEARN = "scikit-learn"
_PICKLED_VERSION = re.compile(rb"_sklearn_version.{1,12}?(\d+\.\d+\.\d+)", re.DOTALL)


@dataclass(frozen=True)
class FittedModel:
    """A user's fitted classifier."""

    estimator: Any
    fingerprint: str
    """Tells it from other models, so that each counts as an attempt of its own."""
    configuration: dict[str, Any]
    """scikit-learn's, under which it is asked."""
    versions: Mapping[str, Versions] = field(default_factory=dict)
    """By library, where the model's file tells which version saved it."""
    remarks: tuple[str, ...] = ()
    """What its user should know of how the file was read."""

    @classmethod
    def of(cls, estimator: Any, fingerprint: str) -> "FittedModel":
        """Return the estimator with today's configuration.

        Raises InputError unless it classifies.
        """
        require_no_regressor(estimator)
        if not hasattr(estimator, "predict"):
            raise InputError(
                f"The model is a {type(estimator).__name__}, and no classifier with `predict`. "
                "Save the fitted classifier or pipeline by itself."
            )
        return cls(estimator, fingerprint, current_configuration())

    @property
    def origin(self) -> dict[str, str]:
        """Its fingerprint and any versions, as a certificate records them."""
        origin = {"fingerprint": self.fingerprint}
        if pairs := sorted(self.versions.items()):
            origin["saved_with"] = ", ".join(f"{name} {own.saved}" for name, own in pairs)
            origin["asked_with"] = ", ".join(f"{name} {own.asked}" for name, own in pairs)
        return origin

    @property
    def notices(self) -> list[str]:
        """All that a certificate should say about it."""
        return [*self.remarks, *version_notices(self.versions)]


def load_model_file(path: Path, *, allow_pickle: bool, name: str | None = None) -> FittedModel:
    """Return the model in a skops file or a booster's own, or with `allow_pickle` in a pickle.

    Messages call it by `name`, or else by its path.
    """
    name = name or str(path)
    if not path.is_file():
        raise InputError(
            f"The model {name} is no file. Give a classifier's file, a folder that MLflow saved, "
            "or models:/NAME@ALIAS. To test a bundle on new rows, use `gibbscert audit --fresh`."
        )
    content = path.read_bytes()
    fingerprint = hashlib.sha256(content).hexdigest()
    if library := booster_library(content):
        with loading(name):
            return _of_booster(load_booster(library, content), library, fingerprint)
    is_skops = content.startswith(b"PK")
    _require_loadable(name, content, is_skops or allow_pickle)
    with loading(name, content) as others:
        estimator = _load(path, name, is_skops, allow_pickle)
        if booster := bare_booster(estimator):
            return _of_booster(booster, library_of(estimator), fingerprint)
    model = FittedModel.of(estimator, fingerprint)
    if not others and "sklearn" not in map(library_of, parts_of(estimator)):
        return model
    asked = metadata.version(SCIKIT_LEARN)
    return replace(model, versions={SCIKIT_LEARN: Versions(min(others, default=asked), asked)})


@contextmanager
def loading(name: str, content: bytes = b"") -> Iterator[set[str]]:
    """Explain any failure to load a model in this block, as an InputError.

    It yields a set that ends up with the other versions of scikit-learn that saved the model.
    """
    others: set[str] = set()
    try:
        with other_versions() as others:
            yield others
    except InputError:
        raise
    except Exception as error:  # loading runs the model's own code, which can raise anything
        # It may fail before scikit-learn has looked at the version.
        others |= {found.decode() for found in _PICKLED_VERSION.findall(content)}
        cure = "Install the libraries that it was saved with, or save it again."
        if saved := min(others - {metadata.version(SCIKIT_LEARN)}, default=None):
            cure = f"It was saved with {SCIKIT_LEARN} {saved}. Install that, or fit it again here."
        cause = str(error).partition("Stack trace:")[0].strip()[:500]
        raise InputError(
            f"Cannot load the model {name} ({type(error).__name__}: {cause}). {cure}"
        ) from None


def _require_loadable(name: str, content: bytes, is_allowed: bool) -> None:
    if content[:100].lstrip().startswith((b"{", b"[")):
        raise InputError(
            f"{name} looks like JSON, but is no model that XGBoost saved. Use the booster's "
            "`save_model`, as text for LightGBM and as .cbm for CatBoost. A dump cannot be loaded."
        )
    if not is_allowed:
        raise InputError(
            f"{name} is no skops file, and no booster's own. If it is a pickle, loading it runs "
            "its code: if you trust it, pass --allow-pickle."
        )


def _of_booster(booster: Booster, library: str, fingerprint: str) -> FittedModel:
    model = replace(FittedModel.of(booster.estimator, fingerprint), remarks=booster.notices)
    if booster.version is None:
        return model
    asked = sys.modules[library].__version__
    return replace(model, versions={library: Versions(booster.version, asked)})


def _load(path: Path, name: str, is_skops: bool, trusted: bool) -> Any:
    import joblib
    import skops.io

    if not is_skops:
        return joblib.load(path)
    if trusted:
        return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    try:
        return Packed("skops", path).load_as_it_is()
    except InputError as error:
        if regressor := re.search(r"\b(LGBM|XGB|XGBRF|CatBoost)Regressor\b", str(error)):
            raise IsRegressor.shown_by(f"its {regressor[0]} predicts amounts") from None
        raise InputError(f"{error} If you trust {name}, pass --allow-pickle.") from None
