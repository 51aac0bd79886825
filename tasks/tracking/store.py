"""MLflow's store: the one that the environment names, or the workspace's own."""

from dataclasses import dataclass
from typing import cast

from mlflow import MlflowClient
from mlflow.entities import Run, ViewType

from ...configs.errors import InputError
from ..running.workspace import Workspace
from .address import named_store, require_reachable
from .failures import Patient, explained, unless_it_exists
from .own_store import artifact_root, own_store


@dataclass(frozen=True)
class Store:
    client: MlflowClient
    address: str
    workspace: Workspace

    @classmethod
    def open(cls, workspace: Workspace) -> "Store":
        require_reachable()
        with explained("Cannot open MLflow's store"):
            address = named_store() or own_store(workspace)
            # With no address of ours for the registry, MLflow follows MLFLOW_REGISTRY_URI.
            return cls(cast(MlflowClient, Patient(MlflowClient(address))), address, workspace)

    def experiment_id(self, name: str) -> str:
        """The experiment is made if it is new."""
        if self.client.get_experiment_by_name(name) is None:
            served = self.address.startswith(("http", "databricks"))
            artifacts = None if served else artifact_root(self.workspace)
            with unless_it_exists():
                return self.client.create_experiment(name, artifacts)
        experiment = self.client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != "active":
            raise InputError(
                f"The MLflow experiment {name!r} was deleted. "
                "Restore it, or name another with --experiment."
            )
        return experiment.experiment_id

    def runs(self, experiment: str, where: str, *, deleted_too: bool = False) -> list[Run]:
        """Oldest first."""
        found = self.client.get_experiment_by_name(experiment)
        view = ViewType.ALL if deleted_too else ViewType.ACTIVE_ONLY
        runs, token = [], None
        while found is not None:
            page = self.client.search_runs([found.experiment_id], where, view, page_token=token)
            runs += page
            if not (token := page.token):
                break
        return sorted(runs, key=lambda run: run.info.start_time)
