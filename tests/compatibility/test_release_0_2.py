"""What version 0.2 stored opens whole: its bundles, its workspace and its monitors' memories."""

import io
import json
import zipfile

import pandas as pd
import pytest
from support import ROOT, read_json, saved

FROZEN = ROOT / "tests" / "frozen" / "release-0.2"
BUNDLES = sorted((FROZEN / "bundles").iterdir())
LATER, NEXT = FROZEN / "tables" / "later.csv", FROZEN / "tables" / "next.csv"

each_bundle = pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: path.name)


def unpack_workspace(home):
    zipfile.ZipFile(FROZEN / "workspace.zip").extractall(home)
    return home


@each_bundle
def test_a_bundle_passes_every_level_of_the_audit(audit, bundle):
    certificate = read_json(bundle / "certificate.json")
    table, route = FROZEN / "tables" / certificate["data"]["name"], certificate["plan"]["route"]
    flags = ["--key", FROZEN / "author.pub", "--data", table, "--replay"]
    if route in ("unlabeled", "transductive"):
        flags += ["--unlabeled", LATER]
    ended = audit(bundle, *flags)
    assert ended.status == 0, ended.out + ended.err
    passed = {one["name"] for one in ended.json["findings"] if one["outcome"] == "passed"}
    assert passed >= {"signature", "claims", "data", "replay"}


@each_bundle
def test_a_bundle_predicts_as_it_did(cli, bundle):
    now = pd.read_csv(io.StringIO(cli("predict", bundle, LATER, "--scores", "--key", "id").out))
    then = pd.read_csv(FROZEN / "predictions" / f"{bundle.name}.csv")
    pd.testing.assert_frame_equal(now[then.columns], then)


@pytest.mark.parametrize("name", ["member", "gibbs-groups"])
def test_a_monitor_goes_on_from_its_memory(cli, here, name):
    unpack_workspace(here / "home")

    def look(rows):
        return cli("monitor", FROZEN / "bundles" / name, "--data", rows, "--untracked", "--json")

    again, later = look(LATER).json, look(NEXT).json
    assert (again["rows"], again["new_rows"]) == (200, 0)
    assert (later["rows"], later["new_rows"], later["alarm"]) == (400, 200, False)


def test_an_old_memory_learns_its_groups_rows_and_is_never_blind_to_bad_ones(cli, here):
    unpack_workspace(here / "home")
    rows, bundle = pd.read_csv(LATER), FROZEN / "bundles" / "gibbs-groups"
    saved(rows.replace({"label": {"sweet": "sour", "sour": "sweet"}}), here / "flipped.csv")

    def look(rows):
        return cli("monitor", bundle, "--data", rows, "--untracked")

    assert "far worse than its bound" in look("flipped.csv").err
    assert ["version 0.2 counted" in look(LATER).out for _ in range(2)] == [True, False]
    assert "200 rows, new or changed" in look("flipped.csv").err


@pytest.mark.slow
def test_the_workspace_keeps_its_runs_its_models_and_its_alarm(command, here, monkeypatch):
    monkeypatch.setenv("GIBBSCERT_HOME", str(unpack_workspace(here / "old")))
    assert len(json.loads(command("runs", "--json")[0])["runs"]) == 2
    assert "The audit passed" in command("audit", "fruit@live", "--untracked")[0]

    watch = ("monitor", "fruit@live", "--key", "id", "--json", "--data")
    assert json.loads(command(*watch, LATER)[0])["new_rows"] == 0
    assert json.loads(command(*watch, NEXT)[0])["rows"] == 400

    assert "refuted" in command("predict", "days@prod", NEXT)[1]
    assert json.loads(command("monitor", "days@prod", "--data", LATER, "--json", status=4)[0])[
        "alarm"
    ]
