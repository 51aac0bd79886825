"""A weekly job on a database: promotion, comparison, monitoring and refutation."""

import json
import re
import signal
import time

import numpy as np
import pandas as pd
import pytest
import sqlalchemy
from support import (
    PASSWORD,
    eventually,
    holders_of_password,
    processes_of,
    saved,
    start,
    timed_table,
)

pytestmark = pytest.mark.slow
ROWS = timed_table(4_000)


def test_a_model_takes_and_keeps_its_alias_by_comparison_and_is_tagged_when_refuted(
    command, home, postgres, prefect_server
):
    folder, said = home.path.parent, []
    engine = sqlalchemy.create_engine(f"postgresql+psycopg://{postgres}/postgres")
    ROWS.assign(day=pd.to_datetime(ROWS["day"])).to_sql("fruit", engine, index=False)

    def ask(*arguments, status=0):
        said.extend(command(*arguments, status=status))
        return said[-2] + said[-1]

    def rows(condition):
        query = f"SELECT * FROM fruit WHERE label LIKE 's%' AND day {condition}"
        return "--data", f"postgresql://{postgres}/postgres", "--query", query

    def weekly(until, learner, status=0):
        (folder / "p.yaml").write_text("time: day\nwindow: 50d\npromote: fruit@prod\n")
        return ask("certify", "p.yaml", *rows(f"< '{until}'"), "--learner", learner, status=status)

    assert "There was no champion. Registered version 1" in weekly("2025-05-01", "tree:max_depth=1")
    won = weekly("2025-06-01", "logistic")
    assert "On 310 rows" in won and "takes the alias @prod from version 1" in won
    assert "fruit@prod stays" in weekly("2025-07-01", "tree:max_depth=2", status=3)

    new, promote = rows(">= '2025-07-01'"), ("--promote", "fruit@prod")
    assert "not this champion" in ask("compare", "fruit/1", "fruit/1", *new, *promote, status=2)
    ask("compare", "fruit/1", "fruit@prod", *new, *promote, "--margin", 0.5, "--json")
    assert json.loads(said[-2])["promoted"] and "from version 2" in said[-1]

    worse = saved(timed_table(600, 1, "2027-01-01", flipped=0.5), folder / "worse.csv")
    ask("monitor", "fruit@prod", *new, "--untracked")
    assert "It still has @prod" in ask("monitor", "fruit@prod", "--data", worse, status=4)
    ask("audit", "fruit/2", "--fresh", worse, status=4)
    assert "refuted" in ask("compare", "fruit/2", "fruit@prod", *new, *promote, status=2)
    predicted = ask("predict", "fruit@prod", worse)
    assert predicted.startswith("prediction\n") and "needs replacing" in predicted
    assert "have refuted the run" in ask("audit", "fruit@prod", "--untracked", status=4)
    assert len(re.findall(r"promoted .* refuted *\n", ask("runs"))) == 2
    assert "log BUNDLE --register" in weekly("2025-08-01", "tree:max_depth=1", status=3)
    assert "password" in ask(
        "inspect",
        f"postgresql://{postgres}/postgres".replace(PASSWORD, f"{PASSWORD}2"),
        "--query",
        "SELECT 1",
        status=2,
    )
    assert "The query failed" in ask(
        "inspect", rows("")[1], "--query", "DELETE FROM fruit RETURNING *", status=2
    )

    versions = home.mlflow.search_model_versions("name = 'fruit'")
    assert ["gibbscert.refuted" in one.tags for one in versions] == [True, True]
    (watch,) = home.runs("tags.`gibbscert.kind` = 'monitor'")
    history = home.mlflow.get_metric_history(watch.info.run_id, "alarm")
    assert sorted((one.step, one.value) for one in history) == [(1, 0), (2, 1)]
    compared = home.runs("tags.`gibbscert.kind` = 'comparison'")
    assert [one.data.metrics["promoted"] for one in compared] == [1, 0, 1, 0]
    assert not holders_of_password(home, prefect_server)
    assert PASSWORD not in "".join(said)


def test_plans_of_one_name_fire_side_by_side_print_results_and_stop_quietly(certify, home):
    folder = home.path.parent
    certify("table.csv", "--learner", "knn", "--out", "b")
    saved(timed_table(seed=1), folder / "new.csv")
    plans = {"one": "monitor: ../b", "two": "challenger: ../b\nchampion: ../b"}
    for name, text in plans.items():
        (folder / name).mkdir()
        (folder / name / "weekly.yaml").write_text(f"{text}\ndata: ../new.csv\n")
    often = {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    serving = [
        start(home.path, "schedule", f"{name}/weekly.yaml", "--interval", "20s", env=often)
        for name in plans
    ]
    try:
        # On a busy machine, the next firing is skipped before the first has ended.
        lines = [
            next(own for own in one.stdout if re.match(r"[\d :-]+ (?!Skip)\w+: ", own))
            for one in serving
        ]
    finally:
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGINT):
            for one in serving:
                one.send_signal(stop)
            time.sleep(0.3)
    assert "Completed: No alarm, after 1,000 rows" in lines[0]
    assert "Kept: " in lines[1] and "at every look" in lines[1]
    for one in serving:
        assert "Traceback" not in one.communicate(timeout=120)[1]
    assert len(home.prefect("SELECT name FROM deployment")) == 2
    eventually(lambda: not processes_of(home.path), 30)


def test_a_withheld_run_is_logged_with_no_bound_and_is_never_registered(
    command, tracking, tmp_path
):
    is_bad = np.random.default_rng(0).random(300).repeat(10) < 0.2
    saved(timed_table(3_000, flipped=is_bad * 1.0), tmp_path / "t.csv")
    plan = (
        "certify",
        "t.csv",
        "--time",
        "day",
        "--window",
        0.2,
        "--learner",
        "logistic",
        "--register",
        "m@prod",
    )
    bundle = json.loads(command(*plan, "--json", status=3)[0])["bundle"]
    assert "not registered" in command("log", bundle, "--register", "m@prod", status=3)[0]
    command(*plan, "--accept", "error-runs,backtest,order-drift")

    client = tracking.mlflow
    accepted, withheld = client.search_runs(
        [client.get_experiment_by_name("gibbscert").experiment_id]
    )
    assert (withheld.data.params["verdict"], "bound" in withheld.data.metrics) == (
        "withheld",
        False,
    )
    (version,) = client.search_model_versions()
    assert (version.run_id, version.tags["gibbscert.verdict"]) == (accepted.info.run_id, "passed")
    assert version.tags["gibbscert.accepted"] == "backtest, error-runs, order-drift"
    assert "withheld" in command("runs")[0]
    assert "2 of 2 runs passed" in command("audit", "--all", "--untracked")[0]
