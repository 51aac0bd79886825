"""A bundle holds no rows and no rare values, unless a learner that needs them was named."""

import numpy as np
import pandas as pd
import pytest
import skops.io
from bundle_bytes import every_byte, holds
from support import editing, predictions, read_json, redo_hashes, saved, signal_table

from gibbscert.configs import Plan
from gibbscert.estimator import CertifiedClassifier
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.producers.labelled import read_labelled
from gibbscert.tasks.training.fit_member import fit_member
from gibbscert.tasks.training.learners import build_learner


def rings(rows=600, classes=2, seed=0):
    """Classes that lie in shells, which only a kernel tells apart well."""
    points = np.random.default_rng(seed).normal(size=(rows, 6))
    shell = pd.qcut(np.linalg.norm(points, axis=1), classes, labels=False)
    return pd.DataFrame(points).add_prefix("x").assign(label=[f"shell {one}" for one in shell])


def with_customers(rows=1_000, seed=0):
    """Each customer has three rows or four, but for one who has a tenth of them."""
    customers = [f"buyer{row % 300}@shop.example" for row in range(rows)]
    customers[::10] = ["head-office"] * len(customers[::10])
    return signal_table(rows, seed).assign(customer=customers)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_default_run_draws_smooth_boundaries_and_stores_no_rows(
    certify, cli, audit, here, classes
):
    table = saved(rings(classes=classes), here / "t.csv")
    run = certify(table, "--splits", 2, "--out", "b", "--json").json
    assert (run["leading_learner"], run["contains_training_rows"]) == ("fourier", False)
    for member in here.glob("b/model/*.skops"):
        assert not [one for one in skops.io.get_untrusted_types(file=member) if "gibbs" in one]
    later = rings(classes=classes, seed=1)
    answers = predictions(cli("predict", "b", saved(later, here / "later.csv")))
    assert (answers != later["label"]).mean() < run["bound"] < run["baseline_error"] * 0.6
    assert audit("b", "--data", table, "--replay").status == 0


def test_fourier_has_every_class_though_it_samples_a_large_table(monkeypatch):
    monkeypatch.setattr("gibbscert.tasks.training.fourier._MOST_RIDGE_ROWS", 50)
    rows = rings()
    rows.loc[7, "label"] = "lone"
    model = build_learner("fourier:n_components=50,random_state=0").estimator
    scores = model.fit(rows.iloc[:, :6], rows["label"]).predict_proba(rows.iloc[:, :6].to_numpy())
    assert scores.shape == (600, 3) and scores.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("learner", ["svm", "knn"])
def test_whoever_names_a_learner_that_holds_rows_is_told(certify, table, here, learner):
    ended = certify(table, "--learner", learner, "--splits", 2, "--out", "b")
    for said in (ended.out, (here / "b" / "report.html").read_text()):
        assert "model contains training rows" in said


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--learner tree --scheme bootstrap --subject vote",
        "--learner logistic --subject single",
        "--learner lightgbm",
        "--learner sklearn.linear_model.RidgeClassifier",
    ],
)
def test_no_rare_value_is_anywhere_in_the_bundle(certify, audit, here, flags):
    table = saved(with_customers(), here / "t.csv")
    splits = () if "single" in flags else ("--splits", 2)
    ended = certify(table, *flags.split(), *splits, "--out", "b")
    assert "Most rows have a value of 'customer' that few others share" in ended.out
    content = every_byte(here / "b")
    assert (holds(content, "head-office"), holds(content, "@shop.example")) == (True, False)
    assert audit("b", "--data", table, "--replay").status == 0


def test_nor_is_one_quoted_by_a_notice_a_check_or_the_profile(certify, cli, here):
    rows = signal_table(600).assign(
        doctor=["Dr Zoë Quill", "DR ZOË QUILL", *["on call"] * 598],
        ward=["Secretname", *["1", "2"] * 299, "3"],
        load=[f"{7_654_321 + row}kg" for row in range(600)],
        pay=[987_654.25, *range(599)],
    )
    rows.to_csv("t.csv", index=False, encoding="cp1252")
    later = rows.assign(size=rows["size"] + 0.5, ward=[f"Hidden{row}" for row in range(600)])
    flags = ("--learner", "tree", "--splits", 2, "--unlabeled", saved(later, here / "later.csv"))
    ended = certify("t.csv", *flags, "--out", "b")
    for said in (
        "separate categories",
        "mixes numbers",
        "has units",
        "cp1252",
        "of 'ward' is unlike",
    ):
        assert said in " ".join(ended.out.split())
    content = every_byte(here / "b")
    secrets = ("Quill", "QUILL", "Secretname", "7654321", "987654.25", "Hidden")
    assert [secret for secret in secrets if holds(content, secret)] == []
    assert "'Secretname'" in cli("inspect", "t.csv").out


@pytest.mark.filterwarnings("ignore:repeated-identifier", "ignore:100% of 'customer'")
@pytest.mark.parametrize("learner", ["logistic", "tree"])
def test_a_rare_value_a_new_one_and_a_gap_get_one_answer(learner):
    rows = with_customers()
    X, y = rows.drop(columns="label"), rows["label"]
    fitted = CertifiedClassifier(learner, subject="single").fit(X, y)
    rare, new, gap = (
        fitted.predict_proba(X.assign(customer=one)) for one in ("buyer1@shop.example", "x", "")
    )
    assert (rare == new).all() and (rare == gap).all()


def test_only_a_members_distinct_training_rows_make_a_value_common():
    table = read_labelled(cells_from_frame(with_customers()), Plan(), "t").table
    is_office = (table.features["customer"] == "head-office").to_numpy()

    def known(office_rows, copies):
        rows = np.repeat([*np.flatnonzero(~is_office), *office_rows], copies)
        return fit_member(build_learner("tree"), table, rows, seed=0).categories["customer"]

    office = np.flatnonzero(is_office)
    assert (known(office[:10], 1), known(office[:9], 3)) == (["head-office"], [])


def test_a_profile_may_not_leave_out_a_common_value(certify, audit, table, here):
    certify(table, "--learner", "tree", "--splits", 2, "--out", "b")
    assert len(read_json("b/model/model.json")["profile"]["colour"]["words"]) == 3
    with editing(here / "b" / "model" / "model.json") as card:
        card["profile"]["colour"]["words"].pop()
    redo_hashes(here / "b")
    assert "lists other categories" in audit("b", "--data", table).out
