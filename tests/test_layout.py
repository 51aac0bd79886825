"""Imports point one way, the heavy libraries stay where they belong, and names mean one thing."""

import ast
import tomllib
from collections import Counter
from importlib.util import resolve_name
from typing import get_args

import pytest
from support import ROOT

from gibbscert.configs import plan
from gibbscert.tasks.claims.route_table import ROUTES
from gibbscert.tasks.routes.selection import SUBJECTS
from gibbscert.tasks.splits.schemes import SCHEMES

TASKS = [
    *("tracking", "production", "audit", "pipeline", "report", "bundle", "certificate", "checks"),
    *("claims", "producers", "knn", "routes", "predictions", "training", "models", "data"),
    *("splits", "running"),
]
LAYERS = ["cli", "estimator", "flows", *(f"tasks/{name}" for name in TASKS), "configs", "bounds"]
SOURCES = {
    file.relative_to(ROOT): ast.parse(file.read_text())
    for top in {layer.split("/")[0] for layer in LAYERS}
    for file in (ROOT / top).rglob("*.py")
}


def layer_of(source):
    return next((layer for layer in LAYERS if source.is_relative_to(layer)), str(source))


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
    users = importers(f"gibbscert.{layer.replace('/', '.')}")
    assert users <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_every_file_is_in_a_layer_that_is_installed_and_has_a_name_of_its_own():
    assert set(map(layer_of, SOURCES)) == {*LAYERS, "tasks/__init__.py"}
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    assert set(listed) == {".".join(("gibbscert", *one.parent.parts)) for one in SOURCES}
    names = Counter(source.name for source in SOURCES)
    assert [name for name, count in names.items() if count > 1] == ["__init__.py"]


def test_prefect_and_mlflow_each_have_one_home():
    assert (importers("prefect"), importers("mlflow")) == ({"flows"}, {"tasks/tracking"})
    assert "estimator" not in importers("gibbscert.flows", "gibbscert.tasks.tracking")


def test_the_trusted_core_needs_no_table_and_no_learner():
    core = {"bounds", "tasks/sampling", "tasks/measures", "tasks/routes", "tasks/claims"}
    assert not core & importers("pandas", "sklearn")
    assert "bounds" not in importers("pydantic")


def test_a_plan_can_name_just_what_the_tables_have():
    assert set(get_args(plan.Subject)) == set(SUBJECTS)
    assert set(get_args(plan.Route)) == {route.name for route in ROUTES}
    assert set(get_args(plan.Scheme)) == {
        name for name, one in SCHEMES.items() if one.is_ours and one.trains
    }


def test_only_formats_compare_the_names_of_subjects_routes_and_schemes():
    names = {*SUBJECTS, *SCHEMES, *(route.name for route in ROUTES)}
    comparing = {
        str(source)
        for source, tree in SOURCES.items()
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare)
        and any(isinstance(part, ast.Constant) and part.value in names for part in ast.walk(node))
    }
    assert {one for one in comparing if "bundle/v1/" not in one} == {"tasks/model/card.py"}


def test_public_functions_state_their_contract():
    silent = [
        f"{source}: {node.name}"
        for source, tree in SOURCES.items()
        for node in tree.body
        if isinstance(node, ast.FunctionDef) and node.name[0] != "_" and not ast.get_docstring(node)
    ]
    assert not silent
