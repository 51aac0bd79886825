"""Bad input ends with status 2 and its cure, before any server starts."""

import pytest
from support import noise_table, saved, signal_table


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ("--target lable", "Did you mean 'label'"),
        ("--learner logistik", "Did you mean 'logistic'"),
        ("--learner tree:max_dept=3", "Did you mean 'max_depth'"),
        ("--learner tree:max_depth=-1", "'max_depth' parameter"),
        ("--learner knn:metrik=cosine", "Did you mean 'metric'"),
        ("--learner knn:metric=cosin", "Did you mean 'cosine'"),
        ("--learner knn:k=0", "at least 1"),
        ("--learner knn:k=400", "Lower k"),
        ("--learner knn:3", "name=value"),
        ("--learner no.such.Module", "Install it"),
        ("--learner sklearn.linear_model.Ridge", "not a scikit-learn classifier"),
        ("--learner tree --learner tree", "twice"),
        ("--scheme stratified", "no longer binomial"),
        ("--stratify", "no longer binomial"),
        ("--scheme kfolds", "Did you mean 'kfold'"),
        ("--scheme kfold --splits 7 --validation 0.2", "multiple of 5"),
        ("--scheme all-subsets", "--learner knn"),
        ("--method poled", "Did you mean 'pooled'"),
        ("--subject full", "--unlabeled FILE"),
        ("--subject full --learner knn --scheme random --splits 2", "would be 100%"),
        ("--subject vote --route tandem --scheme kfold", "--scheme bootstrap"),
        ("--unlabeled table.csv", "training rows again"),
        ("--unlabeled table.csv --subject gibbs", "does not use --unlabeled"),
        ("--transductive table.csv --group-repeats", "--group"),
        ("--splits 1000000", "100000"),
        ("--splits 1,10", "gibbscert sweep"),
        ("--splits 2 --splits 4", "gibbscert sweep"),
        ("--learner knn,tree", "repeat the flag"),
        ("--max-error 5", "Write 5% as 0.05"),
        ("--select 2", "fraction"),
        ("--confidence 95", "less than 1"),
        ("--out table.csv", "never overwritten"),
        ("--sign table.csv", "gibbscert keygen"),
        ("--register a@latest", "NAME@ALIAS"),
    ],
)
def test_a_bad_plan(cli, table, here, flags, cure):
    ended = cli("certify", table, *flags.split())
    assert (ended.status, ended.out) == (2, "")
    assert cure in ended.err
    assert not (here / "home").exists()


@pytest.mark.parametrize(
    ("rows", "cure"),
    [
        (signal_table().assign(label="sweet"), "only one class"),
        (noise_table(4).assign(label=[0, 1, 0, 1]), "Too few rows"),
        (noise_table(3_000).assign(label=lambda rows: rows["x0"]), "cut it into ranges"),
    ],
)
def test_a_table_that_cannot_be_certified(cli, here, rows, cure):
    ended = cli("certify", saved(rows, here / "t.csv"))
    assert (ended.status, cure in ended.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "cure"),
    [
        ("data: table.csv\nsplitz: 3", "Did you mean 'splits'"),
        ("max_error: 0.01\nmax-error: 0.9", "sets max_error twice"),
        ("a: [", "not valid YAML"),
        ("splits: 3", "names no table"),
    ],
)
def test_a_bad_plan_file(cli, table, here, text, cure):
    (here / "p.yaml").write_text(text)
    ended = cli("certify", "p.yaml")
    assert (ended.status, cure in ended.err) == (2, True)


def test_unlabeled_rows_must_be_a_new_sample(certify, here):
    rows, new = (
        signal_table(seed=seed).assign(shop=[f"s{n // 3}" for n in range(300)]) for seed in (0, 1)
    )
    flags = (saved(rows, here / "t.csv"), "--learner", "tree", "--unlabeled", here / "u.csv")
    for unlabeled, extra, cure in (
        (rows[:100], (), "training rows again"),
        (new.loc[new.index[:50].repeat(6)], (), "repeat each other"),
        (new, ("--group", "shop"), "groups that were trained on"),
    ):
        saved(unlabeled, here / "u.csv")
        assert cure in certify(*flags, *extra).err


def test_a_learner_that_raises_is_named_with_its_split_and_cause(certify, table, here):
    ended = certify(table, "--learner", "sklearn.naive_bayes.MultinomialNB", "--out", "b")
    assert "MultinomialNB failed on split 1: ValueError: Negative values" in ended.err
    assert (ended.status, list(here.glob("*b*"))) == (2, [table])
