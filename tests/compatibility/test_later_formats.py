"""Signed bundles of formats 2 and 3 must audit and predict as they did when they were made."""

import io
import shutil

import pandas as pd
import pytest
from support import ROOT, editing, read_json, redo_hashes

from gibbscert.tasks.claims.route_table import ROUTES
from gibbscert.tasks.models import scoring
from gibbscert.tasks.splits.schemes import SCHEMES

FROZEN = ROOT / "tests" / "frozen"
BUNDLES = sorted(FROZEN.glob("format-*/bundles/*"))
MODELS = [bundle for bundle in BUNDLES if bundle.name != "answers"]


def each(bundles):
    return pytest.mark.parametrize("bundle", bundles, ids=lambda path: path.name)


def test_every_route_and_sampling_is_frozen_in_some_format():
    files = FROZEN.glob("*/bundles/*/certificate.json")
    plans = [read_json(file)["plan"] for file in files]
    assert {(plan["subject"], plan["route"]) for plan in plans} == {
        (one.subject.name, one.name) for one in ROUTES
    }
    assert {plan["scheme"] for plan in plans} == set(SCHEMES) - {"external"}  # it has no bundle


@each(BUNDLES)
def test_it_passes_every_level_of_the_audit(audit, bundle):
    key, tables = bundle.parents[1] / "author.pub", bundle.parents[1] / "tables"
    table = tables / read_json(bundle / "certificate.json")["data"]["name"]
    ended = audit(
        bundle, "--key", key, "--data", table, "--replay", "--fresh", tables / "later.csv"
    )
    assert ended.status == 0, ended.out + ended.err
    passed = {one["name"] for one in ended.json["findings"] if one["outcome"] == "passed"}
    assert passed >= {"signature", "claims", "data", "replay"}
    # They refute nothing, though they are too few to test some of the bounds.
    assert [
        one
        for one in ended.json["findings"]
        if " rows " in one["message"] and one["name"] == "fresh"
    ]


@each(MODELS)
@pytest.mark.parametrize("block", [scoring._BLOCK_ROWS, 7])
def test_it_predicts_as_it_did(cli, bundle, block, monkeypatch):
    monkeypatch.setattr(scoring, "_BLOCK_ROWS", block)
    later = bundle.parents[1] / "tables" / "later.csv"
    now = pd.read_csv(io.StringIO(cli("predict", bundle, later, "--scores", "--key", "id").out))
    then = pd.read_csv(bundle.parents[1] / "predictions" / f"{bundle.name}.csv")
    pd.testing.assert_frame_equal(now, then.assign(id=pd.read_csv(later)["id"]))


@each(BUNDLES)
def test_a_slightly_better_claim_is_still_a_forgery(audit, bundle, here):
    shutil.copytree(bundle, "forged")
    with editing(here / "forged" / "certificate.json") as certificate:
        claim = certificate["claims"][-1]
        claim["bound"] += 1e-6 if claim["side"] == "lower" else -1e-6
    redo_hashes(here / "forged")
    ended = audit("forged")
    assert (ended.status, "but the evidence gives" in ended.out) == (4, True)
