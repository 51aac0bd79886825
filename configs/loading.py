"""Make a plan from a YAML file and from flags, which override the file."""

import os
import re
from collections import Counter
from collections.abc import Mapping
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import Any

import yaml

from .errors import InputError
from .job_plans import AuditPlan, ComparePlan, MonitorPlan
from .limits import MAX_PLAN_BYTES
from .plan import Plan
from .record import as_tuple
from .settings import AXES, STRATIFIED, Grid, JobSettings
from .source import is_address

Job = Plan | AuditPlan | ComparePlan | MonitorPlan

_MODEL_KEYS = ("audit", "challenger", "champion", "monitor")
_PATH_KEYS = (
    "data",
    "unlabeled",
    "transductive",
    "out",
    "sign",
    "key",
    "fresh",
    "model",
    "trained_on",
)
_SQLITE = re.compile("sqlite:///(file:)?")
_MOST_NESTING = 20
_OTHER_SPELLINGS = {"register": "register_as"}
_SWEEP_OPTIONS = ("each_learner", "ship")


def load_plan(source: str | Path | None = None, *, sweep: bool = False, **flags: Any) -> Plan:
    """Return the plan in the YAML file `source`, or a plan for the table `source`.

    With `sweep`, the keys `splits`, `select` and `validation` may be lists.
    """
    settings = _settings(source, "data", flags)
    if any("stratif" in key for key in settings):
        raise InputError(STRATIFIED)
    if sweep:
        axes = {key: as_tuple(settings.pop(key)) for key in AXES if key in settings}
        options = {key: settings.pop(key) for key in _SWEEP_OPTIONS if key in settings}
        settings.setdefault("sweep", Grid.checked(axes | options))
    elif "ship" in settings:
        raise InputError("`ship` names a point of a sweep. Run this plan with `gibbscert sweep`.")
    elif _lists_axes(settings):
        raise InputError(
            "This plan lists several split counts, fractions or validation shares. "
            "Run it with `gibbscert sweep`, or give one of each."
        )
    return Plan.checked(settings)


def load_audit_plan(source: str | Path | None = None, **flags: Any) -> AuditPlan:
    """Return the audit in the YAML file `source`, or that of the bundle, run or model `source`."""
    return AuditPlan.checked(_settings(source, "audit", flags))


def load_compare_plan(source: str | Path, **flags: Any) -> ComparePlan:
    """Return the comparison in the YAML file `source`, or that of the challenger `source`."""
    settings = _settings(source, "challenger", flags)
    if not {"challenger", "champion"} <= settings.keys():
        raise InputError("Name two models: first the challenger, and then the champion.")
    return ComparePlan.checked(settings)


def load_monitor_plan(source: str | Path, **flags: Any) -> MonitorPlan:
    """Return the monitor in the YAML file `source`, or that of the model `source`."""
    settings = _settings(source, "monitor", flags)
    if "monitor" not in settings:
        raise InputError("The plan names no model. Add `monitor: NAME@ALIAS` to it.")
    return MonitorPlan.checked(settings)


def load_job(path: Path) -> Job:
    """Return whichever job a YAML file holds, as its keys tell."""
    settings = _read_yaml(path)
    if settings.keys() & {"audit", "all", "registry"}:
        return load_audit_plan(path)
    if "challenger" in settings or "champion" in settings:
        return load_compare_plan(path)
    if "monitor" in settings:
        return load_monitor_plan(path)
    return load_plan(path, sweep=_lists_axes(settings))


def remains_of(path: Path) -> JobSettings:
    """Return what can be read of a faulty plan: where to record the failure, and whom to tell."""
    found: dict[str, Any] = {}
    for key in ("experiment", "notify"):
        with suppress(InputError, KeyError):
            setting = {key: _value_of(key, path)}
            JobSettings.checked(setting)
            found |= setting
    return JobSettings.checked(found)


def _value_of(key: str, path: Path) -> Any:
    """Return one value of a plan. If the whole is not valid, that key's own lines may still be."""
    text = _text_of(path)
    try:
        return _settings_in(text, path)[key]
    except InputError:
        entries = re.split(rb"^(?=\w)", text, flags=re.MULTILINE)
        own = next((entry for entry in entries if entry.startswith(f"{key}:".encode())), b"")
        return _settings_in(own, path)[key]


def is_plan_file(source: str | Path | None) -> bool:
    """Return whether the source is named like YAML, and so is no table."""
    return str(source).lower().endswith((".yaml", ".yml"))


def _lists_axes(settings: Mapping[str, Any]) -> bool:
    listed = any(isinstance(settings.get(key), list | tuple) for key in AXES)
    return listed or "each_learner" in settings or settings.get("sweep") is not None


def _settings(source: str | Path | None, key: str, flags: Mapping[str, Any]) -> dict[str, Any]:
    written = {}
    if source is not None:
        written = _read_yaml(Path(source)) if is_plan_file(source) else {key: str(source)}
    given = {name: value for name, value in flags.items() if value is not None}
    paths = {
        name: str(given[name])
        for name in ("data", "model", "trained_on")
        if isinstance(given.get(name), Path)
    }
    return written | given | paths


def _spelt(key: object) -> str:
    plain = str(key).replace("-", "_")
    return _OTHER_SPELLINGS.get(plain, plain)


def _require_modest(text: bytes) -> None:
    """Refuse a huge or deep plan before YAML builds it.

    Depth costs YAML quadratic time, and aliases can multiply.
    """
    if len(text) > MAX_PLAN_BYTES:
        raise yaml.YAMLError(f"it is over {MAX_PLAN_BYTES:,} bytes. Is it a table?")
    depth = aliases = 0
    for event in yaml.parse(BytesIO(text), yaml.SafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        aliases += isinstance(event, yaml.AliasEvent)
        if max(depth, aliases) > _MOST_NESTING:
            raise yaml.YAMLError(
                f"it nests lists or uses aliases more than {_MOST_NESTING} times. Write it flat."
            )


def _beside(folder: Path, place: str) -> str:
    if start := _SQLITE.match(place):
        return start[0] + _beside(folder, place[start.end() :])
    if place.startswith("sklearn:") or is_address(place):
        return place
    return os.path.normpath(folder / os.path.expanduser(place))  # noqa: PTH111 (Path's raises)


def _read_yaml(path: Path) -> dict[str, Any]:
    return _settings_in(_text_of(path), path)


def _text_of(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_PLAN_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read the plan {path}: {error.strerror}.") from None


def _settings_in(text: bytes, path: Path) -> dict[str, Any]:
    try:
        _require_modest(text)
        # From a stream, so that no complaint quotes a line, which may hold a password.
        written = yaml.safe_load(BytesIO(text))
    except yaml.YAMLError as error:
        raise InputError(f"The plan {path} is not valid YAML: {error}") from None
    except (ValueError, LookupError, AttributeError) as error:  # from YAML's dates and numbers
        raise InputError(
            f"The plan {path} has a value that YAML cannot read: {error}. "
            "Correct it, or put it in quotes if it is text."
        ) from None
    if not isinstance(written, dict):
        raise InputError(f"The plan {path} must hold `key: value` lines, such as `data: a.csv`.")
    # From the text, because the parsed plan keeps only the last of two equal keys.
    keys = Counter(_spelt(key.value) for key, _ in yaml.compose(text, yaml.SafeLoader).value)
    if twice := [key for key, count in keys.items() if count > 1]:
        raise InputError(
            f"The plan {path} sets {twice[0]} twice. Set it once, to a list if need be."
        )
    settings = {_spelt(key): value for key, value in written.items() if value is not None}
    # Paths are relative to the plan, so that it means the same from any folder.
    for key in _PATH_KEYS:
        is_column = key == "key" and "monitor" in settings
        if isinstance(value := settings.get(key), str) and not is_column:
            settings[key] = _beside(path.parent, value)
        elif isinstance(value, list):
            settings[key] = [_beside(path.parent, str(item)) for item in value]
    for key in _MODEL_KEYS:
        if key in settings and (path.parent / str(settings[key])).is_dir():
            settings[key] = str(path.parent / str(settings[key]))
    return settings
