"""A warning stands wherever the verdict does, and can be made to stop the gate."""

import pytest
from support import editing, redo_hashes, saved, signal_table

TREES = ("--learner", "tree", "--splits", 4)


@pytest.fixture
def drifting(here):
    rows = signal_table().assign(size=lambda rows: rows["size"] + rows.index / 100)
    return saved(rows, here / "t.csv")


def test_a_pass_with_a_warning_says_so_everywhere(certify, cli, audit, drifting, here):
    ended = certify(drifting, *TREES, "--max-error", 0.5, "--max-class-error", 0.6, "--out", "b")
    verdict, warning = ended.out.strip().splitlines()[:2]
    assert verdict.startswith("Passes, with a warning.") and "order-drift" in warning

    report = (here / "b" / "report.html").read_text()
    assert report.index("Early and late rows") < report.index("Passes, with a warning")
    assert "banner met" not in report

    audited = cli("audit", "b", "--untracked")
    assert audited.status == 0
    assert all(part in audited.out for part in (warning, "limit of 50%", "limit of 60%", "sour"))
    assert "The run has warnings: order-drift.\nThe audit passed. It reached" in audited.out
    record = audit("b").json
    assert ([one["name"] for one in record["warnings"]], len(record["classes"])) == (
        ["order-drift"],
        2,
    )


@pytest.mark.parametrize(
    ("checks", "status"),
    [("label-leak,order-drift", 3), ("label-leak, beats-guessing", 0), ("rare-classes", 0)],
)
def test_fail_on_stops_on_the_named_checks_alone(certify, audit, drifting, checks, status):
    ended = certify(drifting, *TREES, "--fail-on", checks, "--out", "b", "--json")
    assert (ended.status, ended.json["meets_limit"]) == (status, status == 0)
    assert audit("b").status == 0


def test_a_plan_can_fail_on_a_rare_class(certify, here):
    rows = signal_table()
    rows.loc[:2, "label"] = "bitter"
    saved(rows, here / "t.csv")
    (here / "p.yaml").write_text("data: t.csv\nlearner: knn\nfail-on: [rare-classes]\n")
    ended = certify("p.yaml")
    assert (ended.status, "fails on a warning of rare-classes" in ended.out) == (3, True)


def test_the_audit_recomputes_that_gate(certify, cli, drifting, here):
    certify(drifting, *TREES, "--fail-on", "order-drift", "--out", "b")
    assert "does not pass its own gate" in cli("audit", "b", "--untracked").out
    with editing(here / "b" / "certificate.json") as certificate:
        certificate["meets_limit"] = True
    redo_hashes(here / "b")
    assert cli("audit", "b", "--untracked").status == 4


def warned(ended):
    return {one["name"] for one in ended.json["checks"] if one["outcome"] == "warning"}


@pytest.mark.parametrize(("k", "warns"), [(3, False), (4, True)])
def test_an_even_k_is_warned_of(certify, table, k, warns):
    assert ("even-k" in warned(certify(table, "--learner", f"knn:k={k}", "--json"))) == warns


def test_what_a_file_manager_leaves_in_a_bundle_is_noted_and_is_no_forgery(certify, audit, table):
    certify(table, "--learner", "knn", "--out", "b")
    for name in (".DS_Store", "model/._model.json"):
        (table.parent / "b" / name).write_bytes(b"\0")
    record = audit("b").json
    assert record["verdict"] == "passed" and ".DS_Store" in str(record["findings"])
    (table.parent / "b" / ".hidden").touch()
    assert audit("b").json["verdict"] == "failed"
