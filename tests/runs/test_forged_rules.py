"""Forgeries of what turns a model into answers, and its bounds into a verdict."""

import pytest
from support import editing, noise_table, redo_hashes, saved, signal_table

SEARCH = ("--learner", "logistic", "--threshold", "auto", "--require", "recall(sweet)>=0.9")


def findings(ended, outcome="failed"):
    return {
        one["name"]: one["message"] for one in ended.json["findings"] if one["outcome"] == outcome
    }


@pytest.fixture
def forge(here):
    def forge(file, change):
        with editing(here / "b" / file) as content:
            change(content)
        redo_hashes(here / "b")

    return forge


@pytest.mark.parametrize(
    ("file", "change", "found"),
    [
        ("model/model.json", lambda card: card["rule"].update(threshold=0.9), "by the rule"),
        (
            "evidence.json",
            lambda own: own["choice"].update(rules=own["choice"]["rules"][:1]),
            "rules",
        ),
        ("evidence.json", lambda own: own["choice"]["rules"].pop(), "claims"),
        ("evidence.json", lambda own: own["others"].pop(), "just the plan's claims"),
    ],
)
def test_a_searched_rule(certify, audit, here, forge, file, change, found):
    certify(saved(signal_table(2_000), here / "t.csv"), *SEARCH, "--out", "b")
    forge(file, change)
    assert any(found in f"{name}: {said}" for name, said in findings(audit("b")).items())


def test_a_threshold_moved_just_past_a_tied_score(certify, audit, table, forge):
    certify(
        table,
        "--learner",
        "knn:k=4",
        "--subject",
        "single",
        "--threshold",
        0.5,
        "--positive",
        "sweet",
        "--out",
        "b",
    )
    for file in ("certificate.json", "model/model.json"):
        forge(file, lambda own: own["rule"].update(threshold=0.5 + 1e-15))
    assert "not the one that was validated" in str(findings(audit("b")))


def test_the_categories_by_which_new_rows_are_respelled(certify, audit, table, forge):
    certify(table, "--learner", "tree", "--splits", 2, "--out", "b")
    forge("model/model.json", lambda card: card["profile"]["colour"].update(words=["RED", "blue"]))
    assert "'colour'" in findings(audit("b", "--data", table))["categories"]


def silence(name):
    def change(certificate):
        next(one for one in certificate["checks"] if one["name"] == name)["outcome"] = "passed"
        certificate["meets_limit"] = True

    return change


def test_a_silenced_check_that_the_counts_decide(certify, audit, here, forge):
    flags = ("--learner", "tree", "--splits", 2, "--fail-on", "beats-guessing", "--out", "b")
    assert certify(saved(noise_table(), here / "t.csv"), *flags).status == 3
    forge("certificate.json", silence("beats-guessing"))
    assert "meets_limit" in str(findings(audit("b")))


def test_a_silenced_check_that_needs_the_rows(certify, audit, here, forge):
    rows = signal_table().assign(size=lambda own: own["size"] + own.index / 100)
    flags = ("--learner", "tree", "--splits", 2, "--fail-on", "order-drift", "--out", "b")
    assert certify(saved(rows, here / "t.csv"), *flags).status == 3
    forge("certificate.json", silence("order-drift"))
    assert "author's word" in findings(audit("b"), "note")["gate"]
    assert "order-drift" in findings(audit("b", "--data", "t.csv"), "inconclusive")["gate"]
