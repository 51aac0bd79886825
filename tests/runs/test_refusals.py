"""Bad input ends with status 2 and its cure, before any server starts."""

import gzip
import os
import shutil
import tracemalloc

import pytest
from support import RELEASE, noise_table, saved, signal_table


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
        ("--confidence 0.9999999999999999", "leaves no risk"),
        ("--validation 1e-320", "next to nothing"),
        ("--tau 1e-320", "next to nothing"),
        ("--select 1e-320", "such as 0.25"),
        pytest.param("--attempts " + "9" * 400, "attempts: it should be less", id="huge attempts"),
        pytest.param("--learner knn:k=" + "9" * 400, "at most the rows", id="huge k"),
        ("--learner logistic:C={[1]:2}", "Cannot read the learner's option"),
        ("--fail-on label-leak,order-drif", "Did you mean 'order-drift'"),
        ("--require recall>0.5", "with <= or >="),
        ("--require recall<=0.5", "written with >="),
        ("--require recal>=0.5", "Did you mean 'recall'"),
        ("--require recall>=75", "Write 75% as 0.75"),
        ("--require recall(swet)>=0.5", "Did you mean 'sweet'"),
        ("--require cost<=1", "--cost Yes=5"),
        ("--cost sweet=-1", "Name each class once"),
        ("--cost sweet=0,sour=0", "Every cost is 0"),
        ("--by colur", "Did you mean 'colour'"),
        ("--by label", "is the target"),
        ("--threshold 30", "from 0 to 1"),
        ("--threshold 0.3", "--positive"),
        ("--abstain auto", "something to aim for"),
        ("--subject single --splits 4", "one random split"),
        ("--trained-on table.csv", "--model"),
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
        ("data: table.csv\ntarget: 2026-13-45", "put it in quotes"),
        ("data: table.csv\nseed: !!bool maybe", "cannot read"),
        pytest.param("learner: " + "[" * 100_000, "Write it flat", id="deep"),
        pytest.param("a: &a [1]\nb: [" + "*a," * 99 + "]", "Write it flat", id="aliases"),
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


def test_deeply_nested_json(cli, here):
    (here / "t.json").write_text('{"a":' * 50_000 + "1" + "}" * 50_000)
    ended = cli("certify", "t.json")
    assert (ended.status, "nested too deeply" in ended.err) == (2, True)


def test_withholding_nearly_everything_ends(certify, table):
    flags = ("--learner", "knn", "--subject", "gibbs", "--validation", 0.999999999)
    assert certify(table, *flags, "--splits", 2, "--json").json["bound"] > 0.1


def test_a_flag_given_twice_keeps_the_last_and_says_so(certify, table):
    flags = ("--learner", "knn", "--learner", "knn:k=3", "--json", "--json")
    ended = certify(table, *flags, "--max-error", 0.01, "--max-error=0.9")
    assert ended.json["plan"]["max_error"] == 0.9
    assert [line for line in ended.err.splitlines() if "times" in line] == [
        "Notice: --max-error was given 2 times. The last one counts."
    ]


def peak_megabytes(work):
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def test_a_file_that_unpacks_without_end_is_refused_and_never_held(cli, here):
    (here / "t.csv.gz").write_bytes(gzip.compress(b"0,1\n" * 2_500_000) * 100)
    ended, peak = peak_megabytes(lambda: cli("certify", "t.csv.gz"))
    assert (ended.status, "unpack it first" in ended.err, peak < 200) == (2, True, True)


@pytest.mark.parametrize("name", ["evidence.json", "report.html", "model/model.json"])
def test_a_bundle_with_a_huge_record_is_refused_unread(cli, table, here, name):
    shutil.copytree(RELEASE / "bundles" / "member", "b")
    os.truncate(here / "b" / name, 2_000_000_000)
    for command in (("audit", "b", "--untracked"), ("predict", "b", table)):
        ended = cli(*command)
        assert (ended.status, f"{name} has 2,000 MB" in ended.err) == (2, True)
