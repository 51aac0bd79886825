import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import ROOT, noise_table, predictions, read_json, saved, signal_table

from gibbscert.estimator import load
from gibbscert.tasks.training.learners import BUILT_IN

QUICK = ("--learner", "tree", "--splits", 4)


def test_the_terminal_has_one_screen_and_the_report_has_the_terms(certify, cli, table, here):
    lines = certify(table, *QUICK, "--max-error", 0.5, "--out", "b").out.strip().splitlines()
    assert lines[0].startswith("Passes.") and len(lines) <= 20
    assert lines[1].startswith("With 95% confidence, the Gibbs ensemble of 4 tree members")
    out, report = "\n".join(lines), (here / "b" / "report.html").read_text()
    assert all(part in out for part in ("Taken on trust: The rows", "--subject single"))
    for part in ("sampling margin", "price of selectivity", "Eq. 11", "commonest"):
        assert part in report and part not in out
    next_step = lines[-1].replace("NEW.csv", table.name).split()
    assert next_step[:2] == ["Next:", "gibbscert"] and cli(*next_step[2:]).status == 0


@pytest.mark.parametrize("command", [(), ("certify",), ("audit",), ("runs",)])
def test_the_help_shows_no_type_beside_a_switch(cli, command):
    out = cli(*command, "--help").out
    assert "--help" in out and "<bool>" not in out


@pytest.mark.parametrize(
    "learner", [*BUILT_IN, "knn:k=3", "sklearn.linear_model.RidgeClassifier:alpha=2"]
)
def test_every_learner_is_saved_without_pickle_and_predicts(certify, cli, table, here, learner):
    certificate = certify(table, "--learner", learner, "--splits", 2, "--out", "b", "--json").json
    new = signal_table(400, seed=5)
    new.loc[0, "colour"] = "never seen"
    reordered = saved(new[["colour", "weight", "size"]], here / "new.csv")
    assert (predictions(cli("predict", "b", reordered)) != new["label"]).mean() < 0.3
    assert certificate["validation_error"] < certificate["bound"] < 0.35
    assert not list(here.rglob("*.pickle"))


def test_row_order_names_and_format_do_not_change_the_claim(certify, table, here):
    shuffled = signal_table().sample(frac=1, random_state=1).rename(columns=str.upper)
    shuffled.to_parquet(here / "twin.parquet")
    first, second = (certify(file, *QUICK, "--json").json for file in (table, "twin.parquet"))
    assert (first["bound"], first["seed"]) == (second["bound"], second["seed"])
    assert first["seed"]["source"] == "data"


def test_moving_columns_gives_no_new_seed_but_a_changed_label_does(certify, table, here):
    rows = signal_table()
    moved = saved(rows[rows.columns[::-1]], here / "moved.csv")
    flipped = saved(rows.assign(label=np.roll(rows["label"], 1)), here / "flipped.csv")
    own, *others = (
        certify(file, *QUICK, "--json").json["seed"] for file in (table, moved, flipped)
    )
    assert [own == other for other in others] == [True, False]


def test_the_result_does_not_depend_on_the_workers(cli, table):
    flags = (
        "--learner",
        "extra-trees:n_estimators=5",
        "--learner",
        "svm",
        "--splits",
        6,
        "--untracked",
        "--json",
    )
    one, two = (cli("certify", table, *flags, "--workers", count).json for count in (1, 2))
    assert one | {"bundle": None} == two | {"bundle": None}


def test_learners_compete_and_only_the_selected_are_saved(certify, table, here):
    flags = ("--learner", "sklearn.dummy.DummyClassifier", "--learner", "logistic", "--splits", 4)
    certificate = certify(table, *flags, "--out", "b", "--json").json
    assert (certificate["hypotheses"], certificate["selected"]) == (8, 4)
    assert certificate["leading_learner"] == "logistic"
    assert len(list(here.glob("b/model/*.skops"))) == 4
    assert not list(here.glob("home/work/*"))


@pytest.mark.parametrize(
    "flags",
    [
        ("--learner", "tree", "--splits", 6),
        ("--learner", "knn", "--scheme", "all-subsets", "--validation", 0.5),
    ],
)
def test_the_gibbs_model_draws_anew_for_each_call(certify, here, flags):
    certify(saved(noise_table(), here / "t.csv"), *flags, "--subject", "gibbs", "--out", "b")
    model, rows = load("b"), noise_table(6, seed=1)
    answers = [{model.predict(rows[row : row + 1])[0] for _ in range(30)} for row in range(6)]
    assert {"0", "1"} in answers


def test_an_ensemble_of_neighbours_holds_the_rows_once(certify, table, here):
    flags = ("--learner", "knn", "--learner", "knn:k=3", "--select", 1, "--subject", "gibbs")
    assert certify(table, *flags, "--splits", 50, "--out", "b", "--json").json[
        "contains_training_rows"
    ]
    assert sorted(file.name for file in here.glob("b/model/*")) == ["model.json", "rows.parquet"]


def test_the_bound_decides_the_gate_and_the_bundle_is_kept(certify, here):
    five = pd.DataFrame({"x": [0.1, 0.2, 0.3, 9.1, 9.2, 9.3], "label": list("aaabbb")})
    ended = certify(
        saved(five, here / "t.csv"),
        "--learner",
        "knn:scale=none",
        "--max-error",
        0.05,
        "--out",
        "b",
    )
    assert ended.status == 3
    assert read_json("b/certificate.json")["validation_error"] < 0.05
    assert "is above the limit of 5%" in ended.out


def test_a_pipeline_of_ones_own_needs_consent_to_be_a_pickle(certify, cli, here):
    (here / "own_models.py").write_text(
        "from sklearn.pipeline import make_pipeline\n"
        "from sklearn.preprocessing import FunctionTransformer\n"
        "from sklearn.svm import SVC\n"
        "model = make_pipeline(FunctionTransformer(lambda frame: frame[['x0']]), SVC())\n"
    )
    rows = saved(noise_table(), here / "t.csv")
    flags = (rows, "--learner", "own_models:model", "--splits", 2, "--out", "b")
    refused = certify(*flags)
    assert (refused.status, "--allow-pickle" in refused.err, (here / "b").exists()) == (
        2,
        True,
        False,
    )
    assert certify(*flags, "--allow-pickle").status == 0
    assert cli("predict", "b", rows).status == 2
    assert len(predictions(cli("predict", "b", rows, "--allow-pickle"))) == 200
    audit = (
        "audit",
        "b",
        "--data",
        rows,
        "--replay",
        "--untracked",
        "--allow-pickle",
        "--workers",
        1,
    )
    assert "--allow-import" in cli(*audit).err
    assert cli(*audit, "--allow-import").status == 0


def test_flags_override_the_plan_whose_paths_are_its_own(certify, here):
    (here / "plans").mkdir()
    saved(signal_table(), here / "plans" / "rows.csv")
    (here / "plans" / "p.yaml").write_text(
        "data: rows.csv\nlearner: {name: knn, k: 3}\nmax-error: 0.9\nconfidence: 0.9\n"
    )
    plan = certify("plans/p.yaml", "--confidence", 0.99, "--json").json["plan"]
    assert (plan["learner"], plan["max_error"], plan["confidence"]) == (["knn:k=3"], 0.9, 0.99)


@pytest.mark.parametrize("name", ["demo", "ensemble", "vote", "sweep"])
def test_ready_made_plans_run(cli, name):
    command = ("sweep", "--splits", "1,10") if name == "sweep" else ("certify",)
    ended = cli(*command, ROOT / "configs" / f"{name}.yaml", "--untracked", "--workers", 1)
    assert (ended.status, "misclassifies at most" in ended.out) == (0, True)


def test_the_demo_has_nothing_to_ignore(certify):
    certificate = certify(ROOT / "configs" / "demo.yaml", "--json").json
    assert {check["outcome"] for check in certificate["checks"]} == {"passed"}
    assert (certificate["data"]["notices"], certificate["meets_limit"]) == ([], True)


def test_help_starts_with_a_few_flags(cli):
    first = cli("certify", "--help").out.partition("Start here")[2].partition("╭")[0]
    assert re.findall(r"^│ (--\S+)", first, re.MULTILINE)[:2] == ["--target", "--require"]
    assert first.count("│ --") <= 9


def test_a_sweep_reads_its_points_off_one_training(cli, table):
    flags = (
        "--learner",
        "tree",
        "--learner",
        "knn",
        "--scheme",
        "random",
        "--untracked",
        "--workers",
        1,
        "--json",
    )
    ended = cli("sweep", table, *flags, "--splits", "1,4,8", "--select", "1,0.25", "--out", "b")
    runs, certificate = ended.json["runs"], ended.json["certificate"]
    assert [run["splits"] for run in runs] == [1, 4, 8, 1, 4, 8]
    assert certificate["bound"] == min(run["bound"] for run in runs)
    assert ended.err.count("Train members") == 1
    alone = cli("certify", table, *flags, "--splits", 4, "--select", 1, "--confidence", 0.975).json
    assert alone["bound"] == pytest.approx(runs[1]["bound"])
    assert cli("audit", "b", "--data", table, "--replay", "--untracked", "--workers", 1).status == 0


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["--help"], "prefect mlflow sklearn pandas scipy"),
        (["bound", "--errors", "3", "--size", "50"], "prefect mlflow sklearn pandas"),
        (
            ["audit", str(ROOT / "tests/frozen/format-1"), "--untracked"],
            "prefect mlflow sklearn pandas",
        ),
        (["certify", "sklearn:iris", "--learner", "knn", "--untracked"], "prefect mlflow"),
    ],
)
def test_commands_import_no_more_than_they_need(here, arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "gibbscert.cli", *arguments]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    assert "typer" in imported
    assert not set(unwanted.split()) & set(imported)
