"""One verdict decides how a run ends, and every sentence follows it."""

import re

import numpy as np
import pytest
from support import ROOT, editing, redo_hashes, saved, signal_table, timed_table

TIMED = ("--time", "day", "--window", 0.2, "--learner", "logistic", "--max-error", 0.9)
QUICK = ("--learner", "logistic", "--splits", 2)


@pytest.fixture
def bad_days(here):
    is_bad = np.random.default_rng(0).random(300).repeat(10) < 0.2
    return saved(timed_table(3_000, flipped=is_bad * 1.0), here / "t.csv")


@pytest.mark.parametrize(
    ("flags", "verdict", "status"),
    [((), "passed", 0), (("--max-error", 0.5), "passed", 0), (("--max-error", 0.01), "missed", 3)],
)
def test_the_status_follows_the_verdict(certify, table, flags, verdict, status):
    ended = certify(table, *QUICK, *flags, "--json")
    assert (ended.json["verdict"], ended.status) == (verdict, status)


def test_a_withheld_run_is_kept_for_study_and_shows_no_bound(certify, cli, bad_days, here):
    ended = certify(bad_days, *TIMED, "--by", "colour", "--out", "b")
    audited = cli("audit", "b", "--data", bad_days, "--replay", "--untracked")
    assert (ended.status, audited.status) == (3, 0)
    for text in (ended.out, audited.out, (here / "b" / "report.html").read_text()):
        assert "the certificate is withheld" in text and "--accept error-runs" in text
        assert not re.search(r"at (most|least) \d+\.\d|With 95% confidence|Passes", text)
    assert "withheld" in cli("predict", "b", bad_days).err
    assert cli("monitor", "b", "--data", bad_days, "--untracked").status == 2


def test_an_accepted_objection_passes_and_stands_beside_the_verdict(certify, cli, bad_days, here):
    ended = certify(bad_days, *TIMED, "--accept", "error-runs,backtest,order-drift", "--out", "b")
    audited = cli("audit", "b", "--data", bad_days, "--untracked")
    assert (ended.status, audited.status) == (0, 0)
    first_screen = (here / "b" / "report.html").read_text().partition("<h2>")[0]
    for text in (ended.out, audited.out, first_screen):
        assert "(error-runs), accepted by the author" in text
        assert "--accept backtest,error-runs,order-drift" in text


@pytest.mark.parametrize("outcome", ["stop", "allowed"])
def test_a_withheld_verdict_cannot_be_edited_into_a_pass(certify, audit, bad_days, here, outcome):
    certify(bad_days, *TIMED, "--out", "b")
    with editing(here / "b" / "certificate.json") as certificate:
        certificate |= {"verdict": "passed", "meets_limit": True}
        for check in certificate["checks"]:
            check["outcome"] = outcome if check["outcome"] == "stop" else check["outcome"]
    redo_hashes(here / "b")
    ended = audit("b")
    assert (ended.status, "verdict is passed, but the evidence gives withheld" in ended.out) == (
        4,
        True,
    )


def test_an_audit_with_the_table_finds_an_objection_that_was_erased(certify, audit, here):
    rows = signal_table().assign(taste=lambda rows: rows["label"].str.upper())
    certify(saved(rows, here / "t.csv"), *QUICK, "--accept", "label-leak", "--out", "b")
    with editing(here / "b" / "certificate.json") as certificate:
        certificate["plan"]["accept"] = []
        certificate["checks"] = [
            one for one in certificate["checks"] if one["name"] != "label-leak"
        ]
    redo_hashes(here / "b")
    ended = audit("b", "--data", "t.csv")
    assert (ended.status, "label-leak objects to this file" in ended.out) == (4, True)


@pytest.mark.parametrize("search", [(), ("--threshold", "auto")])
@pytest.mark.parametrize(("limit", "passes"), [(0.7, True), (0.9, False)])
def test_only_a_pass_says_that_the_requirements_hold(certify, here, search, limit, passes):
    flags = ("--require", f"recall(sweet)>={limit}", "--require", f"precision(sweet)>={limit}")
    rows = saved(signal_table(1_500), here / "t.csv")
    ended = certify(rows, "--learner", "logistic", *flags, *search, "--out", "b")
    assert ended.status == (0 if passes else 3)
    for text in (ended.out, (here / "b" / "report.html").read_text()):
        assert bool(re.search("hold together|requirements are met", text)) == passes
        assert passes or "certified at its limit" not in text


def test_a_failed_search_does_not_say_that_its_limit_is_certified(certify, table):
    def search(limit):
        required = ("--require", f"recall(sweet)>={limit}", "--threshold", "auto")
        return certify(table, "--learner", "logistic", *required)

    found, failed = search(0.7), search(0.9999)
    assert (found.status, "certified at its limit" in found.out) == (0, True)
    assert (failed.status, "certified at its limit" in failed.out) == (3, False)


def test_a_misspelt_check_is_refused(certify, table):
    assert "Did you mean 'label-leak'" in certify(table, "--accept", "label-leek").err


def test_the_demo_has_no_warning(certify):
    ended = certify(ROOT / "configs" / "demo.yaml", "--json")
    assert {check["outcome"] for check in ended.json["checks"]} <= {"passed", "notice"}
