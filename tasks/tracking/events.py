"""Piece a timeline together from MLflow's runs and its registry."""

import html
import json
import re
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from mlflow.entities import Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ...configs.errors import InputError, unknown
from ..production.alarm_words import without_alarm_word
from ..unattended.timeline import Event, Job
from . import run_fields as tag
from .contests import CHALLENGER, CHAMPION
from .failures import explained
from .history import PastRun, aliases_in
from .monitors import LOOKS
from .store import Store, all_pages

_JOBS: dict[str, Job] = {
    "certificate": "certify",
    "sweep": "sweep",
    "comparison": "compare",
    "monitor": "monitor",
    "audit": "audit",
    "failure": "job",
}
_UNFINISHED = {"RUNNING": "running", "KILLED": "stopped", "FAILED": "failed"}


def history_of(
    store: Store, experiment: str | None, model: str | None
) -> tuple[list[PastRun], list[Event]]:
    """Return the certified runs and all the events, oldest first. None is any experiment or model.

    Raises InputError for an experiment or a model that does not exist.
    """
    with explained("Cannot read MLflow's runs"):
        experiments = store.experiments(None)
        runs = store.runs(experiment, f"tags.`{tag.KIND}` != 'sweep point'")
        runs = [run for run in runs if run.data.tags[tag.KIND] in _JOBS]
        registry = _Registry.of(store)
        if model is not None:
            runs = _about(model, runs, registry)
        comparisons = {_owner(run): run for run in runs if _job(run) == "compare"}
        certifying = {_owner(run) for run in runs if tag.BUNDLE in run.data.tags}
        events = [
            Event(
                experiment=experiments[run.info.experiment_id],
                run_id=run.info.run_id,
                job=_job(run),
                **fields,
            )
            for run in runs
            # A comparison that a certification made is told with its certificate.
            if not (_job(run) == "compare" and _owner(run) in certifying)
            for fields in _events_in(store, run, registry, comparisons.get(_owner(run)))
        ]
    certified = (run for run in runs if _is_certified(run))
    return list(map(PastRun.of, certified)), sorted(events, key=lambda event: event.at)


@dataclass(frozen=True)
class _Registry:
    versions: dict[str, list[ModelVersion]]
    """By their bundle's SHA-256."""
    aliases: dict[tuple[str, int], tuple[str, ...]]

    @classmethod
    def of(cls, store: Store) -> "_Registry":
        versions = defaultdict(list)
        for version in all_pages(store.client.search_model_versions, f"tags.`{tag.BUNDLE}` != ''"):
            versions[version.tags[tag.BUNDLE]].append(version)
        return cls(dict(versions), aliases_in(store))

    def place_of(self, bundle_sha256: str | None) -> dict[str, tuple[str, ...]]:
        """Return the bundle's versions and their aliases, as an event has them."""
        own = sorted(
            (one.name, int(one.version)) for one in self.versions.get(str(bundle_sha256), [])
        )
        return {
            "versions": tuple(f"{name}/{number}" for name, number in own),
            "aliases": tuple(alias for place in own for alias in self.aliases.get(place, ())),
        }


def _about(model: str, runs: list[Run], registry: _Registry) -> list[Run]:
    """Return the runs that aimed at the model, or are about a bundle of one of its versions."""
    name = _name_in(model)
    bundles = {
        sha for sha, own in registry.versions.items() if any(one.name == name for one in own)
    }
    found = [
        run
        for run in runs
        if _name_in(run.data.tags.get(tag.TARGET, "")) == name
        or bundles & {_bundle(run), run.data.tags.get(CHAMPION)}
    ]
    names = sorted({version.name for own in registry.versions.values() for version in own})
    if not found and name not in names:
        if names:
            raise unknown("model", name, names)
        raise InputError(f"No model is registered as {name!r}. Leave it out to see all the runs.")
    return found


def _events_in(
    store: Store, run: Run, registry: _Registry, comparison: Run | None
) -> Iterator[dict[str, Any]]:
    """Yield the fields of each event that the run records."""
    tags, metrics = run.data.tags, run.data.metrics
    common = {"at": _moment(run.info.start_time), **registry.place_of(_bundle(run))}
    if tag.UNCHANGED in tags:
        yield common | {"at": tags[tag.UNCHANGED], "outcome": "unchanged"}
    if _job(run) == "monitor":
        yield from (common | look for look in _looks(store, run))
    elif _job(run) == "audit":
        outcome = "passed" if tags[tag.VERDICT] == "passed" else "failed"
        yield common | {"outcome": outcome, "note": tags.get(tag.REASON, "")}
    elif run.info.status in _UNFINISHED:
        yield common | {"outcome": _UNFINISHED[run.info.status], "note": tags.get(tag.FAILURE, "")}
    elif _job(run) == "compare":
        outcome = "promoted" if metrics["promoted"] else "better" if metrics["better"] else "kept"
        yield common | {"outcome": outcome, "rows": int(metrics["rows"]), "note": _words_of(run)}
    else:
        yield common | _certificate(run, comparison)


def _certificate(run: Run, comparison: Run | None) -> dict[str, Any]:
    tags, params, metrics = run.data.tags, run.data.params, run.data.metrics
    verdict = "missed" if metrics.get("meets_limit") == 0 else "passed"
    verdict = verdict if "bound" in metrics else "withheld"
    outcome, note = verdict, tags.get(tag.REASON, "")
    if verdict == "passed":
        outcome, note = tags.get(tag.DECISION, "Certified").lower(), _words_of(comparison)
    settled = tag.settled_in(run)
    return {
        "outcome": outcome,
        "note": note,
        "data": params["data"],
        "data_from": tags.get(tag.DATA_FROM),
        "data_until": tags.get(tag.DATA_UNTIL),
        "rows": int(params["rows"]),
        "learner": tags.get(tag.LEARNER, params["learner"]),
        "verdict": verdict,
        "confidence": metrics["confidence"],
        "bound": metrics.get("bound"),
        "error": settled and settled.outcome,
        "warnings": PastRun.of(run).warnings,
    }


def _looks(store: Store, run: Run) -> list[dict[str, Any]]:
    """Return a monitor's looks, or only its latest standing if its artifacts are out of reach."""
    metrics = run.data.metrics
    looks: list[dict[str, Any]] = [
        {
            "at": _moment(run.info.end_time or run.info.start_time),
            "outcome": "alarm" if metrics.get("alarm") else "no alarm",
            "rows": int(metrics.get("rows", 0)),
        }
    ]
    with tempfile.TemporaryDirectory() as scratch, suppress(MlflowException, OSError):
        file = store.download(f"{run.info.artifact_uri}/{LOOKS}", scratch)
        looks = json.loads(file.read_bytes())["looks"]
    if first := next((look for look in looks if look["outcome"] == "alarm"), None):
        standing = run.data.tags.get(tag.REASON) or _words_of(run)
        first["note"] = without_alarm_word(standing)
    return looks


def _is_certified(run: Run) -> bool:
    return tag.BUNDLE in run.data.tags and run.info.status == "FINISHED"


def _job(run: Run) -> Job:
    named: Any = run.data.tags.get(tag.JOB)
    return named if named in _JOBS.values() else _JOBS[run.data.tags[tag.KIND]]


def _owner(run: Run) -> str:
    return run.data.tags.get(tag.OWNER, run.info.run_id)


def _bundle(run: Run) -> str | None:
    """Return the SHA-256 of the bundle that the run made, or is about."""
    tags = run.data.tags
    return tags.get(tag.BUNDLE) or tags.get(CHALLENGER) or run.data.params.get("bundle_sha256")


def _name_in(address: str) -> str:
    """Return the registered model's name in NAME@ALIAS, NAME/VERSION or models:/NAME."""
    return re.split("[@/]", address.removeprefix("models:/"))[0]


def _moment(milliseconds: int) -> datetime:
    return datetime.fromtimestamp(milliseconds / 1000, UTC)


def _words_of(run: Run | None) -> str:
    """Return the first two paragraphs of the run's description, as plain text."""
    note = run.data.tags.get(tag.NOTE, "") if run else ""
    return html.unescape(" ".join(note.split("\n\n")[:2]))
