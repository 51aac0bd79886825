"""A model that was fitted elsewhere, and how it is loaded from its file."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...configs.errors import InputError
from ..models.packing import Packed
from ..training.learners import current_configuration


@dataclass(frozen=True)
class FittedModel:
    """A user's fitted classifier."""

    estimator: Any
    fingerprint: str
    """Tells it from other models, so that each counts as an attempt of its own."""
    configuration: dict[str, Any]
    """scikit-learn's, under which it is asked."""

    @classmethod
    def of(cls, estimator: Any, fingerprint: str) -> "FittedModel":
        """Return the estimator with today's configuration.

        Raises InputError unless it classifies.
        """
        from sklearn.base import is_regressor

        is_tagged = hasattr(estimator, "__sklearn_tags__")
        if not hasattr(estimator, "predict") or (is_tagged and is_regressor(estimator)):
            raise InputError(
                f"The model is a {type(estimator).__name__}, and no classifier with `predict`."
            )
        return cls(estimator, fingerprint, current_configuration())


def load_model_file(path: Path, *, allow_pickle: bool) -> FittedModel:
    """Return the model in a skops file, or with `allow_pickle` in a pickle or a joblib file."""
    if not path.is_file():
        raise InputError(
            f"The model {path} is no file. Give one saved with skops, joblib or pickle, or "
            "models:/NAME@ALIAS. To test a bundle on new rows, use `gibbscert audit --fresh`."
        )
    content = path.read_bytes()
    is_skops = content.startswith(b"PK")
    if not is_skops and not allow_pickle:
        raise InputError(
            f"{path} is no skops file. If it is a pickle, loading it runs its code: if you trust "
            "it, pass --allow-pickle."
        )
    try:
        model = _load(path, is_skops, allow_pickle)
    except InputError as error:
        raise InputError(f"{error} If you trust {path}, pass --allow-pickle.") from None
    except Exception as error:  # loading runs the model's own code, which can raise anything
        raise InputError(
            f"Cannot load the model {path} ({type(error).__name__}: {error}). Install the "
            "libraries that it was saved with, or save it again."
        ) from None
    return FittedModel.of(model, hashlib.sha256(content).hexdigest())


def _load(path: Path, is_skops: bool, trusted: bool) -> Any:
    import joblib
    import skops.io

    if not is_skops:
        return joblib.load(path)
    if trusted:
        return skops.io.load(path, trusted=skops.io.get_untrusted_types(file=path))
    return Packed("skops", path).load()
