"""The libraries that a certificate records."""

from importlib import import_module

from gibbscert.tasks.training.describing import libraries_of


def test_only_polars_is_a_container_that_needs_a_library():
    assert libraries_of([], "polars") == {"polars"}
    assert libraries_of([], "arrow") == libraries_of([], "frame") == set()


def test_a_library_that_is_installed_while_python_runs_is_recorded(tmp_path, monkeypatch):
    libraries_of([], "polars")
    installed = tmp_path / "site-packages"
    (about := installed / "latecomer-1.dist-info").mkdir(parents=True)
    (about / "METADATA").write_text("Name: latecomer\nVersion: 1\n")
    (about / "top_level.txt").write_text("latecomer\n")
    (installed / "latecomer.py").write_text(
        "from sklearn.base import BaseEstimator\nclass Late(BaseEstimator): ...\n"
    )
    monkeypatch.syspath_prepend(installed)
    assert libraries_of([import_module("latecomer").Late()], "frame") == {"latecomer"}
