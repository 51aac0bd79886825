"""Register models in MLflow, move their aliases, and tag them as refuted.

Each function that changes the registry returns what it did, in sentences for the user.
"""

from collections.abc import Callable

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ...configs.plan_values import registry_name
from ...configs.record import digest
from ..bundle.folder import Bundle
from ..certificate.wording import in_brief
from .failures import explained, is_absence, unless_it_exists
from .history import any_refutation, versions_of
from .logged_model import claim_tags
from .run_fields import MAX_TAG_CHARACTERS, MODEL_ID, REFUTED, as_note
from .store import Store


def register(
    store: Store, run_id: str, bundle: Bundle, target: str, check: Callable[[], None] = lambda: None
) -> str:
    """Give the alias to the run's version, which is made unless an earlier try has made it.

    MLflow sets an alias whoever has it. So a workspace's commands take turns here, and `check` is
    called in this one's turn, to raise if the alias must stay.
    """
    name = registry_name(target)[0]
    with store.workspace.lock(f"registry-{digest(name)[:16]}"):
        check()
        for earlier in reversed(versions_of(store, bundle.sha256)):
            if (earlier.name, earlier.run_id) == (name, run_id):
                return _move_alias(store, target, earlier)
        version = _create_version(store, store.client.get_run(run_id), bundle, name)
        check()  # again, for other workspaces, which do not share the lock
        moved = _move_alias(store, target, version)
    return f"Registered version {version.version} of {name}. {moved}"


def _create_version(store: Store, run: Run, bundle: Bundle, name: str) -> ModelVersion:
    client = store.client
    model_id = run.data.tags[MODEL_ID]
    with unless_it_exists():
        client.create_registered_model(name)
    refuted = any_refutation(store, bundle, client.get_experiment(run.info.experiment_id).name)
    return client.create_model_version(
        name,
        client.get_logged_model(model_id).artifact_location,
        run.info.run_id,
        tags=claim_tags(bundle) | ({REFUTED: refuted[:MAX_TAG_CHARACTERS]} if refuted else {}),
        description=as_note(*in_brief(bundle.certificate)),
        model_id=model_id,
    )


def _move_alias(store: Store, target: str, version: ModelVersion) -> str:
    name, alias = registry_name(target)
    before = holder_of(store, target)
    if before and int(before.version) == int(version.version):
        return f"Version {version.version} has {target} already."
    store.client.set_registered_model_alias(name, alias, version.version)
    source = f" from version {before.version}" if before else ", which no version had"
    return f"Version {version.version} takes the alias @{alias}{source}."


def holder_of(store: Store, target: str) -> ModelVersion | None:
    """Return the version that has the alias NAME@ALIAS, or None if none has."""
    name, alias = registry_name(target)
    with explained("Cannot read MLflow's registry"):
        try:
            return store.client.get_model_version_by_alias(name, alias)
        except MlflowException as error:
            if not is_absence(error):
                raise
            return None


def alias_news(store: Store, target: str, *, moved: bool) -> str:
    """Return a sentence on which version has the alias, now that it has moved or has not."""
    holder, alias = holder_of(store, target), "@".join(registry_name(target))
    version = f"version {holder.version}" if holder else "no version"
    if moved:
        return f"{alias} is now {version}."
    return f"{alias} stays with {version}, since the new model was not shown to be better."


def mark_refuted(store: Store, bundle_sha256: str, run: Run | None, reason: str) -> list[str]:
    """Tag the bundle's run and its versions as refuted, and return a sentence for each version.

    No alias moves, since a server may rely on it.
    """
    client = store.client
    reason = reason[:MAX_TAG_CHARACTERS]
    said = []
    with explained("Cannot tag the model in MLflow"):
        for version in versions_of(store, bundle_sha256):
            client.set_model_version_tag(version.name, version.version, REFUTED, reason)
            aliases = client.get_model_version(version.name, version.version).aliases
            kept = f" It still has @{', @'.join(aliases)}: replace it." if aliases else ""
            said.append(f"Version {version.version} of {version.name} is tagged {REFUTED}.{kept}")
        if run and run.info.lifecycle_stage == "active":  # a deleted run takes no tag
            client.set_tag(run.info.run_id, REFUTED, reason)
    return said
