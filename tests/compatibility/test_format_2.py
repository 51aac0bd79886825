"""Signed bundles of format 2 must audit and predict as they did when they were made."""

import io
import shutil

import pandas as pd
import pytest
from support import ROOT, editing, read_json, redo_hashes

from gibbscert.tasks.claims.route_table import ROUTES
from gibbscert.tasks.models import scoring
from gibbscert.tasks.splits.schemes import SCHEMES

FROZEN = ROOT / "tests" / "frozen" / "format-2"
BUNDLES = sorted((FROZEN / "bundles").iterdir())
LATER = FROZEN / "tables" / "later.csv"

each_bundle = pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: path.name)


def test_every_route_and_sampling_is_frozen_in_some_format():
    files = FROZEN.parent.glob("*/bundles/*/certificate.json")
    plans = [read_json(file)["plan"] for file in files]
    assert {(plan["subject"], plan["route"]) for plan in plans} == {
        (one.subject.name, one.name) for one in ROUTES
    }
    assert {plan["scheme"] for plan in plans} == set(SCHEMES) - {"external"}  # it has no bundle


@each_bundle
def test_it_passes_every_level_of_the_audit(audit, bundle):
    table = FROZEN / "tables" / read_json(bundle / "certificate.json")["data"]["name"]
    flags = ("--key", FROZEN / "author.pub", "--data", table, "--replay", "--fresh", LATER)
    ended = audit(bundle, *flags)
    assert ended.status == 0, ended.out + ended.err
    passed = {one["name"] for one in ended.json["findings"] if one["outcome"] == "passed"}
    assert passed >= {"signature", "claims", "data", "replay", "fresh"}


@each_bundle
@pytest.mark.parametrize("block", [scoring._BLOCK_ROWS, 7])
def test_it_predicts_as_it_did(cli, bundle, block, monkeypatch):
    monkeypatch.setattr(scoring, "_BLOCK_ROWS", block)
    now = pd.read_csv(io.StringIO(cli("predict", bundle, LATER, "--scores", "--key", "id").out))
    pd.testing.assert_frame_equal(now, pd.read_csv(FROZEN / "predictions" / f"{bundle.name}.csv"))


@each_bundle
def test_a_slightly_better_claim_is_still_a_forgery(audit, bundle, here):
    shutil.copytree(bundle, "forged")
    with editing(here / "forged" / "certificate.json") as certificate:
        claim = certificate["claims"][-1]
        claim["bound"] += 1e-6 if claim["side"] == "lower" else -1e-6
    redo_hashes(here / "forged")
    ended = audit("forged")
    assert (ended.status, "but the evidence gives" in ended.out) == (4, True)
