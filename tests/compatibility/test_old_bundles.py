"""Bundles that a released version signed must audit and predict as they did then."""

import shutil

import pandas as pd
import pytest
from support import RELEASE, editing, read_json, redo_hashes

from gibbscert.estimator import load
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.routes.ensemble import Ensemble

BUNDLES = sorted((RELEASE / "bundles").iterdir())
LATER = RELEASE / "tables" / "later.csv"
DRAWS = 500  # a share then strays by 0.12 about once in ten million

each_bundle = pytest.mark.parametrize("bundle", BUNDLES, ids=lambda path: path.name)


def table_of(bundle):
    name = read_json(bundle / "certificate.json")["data"]["name"]
    return RELEASE / "tables" / {"X": "fruit.csv"}.get(name, name)


def test_every_subject_route_and_scheme_is_frozen():
    plans = pd.DataFrame(read_json(bundle / "certificate.json")["plan"] for bundle in BUNDLES)
    assert plans[["subject", "route", "scheme"]].nunique().tolist() == [4, 7, 4]


@each_bundle
def test_it_passes_every_level_of_the_audit(audit, bundle):
    ended = audit(
        bundle,
        *("--key", RELEASE / "author.pub", "--data", table_of(bundle), "--replay"),
        *("--unlabeled", LATER, "--fresh", LATER),
    )
    assert ended.status == 0, ended.out + ended.err
    passed = {one["name"] for one in ended.json["findings"] if one["outcome"] == "passed"}
    assert passed >= {"signature", "claims", "data", "splits", "replay", "replay-model", "fresh"}


@each_bundle
def test_it_predicts_as_it_did(bundle):
    rows, expected = pd.read_csv(LATER), pd.read_csv(RELEASE / "predictions" / f"{bundle.name}.csv")
    answers = load(bundle).predict(pd.concat([rows] * DRAWS)).reshape(DRAWS, -1)
    for label, chances in expected.items():
        assert (answers == label).mean(axis=0) == pytest.approx(chances.to_numpy(), abs=0.12)


@each_bundle
def test_a_slightly_lower_bound_is_still_a_forgery(audit, bundle, here):
    shutil.copytree(bundle, "forged")
    with editing(here / "forged" / "certificate.json") as certificate:
        certificate["bound"] -= 1e-6
    redo_hashes(here / "forged")
    ended = audit("forged")
    assert (ended.status, "but the evidence gives" in ended.out) == (4, True)


@pytest.mark.parametrize(("name", "doubted"), [("gibbs-class-gate", True), ("member", False)])
def test_the_audit_says_what_an_ensembles_class_gate_did_not_prove(audit, name, doubted):
    ended = audit(RELEASE / "bundles" / name)
    assert (ended.status, ended.json["meets_limit"]) == (0, True)
    assert ("a pass does not prove" in ended.out) == doubted


@each_bundle
def test_it_is_read_as_the_list_of_claims_that_it_made(bundle):
    old, now = read_json(bundle / "certificate.json"), Bundle.open(bundle).certificate
    recalls = [1 - one["bound"] for one in old["classes"]]
    assert [claim.bound for claim in now.claims] == pytest.approx([old["bound"], *recalls])
    assert now.bound == old["bound"]


@each_bundle
def test_a_better_bound_today_does_not_make_it_look_forged(audit, bundle, monkeypatch):
    monkeypatch.setattr(Ensemble, "bound", lambda *_: 0.0)
    assert audit(bundle).status == 0
