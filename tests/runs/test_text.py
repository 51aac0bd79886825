"""Free text as a feature: of the built-in learners, of a user's pipeline, and in later jobs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import skops.io
from bundle_bytes import every_byte, holds
from made_up_text import SINGLE, tickets
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from support import predictions, read_json, saved, signal_table

from gibbscert.configs import Plan
from gibbscert.estimator import CertifiedClassifier, load
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.models.packing import TRUSTED
from gibbscert.tasks.models.scoring import answers_of
from gibbscert.tasks.producers.labelled import read_labelled
from gibbscert.tasks.training.default_learners import with_candidates
from gibbscert.tasks.training.fit_member import fit_member
from gibbscert.tasks.training.learners import BUILT_IN, build_learner

PIPELINES = """
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

alone = make_pipeline(TfidfVectorizer(lowercase=False), LinearSVC())
words = make_column_transformer((TfidfVectorizer(lowercase=False), "ticket"))
chosen = make_pipeline(words, LinearSVC())
"""


def table_of(rows, **settings):
    return read_labelled(cells_from_frame(rows), Plan(**settings), "t").table


def kinds(bundle):
    columns = read_json(f"{bundle}/certificate.json")["data"]["columns"]["columns"]
    return {column["name"]: column["kind"] for column in columns}


def test_a_default_run_reads_text_stores_no_word_and_replays(certify, cli, audit, here):
    rows = tickets(500)
    rows.loc[:59, "ticket"] = "Regards from Quillfeather and her accountant"
    rows.loc[60:69, "ticket"] = None
    table = saved(rows, here / "t.csv")
    run = certify(table, "--splits", 2, "--out", "b", "--json").json
    assert (kinds("b"), run["contains_training_rows"]) == ({"ticket": "free-text"}, False)
    later = tickets(300, seed=1)
    answers = predictions(cli("predict", "b", saved(later[["ticket"]], here / "later.csv")))
    assert (answers != later["label"]).mean() < run["bound"] < run["baseline_error"] / 2
    assert (load("b").predict(later["ticket"].str.upper()) != later["label"]).mean() < run["bound"]

    content = every_byte(here / "b")
    words = {word for text in rows["ticket"].dropna() for word in text.lower().split()}
    telling = sorted(word for word in words if len(word) > 7)[::10]
    assert len(telling) > 20
    assert [word for word in [*telling, "uillfeather"] if holds(content, word)] == []
    for member in here.glob("b/model/*.skops"):
        assert set(skops.io.get_untrusted_types(file=member)) <= set(TRUSTED)
    assert audit("b", "--data", table, "--replay").json["verdict"] == "passed"


def test_a_common_remark_in_a_mostly_empty_column_is_not_stored(certify, here):
    remarks = [*tickets(30)["ticket"], *["quillfeather rang about this one"] * 20, *[None] * 450]
    table = saved(signal_table(500).assign(remark=remarks), here / "t.csv")
    assert certify(table, *SINGLE, "--out", "b").status == 0
    assert kinds("b")["remark"] == "free-text"
    assert not holds(every_byte(here / "b"), "quillfeather")


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_learner_uses_text_beside_other_columns(name):
    rows = tickets(500, classes=2).assign(urgent=np.tile(["yes", "no"], 250))
    rows["size"] = np.random.default_rng(0).normal(size=500)
    rows.loc[rows["urgent"] == "yes", "label"] = "urgent"
    table = table_of(rows)
    options = {"catboost": ":iterations=30", "gradient-boosting": ":max_iter=20,min_samples_leaf=5"}
    options["lightgbm"] = ":min_child_samples=5,n_estimators=20"
    member = fit_member(build_learner(name + options.get(name, "")), table, np.arange(400), seed=0)
    answers = answers_of(member, table.features[400:], table.schema).labels
    assert (answers != table.labels[400:]).mean() < 0.15  # without the text, a quarter are wrong


def test_a_member_learns_nothing_from_the_rows_that_it_withholds():
    table = table_of(tickets(200))
    other = table.features.take([*range(100), *[0] * 100]).reset_index(drop=True)
    scores = []
    for features in (table.features, other):
        changed = replace(table, features=features)
        for name in ("linear-svm", "tree"):
            member = fit_member(build_learner(name), changed, np.arange(100), seed=0)
            scores.append(answers_of(member, table.features, table.schema, scored=True).scores)
    assert np.array_equal(scores[:2], scores[2:])


def test_the_default_learners_go_by_the_kinds_of_column():
    def chosen(rows, **settings):
        plan = with_candidates(Plan(**settings), table_of(rows).schema, len(rows))[0]
        return {name.partition(":")[0] for name in plan.learner}

    assert chosen(tickets()) == {"linear-svm", "logistic"}
    assert chosen(tickets(classes=40)) == {"linear-svm"}
    assert chosen(tickets(classes=40), abstain=0.8) == {"logistic"}
    assert chosen(tickets().assign(size=0.5)) > {"linear-svm", "gradient-boosting"}


def test_idle_comments_do_not_blur_the_other_columns():
    table = table_of(signal_table(600).assign(remark=tickets(600)["ticket"]))
    assert "logistic:prepare=keywords" in with_candidates(Plan(), table.schema, 600)[0].learner
    member = fit_member(build_learner("logistic:prepare=keywords"), table, np.arange(600), seed=0)
    assert member.estimator[-1].n_features_in_ < 12


def test_knn_leaves_text_out_or_says_what_to_use(certify, here):
    alone = certify(saved(tickets(), here / "t.csv"), "--learner", "knn")
    assert alone.status == 2 and "--learner linear-svm" in " ".join(alone.err.split())
    table = saved(signal_table().assign(ticket=tickets()["ticket"]), here / "t.csv")
    assert certify(table, "--learner", "knn", "--out", "b").status == 0
    assert kinds("b")["ticket"] == "text"
    assert "--drop ticket" in " ".join(
        certify(table, "--learner", "knn", "--text", "ticket").err.split()
    )


@pytest.mark.parametrize("name", ["alone", "chosen"])
def test_a_users_pipeline_gets_the_text_as_written(certify, audit, here, name):
    (here / "text_pipelines.py").write_text(PIPELINES)
    rows = tickets(classes=2)
    is_shouted = np.arange(len(rows)) % 2 == 0
    rows["ticket"] = rows["ticket"].mask(is_shouted, rows["ticket"].str.upper())
    rows["label"] = np.where(is_shouted, "loud", "calm")
    rows.loc[5, "ticket"] = None
    table, flags = saved(rows, here / "t.csv"), ("--subject", "single", "--out", "b", "--json")
    assert certify(table, "--learner", f"text_pipelines.{name}", *flags).json["bound"] < 0.1
    assert audit("b", "--data", table, "--replay", "--allow-import").json["verdict"] == "passed"


def test_a_vectoriser_beside_other_columns_is_told_the_cure(certify, here):
    (here / "text_pipelines.py").write_text(PIPELINES)
    table = saved(tickets().assign(size=0.5), here / "t.csv")
    ended = certify(table, "--learner", "text_pipelines.alone")
    assert ended.status == 2 and "ColumnTransformer" in ended.err


@pytest.mark.parametrize(
    "learner",
    ["linear-svm", LogisticRegression(), make_pipeline(TfidfVectorizer(), LogisticRegression())],
)
@pytest.mark.parametrize("shape", [list, pd.DataFrame])
def test_the_estimator_takes_texts(learner, shape):
    rows, later = tickets(), tickets(seed=1)
    fitted = CertifiedClassifier(learner, subject="single").fit(
        shape(rows["ticket"]), rows["label"]
    )
    error = (fitted.predict(shape(later["ticket"])) != later["label"]).mean()
    assert error < fitted.certificate_.bound < 0.45


def test_an_existing_model_reads_its_text_and_copies_are_found(certify, here):
    rows, holdout = tickets(), tickets(seed=1)
    words = make_column_transformer((TfidfVectorizer(), "ticket"))
    model = make_pipeline(words, LogisticRegression()).fit(rows[["ticket"]], rows["label"])
    skops.io.dump(model, "m.skops")
    run = certify(saved(holdout, here / "t.csv"), "--model", "m.skops", "--out", "b", "--json").json
    assert run["claims"][0]["estimate"] == pytest.approx(
        (model.predict(holdout) != holdout["label"]).mean()
    )
    twice = pd.concat([holdout, holdout.assign(ticket=holdout["ticket"].str.upper())])
    assert "repeated-rows" in certify(saved(twice, here / "t.csv"), "--model", "m.skops").err


def test_monitor_and_compare_take_new_texts_and_know_old_ones(certify, cli, look, here):
    rows = tickets()
    table = saved(rows, here / "t.csv")
    certify(table, *SINGLE, "--out", "b")
    certify(table, "--subject", "single", "--learner", "tree:max_depth=1", "--out", "stump")
    assert look(tickets(seed=1)).status == 0
    compare = ("compare", "b", "stump", "--untracked", "--data")
    assert cli(*compare, saved(tickets(seed=2), here / "new.csv")).status == 0
    retyped = rows.assign(ticket=rows["ticket"].str.upper().str.replace(" ", "  "))
    assert cli(*compare, saved(retyped, here / "old.csv")).status == 2
