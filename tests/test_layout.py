"""Imports point one way, and the heavy libraries stay where they belong."""

import ast
from importlib.util import resolve_name

import pytest
from support import ROOT

LAYERS = ["cli", "estimator", "flows", "tasks", "configs", "bounds"]
SOURCES = sorted(
    file.relative_to(ROOT) for layer in LAYERS for file in (ROOT / layer).rglob("*.py")
)


def imports(source):
    package = ".".join(("gibbscert", *source.parts[:-1]))
    for node in ast.walk(ast.parse((ROOT / source).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{module}.{alias.name}" for alias in node.names)


def importers(*prefixes):
    return {
        source for source in SOURCES if any(name.startswith(prefixes) for name in imports(source))
    }


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_is_imported_only_from_above(layer):
    users = {source.parts[0] for source in importers(f"gibbscert.{layer}")}
    assert users <= set(LAYERS[: LAYERS.index(layer) + 1])


def test_prefect_and_mlflow_each_have_one_home():
    assert {source.parts[0] for source in importers("prefect")} == {"flows"}
    assert {source.parts[:2] for source in importers("mlflow")} == {("tasks", "tracking")}
    assert "estimator" not in {
        source.parts[0] for source in importers("gibbscert.flows", "gibbscert.tasks.tracking")
    }


def test_the_bounds_need_only_numpy_and_scipy():
    assert "bounds" not in {
        source.parts[0] for source in importers("pandas", "sklearn", "pydantic")
    }
