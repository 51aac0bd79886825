"""Versions and aliases in MLflow's registry. Each change is returned as a sentence."""

from mlflow.entities.model_registry import ModelVersion

from ...configs.plan_values import registry_name
from ..bundle.folder import Bundle
from ..certificate.wording import in_brief
from .failures import explained, unless_it_exists
from .models import claim_tags
from .store import Store
from .summary import BUNDLE, REFUTED, as_markdown


def register(store: Store, run_id: str, model_id: str, bundle: Bundle, target: str) -> str:
    """Make a new version, and move the alias to it."""
    client, name = store.client, registry_name(target)[0]
    with unless_it_exists():
        client.create_registered_model(name)
    refuted = client.get_run(run_id).data.tags.get(REFUTED)
    version = client.create_model_version(
        name,
        client.get_logged_model(model_id).artifact_location,
        run_id,
        tags=claim_tags(bundle) | ({REFUTED: refuted} if refuted else {}),
        description=as_markdown("\n\n".join(in_brief(bundle.certificate)))[:5000],
        model_id=model_id,
    )
    return f"Registered version {version.version} of {name}. {move_alias(store, target, version)}"


def move_alias(store: Store, target: str, version: ModelVersion) -> str:
    """To a version that exists."""
    (name, alias), before = registry_name(target), holder_of(store, target)
    store.client.set_registered_model_alias(name, alias, version.version)
    source = f"from version {before.version}" if before else "which no version had"
    return f"Version {version.version} takes the alias @{alias}{',' * (not before)} {source}."


def holder_of(store: Store, target: str) -> ModelVersion | None:
    """The version that has the alias, if any has."""
    name, alias = registry_name(target)
    with explained("Cannot read MLflow's registry"):
        models = store.client.search_registered_models(f"name = '{name}'")
        number = models[0].aliases.get(alias) if models else None
        return None if number is None else store.client.get_model_version(name, number)


def versions_of(store: Store, bundle_sha256: str) -> list[ModelVersion]:
    """Under any name, the newest last."""
    with explained("Cannot read MLflow's registry"):
        found = store.client.search_model_versions(f"tags.`{BUNDLE}` = '{bundle_sha256}'")
    return sorted(found, key=lambda version: version.creation_timestamp)


def mark_refuted(store: Store, bundle_sha256: str, run_id: str | None, reason: str) -> list[str]:
    """Tag the bundle's run and its versions. No alias moves, since a server may rely on it."""
    client, said = store.client, []
    with explained("Cannot tag the model in MLflow"):
        if run_id:
            client.set_tag(run_id, REFUTED, reason[:5000])
        for one in versions_of(store, bundle_sha256):
            client.set_model_version_tag(one.name, one.version, REFUTED, reason[:5000])
            aliases = client.get_model_version(one.name, one.version).aliases
            kept = f" It still has @{', @'.join(aliases)}: replace it." * bool(aliases)
            said.append(f"Version {one.version} of {one.name} is tagged {REFUTED}.{kept}")
    return said
