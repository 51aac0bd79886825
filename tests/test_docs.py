"""The examples of this manual and of the released one run, and the links lead somewhere."""

import doctest
import re
import shlex

import numpy as np
import pandas as pd
import pytest
import skops.io
from made_up_text import tickets
from sklearn.linear_model import LogisticRegression
from support import ROOT, answers_table, blocks, saved, signal_table, timed_table, weekly_table

from gibbscert.configs.measures import MEASURES
from gibbscert.estimator import classifier
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.checks.check_table import CHECKS
from gibbscert.tasks.tracking.history import run_of
from gibbscert.tasks.tracking.store import Store
from gibbscert.tasks.workspace import Workspace

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
RELEASED = ROOT / "tests" / "frozen" / "release-0.2" / "programs"


def each_edition(page, language, released):
    """Run a test on a page's program, and on the released one if that is different."""
    editions = {"\n".join(blocks(page, language)): "now", (RELEASED / released).read_text(): "0.2"}
    return pytest.mark.parametrize("program", editions, ids=editions.values())


def customers(rows, seed, flipped=0.0):
    """Made-up rows with the columns that the pages name, and a share of the labels `flipped`."""
    table = timed_table(rows, seed, flipped=flipped).drop(columns="day").dropna()
    return table.rename(columns={"colour": "Contract", "label": "Churn"}).assign(
        Churn=table["label"].map({"sweet": "Yes", "sour": "No"}),
        gender=np.where(table.index % 2, "Female", "Male"),
        customerID=f"c{seed}-" + table.index.astype(str),
    )


@pytest.fixture
def run_untracked(cli):
    """Run every command of a page that needs no server. Returns what each one printed."""

    def run(page, statuses):
        lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
        said = []
        for line, status in zip(lines, statuses, strict=True):
            _, name, *flags = shlex.split(line.partition(" > ")[0])
            flags += ["--untracked"] * (name != "predict") + ["--workers", 1] * (name == "certify")
            ended = cli(name, *flags)
            assert ended.status == status, ended.out + ended.err
            said.append(ended.out)
        return said

    return run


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


@pytest.mark.slow
@each_edition("tutorial.md", "sh", "tutorial.sh")
def test_the_tutorial(here, run_script, program):
    assert "the confidence is 90%" in run_script(program)


@pytest.mark.slow
@each_edition("churn.md", "sh", "churn.sh")
def test_the_churn_job(here, run_script, program):
    for seed, name in enumerate(("customers.csv", "this-month.csv", "outcomes.csv")):
        rows = signal_table(2_000, seed).dropna().replace({"label": {"sweet": "Yes", "sour": "No"}})
        saved(rows.rename(columns={"label": "Churn", "colour": "InternetService"}), here / name)
    assert "meets all 3 requirements" in run_script(program)
    assert (here / "flagged.csv").read_text().startswith("prediction,score_No,score_Yes\n")


@pytest.mark.slow
@each_edition("existing.md", "sh", "existing.sh")
def test_the_job_of_an_existing_model(here, run_script, program):
    for seed, name in enumerate(("train.csv", "holdout.csv", "new.csv")):
        saved(signal_table(1_000, seed).dropna().rename(columns={"label": "Churn"}), here / name)
    rows = pd.read_csv("train.csv")
    skops.io.dump(LogisticRegression().fit(rows[["size"]], rows["Churn"]), "model.skops")
    said = run_script(program)
    assert "Registered version 1" in said
    assert "--promote" not in program or "takes the alias @prod from version 1" in said


@pytest.mark.slow
def test_the_job_of_promoting(here, run_script):
    def people(rows, seed):
        """A chequered label, which boosting learns and a logistic regression cannot."""
        table = timed_table(rows, seed).dropna()
        is_high = (table["size"] > 0.3) ^ (table["weight"] > 0.3)
        return table.drop(columns=["label", "colour"]).assign(
            sex=np.where(table.index % 2, "Female", "Male"),
            high_income=np.where(is_high, "Yes", "No"),
        )

    for seed, name in enumerate(("people.csv", "new.csv")):
        saved(people(1_000, seed).drop(columns="day"), here / name)
    saved(people(1_500, 2), here / "dated.csv")
    *compared, in_one_run = map(run_script, blocks("promote.md", "sh"))
    assert "The challenger is better" in compared[1]
    assert "takes the alias @prod from version 1" in compared[2]
    assert "window's certificate" in in_one_run and "Registered version 1" in in_one_run


def test_the_job_of_monitoring(here, run_untracked):
    for seed, name in enumerate(("customers.csv", "january.csv", "february.csv")):
        saved(customers(600, seed, flipped=0.4 * (name == "february.csv")), here / name)
    _, january, february = run_untracked("monitor.md", [0, 0, 4])
    assert "No alarm" in january and "Alarm since look 2" in february


@pytest.mark.slow
def test_the_jobs_on_tables_of_predictions(here, run_script):
    for seed, name in enumerate(("answers.csv", "next-week.csv")):
        rows = answers_table(1_000, seed).assign(
            id=lambda rows, seed=seed: rows["id"] + 1_000 * seed
        )
        answer = rows["judge_a"].map({"Yes": 1, "No": 0})
        sex = rows["region"].map({"north": "Female", "south": "Male"})
        saved(rows[["id", "label", "score"]].assign(answer=answer, sex=sex), here / name)
    names = {"judge_a": "judge_RMITIR-GPT4o", "judge_c": "judge_TREMA-nuggets"}
    judged = answers_table(1_000).rename(columns=names)
    saved(judged.assign(query=judged["id"] // 10), here / "judged.csv")
    said = run_script("\n".join(blocks("vendor.md", "sh") + blocks("judges.md", "sh")))
    assert all(text in said for text in ("The audit passed", "No alarm", "is better than"))

    store = Store.open(Workspace())
    run = run_of(store, Bundle.open("best"), "gibbscert")
    assert run.data.metrics["leaderboard/judge_TREMA-nuggets/may_be_best"] == 0
    assert "The audit passed" in run_script(f"gibbscert audit {run.info.run_id} --untracked")


def test_the_job_of_data_that_drift(here, run_untracked):
    rows = weekly_table(31).rename(columns={"label": "direction", "day": "time"})
    saved(rows[:-70], here / "prices.csv")
    saved(rows[-70:], here / "labelled.csv")
    saved(rows.assign(answer=np.where(rows["size"] > 0, "sweet", "sour")), here / "answers.csv")
    certified, looked, of_answers = run_untracked("drift.md", [0, 0, 0])
    assert "from 4 to 10 August 2025" in certified and "next period's certificate" in of_answers
    assert "The certificate held" in looked


def test_the_fairness_review(here, run_untracked):
    saved(customers(2_000, 0), here / "customers.csv")
    saved(customers(400, 1), here / "this-month.csv")
    review, by_contract, flagged = run_untracked("fairness.md", [0, 0, 0])
    assert "gap in recall of 'Yes' across gender" in review
    assert "a threshold for each" in by_contract
    assert flagged.startswith("prediction,customerID\n")


def test_the_diagnostic_study(here, run_untracked):
    saved(customers(400, 2).rename(columns={"Churn": "AHD"}), here / "heart.csv")
    study, weighed = run_untracked("diagnostic.md", [0, 0])
    assert "npv (precision of 'No')" in study and "cost per row" in weighed


@pytest.mark.slow
def test_the_job_of_text(here, run_script):
    for seed, name in enumerate(("tickets.csv", "new-tickets.csv")):
        saved(tickets(seed=seed).rename(columns={"label": "intent"}), here / name)
    (here / "mine.py").write_text(blocks("text.md", "python")[0])
    assert "free text" in run_script("\n".join(blocks("text.md", "sh")))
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


def test_the_readme_lists_every_page():
    readme, *pages = PAGES
    assert not [page.name for page in pages if f"(docs/{page.name})" not in readme.read_text()]


def test_every_page_with_commands_is_run_by_a_test():
    tests = "".join(path.read_text() for path in ROOT.glob("tests/**/test_*.py"))
    with_commands = [page.name for page in PAGES if "```sh" in page.read_text()]
    assert not [name for name in with_commands if f'"{name}"' not in tests]
