"""The examples of this manual and of the released one run, and the links lead somewhere."""

import doctest
import os
import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import skops.io
from made_up_text import tickets
from sklearn.linear_model import LogisticRegression
from support import ROOT, answers_table, saved, signal_table

from gibbscert.configs.measures import MEASURES
from gibbscert.estimator import classifier
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.checks.check_table import CHECKS
from gibbscert.tasks.tracking.history import run_of
from gibbscert.tasks.tracking.store import Store
from gibbscert.tasks.workspace import Workspace

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "tests" / "frozen" / "release-0.2" / "programs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def each_edition(page, language, released):
    """Run a test on a page's program, and on the released one if that is different."""
    editions = {"\n".join(blocks(page, language)): "now", (RELEASED / released).read_text(): "0.2"}
    return pytest.mark.parametrize("program", editions, ids=editions.values())


@pytest.mark.filterwarnings("error::UserWarning")
@each_edition("python.md", "python", "python.py.txt")
def test_python_examples(here, program):
    exec(program, {})
    assert (here / "bundle" / "report.html").exists()
    assert doctest.testmod(classifier) == (0, 3)


def test_the_released_examples_of_the_bounds():
    exec((RELEASED / "bounds.py.txt").read_text(), names := {})
    assert names["result"].method == "pooled"


@each_edition("commands.md", "yaml", "plan.yaml")
def test_the_example_plan(certify, here, program):
    (here / "plan.yaml").write_text(program)
    assert certify("plan.yaml").status == 0


def run_script(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script], env=os.environ | {"PATH": path}, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.slow
@each_edition("tutorial.md", "sh", "tutorial.sh")
def test_the_tutorial(here, program):
    assert "the confidence is 90%" in run_script(program)


@pytest.mark.slow
@each_edition("churn.md", "sh", "churn.sh")
def test_the_churn_job(here, program):
    for seed, name in enumerate(("customers.csv", "this-month.csv", "outcomes.csv")):
        rows = signal_table(2_000, seed).dropna().replace({"label": {"sweet": "Yes", "sour": "No"}})
        saved(rows.rename(columns={"label": "Churn", "colour": "InternetService"}), here / name)
    assert "meets all 3 requirements" in run_script(program)
    assert (here / "flagged.csv").read_text().startswith("prediction,score_No,score_Yes\n")


@pytest.mark.slow
@each_edition("existing.md", "sh", "existing.sh")
def test_the_job_of_an_existing_model(here, program):
    for seed, name in enumerate(("train.csv", "holdout.csv", "new.csv")):
        saved(signal_table(1_000, seed).dropna().rename(columns={"label": "Churn"}), here / name)
    rows = pd.read_csv("train.csv")
    skops.io.dump(LogisticRegression().fit(rows[["size"]], rows["Churn"]), "model.skops")
    assert "takes the alias @prod from version 1" in run_script(program)


@pytest.mark.slow
def test_the_jobs_on_tables_of_predictions(here):
    for seed, name in enumerate(("answers.csv", "next-week.csv")):
        rows = answers_table(1_000, seed).assign(
            id=lambda rows, seed=seed: rows["id"] + 1_000 * seed
        )
        answer = rows["judge_a"].map({"Yes": 1, "No": 0})
        saved(rows[["id", "region", "label", "score"]].assign(answer=answer), here / name)
    saved(answers_table(1_000).assign(query=lambda rows: rows["id"] // 10), here / "judged.csv")
    said = run_script("\n".join(blocks("vendor.md", "sh") + blocks("judges.md", "sh")))
    assert all(text in said for text in ("The audit passed", "No alarm", "is better than"))

    store = Store.open(Workspace())
    run = run_of(store, Bundle.open("best"), "gibbscert")
    assert run.data.metrics["leaderboard/judge_c/may_be_best"] == 0
    assert "The audit passed" in run_script(f"gibbscert audit {run.info.run_id} --untracked")


@pytest.mark.slow
def test_the_job_of_text(here):
    for seed, name in enumerate(("tickets.csv", "new-tickets.csv")):
        saved(tickets(seed=seed).rename(columns={"label": "intent"}), here / name)
    (here / "mine.py").write_text(blocks("text.md", "python")[0])
    own = "gibbscert certify tickets.csv --target intent --learner mine.pipeline --untracked"
    assert "free text" in run_script("\n".join([*blocks("text.md", "sh"), own]))
    assert (here / "routed.csv").read_text().startswith("prediction\nintent ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    for file, _, section in re.findall(r"\]\((?!http)([^)#]*)(#([^)]*))?\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists()
        if section:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert section in [
                re.sub(r"[^\w -]", "", one.lower()).replace(" ", "-") for one in headings
            ]


def test_the_manual_describes_every_check_and_measure():
    checks, claims = ((ROOT / "docs" / page).read_text() for page in ("checks.md", "claims.md"))
    assert not [name for name in CHECKS if f"`{name}`" not in checks]
    assert not [name for name in MEASURES if f"`{name}" not in claims]
