"""Imports point one way, heavy libraries stay where they belong, and the code explains itself."""

import ast
import doctest
import subprocess
import sys
import tomllib
from importlib import import_module
from importlib.util import resolve_name
from pathlib import Path
from typing import get_args

import pytest
from support import ROOT

from gibbscert.configs import settings
from gibbscert.tasks.claims.route_table import ROUTES
from gibbscert.tasks.routes.selection import SUBJECTS
from gibbscert.tasks.splits.schemes import SCHEMES

TASKS = [
    *("tracking", "unattended", "export", "production", "audit", "pipeline", "report", "bundle"),
    *("certificate", "checks"),
    *(
        "claims",
        "producers",
        "knn",
        "routes",
        "predictions",
        "training",
        "models",
        "data",
        "splits",
    ),
]
LAYERS = [
    "cli",
    "estimator",
    "flows",
    *(f"tasks/{name}" for name in TASKS),
    "tasks",
    "configs",
    "bounds",
]
SOURCES = {
    file.relative_to(ROOT): ast.parse(file.read_text())
    for top in {layer.split("/")[0] for layer in LAYERS}
    for file in (ROOT / top).rglob("*.py")
}


def layer_of(source):
    return next((layer for layer in LAYERS if source.is_relative_to(layer)), str(source))


def module_of(source):
    return ".".join(("gibbscert", *source.with_suffix("").parts)).removesuffix(".__init__")


def imports(source):
    package = ".".join(("gibbscert", *source.parts[:-1]))
    for node in ast.walk(SOURCES[source]):
        if isinstance(node, ast.Import):
            yield from (f"{alias.name}." for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}." for alias in node.names)


def importers(*modules):
    prefixes = tuple(f"{module}." for module in modules)
    return {layer_of(one) for one in SOURCES if any(n.startswith(prefixes) for n in imports(one))}


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_is_imported_only_from_above(layer):
    users = importers(
        *(module_of(file) for file in SOURCES if layer_of(file) == layer and SOURCES[file].body)
    )
    assert users <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_every_folder_is_a_layer_and_is_installed():
    assert set(map(layer_of, SOURCES)) == set(LAYERS)
    assert {file.parent for file in SOURCES if layer_of(file) == "tasks"} == {Path("tasks")}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("gibbscert", *one.parent.parts)) for one in SOURCES}


def test_prefect_and_mlflow_each_have_one_home():
    assert (importers("prefect"), importers("mlflow")) == ({"flows"}, {"tasks/tracking"})
    assert "estimator" not in importers("gibbscert.flows", "gibbscert.tasks.tracking")


def test_pricing_and_an_offline_audit_load_no_table_and_no_learner():
    program = (
        "import sys, gibbscert.tasks.claims.conclude, gibbscert.tasks.audit.levels;"
        "print(sorted({'pandas', 'sklearn'} & sys.modules.keys()))"
    )
    assert subprocess.check_output([sys.executable, "-P", "-c", program], text=True) == "[]\n"
    assert "bounds" not in importers("pydantic")


def test_a_plan_can_name_just_what_the_tables_have():
    assert set(get_args(settings.SubjectName)) == set(SUBJECTS)
    assert set(get_args(settings.RouteName)) == {route.name for route in ROUTES}
    assert set(get_args(settings.SchemeName)) == {
        name for name, one in SCHEMES.items() if one.is_ours and one.trains
    }


def test_code_asks_what_a_subject_route_or_scheme_can_do_and_not_what_it_is_called():
    names = {*SUBJECTS, *SCHEMES, *(route.name for route in ROUTES)}
    comparing = {
        str(source)
        for source, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        and any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))
    }
    # Stored bundles and models have only the names to go by.
    assert {file for file in comparing if "bundle/" not in file} == {"tasks/models/served.py"}


def test_stored_records_use_none_of_the_codes_own_types():
    for file in ("tasks/bundle/stored.py", "tasks/bundle/v1/records.py"):
        ours = {name for name in imports(Path(file)) if name.startswith("gibbscert")}
        assert ours == {"gibbscert.configs.record.Record."}


def test_every_file_and_public_function_says_what_it_is_for():
    silent = [
        str(source) for source, tree in SOURCES.items() if tree.body and not ast.get_docstring(tree)
    ]
    silent += [
        f"{source}: {node.name}"
        for source, tree in SOURCES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert not silent


@pytest.mark.parametrize(
    "module", [module_of(file) for file in sorted(SOURCES) if ">>> " in (ROOT / file).read_text()]
)
def test_the_examples_in_docstrings_run(module):
    failed, tried = doctest.testmod(import_module(module))
    assert tried and not failed
