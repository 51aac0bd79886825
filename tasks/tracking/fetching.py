"""Download a model or a bundle from MLflow into a temporary folder."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mlflow.exceptions import MlflowException
from mlflow.models import Model

from ...configs.errors import InputError
from ..addresses import TRACKING
from ..bundle.folder import Bundle
from ..workspace import Workspace
from .failures import explained, is_absence
from .history import any_refutation, find_run, refutation_of
from .run_fields import BUNDLE
from .store import Store


@contextmanager
def fetched_model(address: str) -> Iterator[Path]:
    """Yield the folder of the model at `models:/…` or `runs:/…`. Nothing stored with it is run.

    Raises InputError if there is no such model.
    """
    store = Store.open(Workspace())
    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        with explained(f"Cannot fetch the model {address}"), _as_default(store):
            try:
                folder = store.download(address, scratch)
                Model.load(folder)  # an address may name files that are no model
            except MlflowException as error:
                if not is_absence(error):
                    raise
                raise InputError(
                    f"MLflow has no model {address} ({error.message}). Write models:/NAME@ALIAS or "
                    "models:/NAME/VERSION, and check MLFLOW_TRACKING_URI."
                ) from None
        yield folder


@contextmanager
def fetched_bundle(name: str, experiment: str) -> Iterator[Bundle]:
    """Yield the bundle of a run, or of a registered version's run.

    Raises InputError if the run has no bundle, or if its bundle is not the one that was logged.
    """
    store = Store.open(Workspace())
    run, _ = find_run(store, name, experiment)
    if BUNDLE not in run.data.tags:
        raise InputError(f"The run of {name} has no bundle. `gibbscert runs` lists those that do.")
    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        with explained(f"Cannot fetch the bundle of {name}"):
            folder = store.download(f"{run.info.artifact_uri}/bundle", scratch)
        if (bundle := Bundle.open(folder)).sha256 != run.data.tags[BUNDLE]:
            raise InputError(f"The bundle of {name} was changed in MLflow. Audit that run.")
        yield bundle


def fetched_refutation(name: str, bundle: Bundle, experiment: str) -> str | None:
    """Return why the bundle that was fetched by this name is refuted, if it is."""
    store = Store.open(Workspace())
    run, _ = find_run(store, name, experiment)  # it may be of another experiment
    return any_refutation(store, bundle, experiment) or refutation_of(store, bundle.sha256, run)


@contextmanager
def _as_default(store: Store) -> Iterator[None]:
    """Make this MLflow's default store, which is the only one where it looks `models:/…` up."""
    named = os.environ.pop(TRACKING, None)
    os.environ[TRACKING] = store.address
    try:
        yield
    finally:
        del os.environ[TRACKING]
        if named is not None:
            os.environ[TRACKING] = named
