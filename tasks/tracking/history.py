"""Look up earlier runs and registered versions in MLflow, and whether they were refuted."""

import re
from datetime import UTC, datetime

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ...bounds.rounding import bound_percent
from ...configs.errors import InputError
from ...configs.plan_values import registry_name
from ...configs.record import Record
from ..bundle.folder import Bundle
from ..certificate.wording import refuted_text
from ..production.refutations import local_refutation
from .failures import explained, is_absence
from .run_fields import BUNDLE, REFUTED, WARNINGS, settled_in
from .store import Store, all_pages


class PastRun(Record, frozen=True):
    """A certified run, as `gibbscert runs` and a schedule's history list it."""

    run_id: str
    started: datetime
    params: dict[str, str]
    metrics: dict[str, float]
    warnings: tuple[str, ...]

    @classmethod
    def of(cls, run: Run) -> "PastRun":
        """Return the summary of an MLflow run. A refutation counts as its first warning."""
        warnings = run.data.tags.get(WARNINGS, "").replace(",", " ").split()
        if REFUTED in run.data.tags:
            warnings.insert(0, "refuted")
        elif (settled := settled_in(run)) and not settled.held:
            warnings.insert(0, "did not hold")
        return cls(
            run_id=run.info.run_id,
            started=datetime.fromtimestamp(run.info.start_time / 1000, UTC),
            params=run.data.params,
            metrics={key: value for key, value in run.data.metrics.items() if "/" not in key},
            warnings=tuple(warnings),
        )

    @property
    def bound_text(self) -> str:
        """Return the bound on the error as a percentage, or "withheld" if the run has none."""
        return bound_percent(self.metrics["bound"]) if "bound" in self.metrics else "withheld"


def refutation_of(store: Store, bundle_sha256: str, run: Run | None) -> str | None:
    """Return why MLflow has this bundle as refuted. A version's tag outlives the run's."""
    tagged = [version.tags for version in versions_of(store, bundle_sha256)]
    if run is not None:
        tagged.append(run.data.tags)
    return next((tags[REFUTED] for tags in tagged if REFUTED in tags), None)


def any_refutation(store: Store, bundle: Bundle, experiment: str) -> str | None:
    """Return why the bundle is refuted, if the workspace, a version or any run says that it is."""
    where = f"tags.`{BUNDLE}` = '{bundle.sha256}' AND tags.`{REFUTED}` != ''"
    with explained("Cannot read MLflow's runs"):
        tagged = store.runs(experiment, where, deleted_too=True)
    run = tagged[0] if tagged else run_of(store, bundle, experiment)
    return local_refutation(bundle) or refutation_of(store, bundle.sha256, run)


def versions_of(store: Store, bundle_sha256: str) -> list[ModelVersion]:
    """Return the bundle's versions in the registry, under any name, oldest first."""
    with explained("Cannot read MLflow's registry"):
        found = store.client.search_model_versions(f"tags.`{BUNDLE}` = '{bundle_sha256}'")
    return sorted(found, key=lambda version: version.creation_timestamp)


def aliases_in(store: Store) -> dict[tuple[str, int], tuple[str, ...]]:
    """Return the aliases of each version that has any, by its name and number, in that order."""
    aliases: dict[tuple[str, int], tuple[str, ...]] = {}
    with explained("Cannot read MLflow's registry"):
        for model in all_pages(store.client.search_registered_models):
            for alias, number in sorted(model.aliases.items()):
                place = (model.name, int(number))
                aliases[place] = (*aliases.get(place, ()), alias)
    return dict(sorted(aliases.items()))


def refuted_in_registry(store: Store) -> dict[str, str]:
    """Return why each bundle that has a refuted version was refuted, by its SHA-256."""
    with explained("Cannot read MLflow's registry"):
        versions = all_pages(store.client.search_model_versions, f"tags.`{REFUTED}` != ''")
    return {own.tags[BUNDLE]: own.tags[REFUTED] for own in versions if BUNDLE in own.tags}


def certified_runs(store: Store, experiment: str | None) -> list[Run]:
    """Return the experiment's finished runs that have a bundle, oldest first."""
    with explained("Cannot read MLflow's runs"):
        return store.runs(experiment, f"tags.`{BUNDLE}` != '' AND attributes.status = 'FINISHED'")


def run_of(store: Store, bundle: Bundle, experiment: str) -> Run | None:
    """Return the run that logged this bundle in this experiment, or else a version's run."""
    where = f"tags.`{BUNDLE}` = '{bundle.sha256}'"
    with explained("Cannot read MLflow's runs"):
        if runs := store.runs(experiment, f"{where} AND attributes.status = 'FINISHED'"):
            return runs[-1]
        for version in reversed(versions_of(store, bundle.sha256)):
            if run := run_behind(store, version):
                return run
    return None


def run_behind(store: Store, version: ModelVersion) -> Run | None:
    """Return the version's run, or None if `mlflow gc` has removed it and left the version."""
    try:
        return store.client.get_run(str(version.run_id))
    except MlflowException as error:
        if not is_absence(error):
            raise
        return None


def find_run(store: Store, name: str, experiment: str | None) -> tuple[Run, ModelVersion | None]:
    """Return the run that a user names, and the registered version if the name is that of one.

    The name is a run's id, the start of one, a logged model's id, NAME, NAME@ALIAS, NAME/VERSION or
    NAME/latest. Raises InputError if there is no such run.
    """
    client = store.client
    name = name.removeprefix("models:/")
    if re.fullmatch("[0-9a-f]{6,31}", name):
        for scope in dict.fromkeys([experiment, None]):  # `runs` lists those of all experiments
            runs = certified_runs(store, scope)
            if len(matches := [run for run in runs if run.info.run_id.startswith(name)]) == 1:
                return matches[0], None
    with explained("Cannot read MLflow's runs"):
        try:
            if re.fullmatch("[0-9a-f]{32}", name):
                return client.get_run(name), None
            if re.fullmatch("m-[0-9a-f]{32}", name):
                return client.get_run(str(client.get_logged_model(name).source_run_id)), None
            version = _version_named(store, name)
        except (MlflowException, InputError) as error:
            if isinstance(error, MlflowException) and not is_absence(error):
                raise
            raise InputError(
                f"{name!r} is no bundle's folder, run id or registered model. `gibbscert runs` "
                "lists runs."
            ) from None
        if run := run_behind(store, version):
            return run, version
    cure = "Log the bundle's folder again, with `gibbscert log BUNDLE --register NAME@ALIAS`."
    if REFUTED in version.tags:
        cure = f"{refuted_text(version.tags[REFUTED])} Certify a new model."
    raise InputError(f"The run of {name}, which held its bundle, was removed from MLflow. {cure}")


def _version_named(store: Store, name: str) -> ModelVersion:
    client = store.client
    model, _, number = name.rpartition("/")
    if model and number == "latest":
        versions = all_pages(client.search_model_versions, f"name = '{registry_name(model)[0]}'")
        number = str(max((int(version.version) for version in versions), default=0))
    if model and number.isdecimal():
        return client.get_model_version(model, number)
    return client.get_model_version_by_alias(*registry_name(name))
