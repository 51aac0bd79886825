"""A schedule renews the next period's certificate, and keeps the record of those that held."""

import numpy as np
import pytest
from support import eventually, run, saved, start, weekly_table

from gibbscert.tasks.bundle.folder import Bundle

pytestmark = pytest.mark.slow


def test_firings_keep_the_periods_and_the_learner_and_record_each_outcome(home, command, webhook):
    from gibbscert.flows import scheduled

    folder = home.path.parent
    rows = weekly_table(33, flipped=[0] * 31 + [0.6, 0])
    (folder / "p.yaml").write_text(
        "data: table.csv\ntime: day\nlearner: [logistic, tree]\nworkers: 1\n"
        f"notify: {webhook.address}\n"
    )

    def firing(until):
        saved(rows[rows["day"] < until], home.table)
        state = scheduled("p.yaml", return_state=True)
        return f"{state.name} {state.message}"

    first, midweek, second, third = map(
        firing, ("2025-08-04", "2025-08-07", "2025-08-13", "2025-08-18")
    )
    assert first.startswith("Completed") and "from 4 to 10 August" in first
    assert midweek.startswith("Unchanged No period has ended")
    assert "of the rows from 11 to 17 August" in second and "4 to 10 August 2025 held" in second
    assert "did not hold" in third and "1 of 2 held" in third

    assert webhook.words().count("Alarm") == 1
    broken = sorted(home.path.glob("bundles/*"))[1]
    assert "did not hold" in command("audit", broken, status=4)[0]

    (record,) = home.runs("tags.`gibbscert.kind` = 'record'")
    shares = home.mlflow.get_metric_history(record.info.run_id, "share_held")
    assert sorted((one.step, one.value) for one in shares) == [(1, 1), (2, 0.5)]
    assert record.data.metrics["outcome"] > record.data.metrics["bound"]
    # The first walk's 22 periods and its race's 6 fits, and one new period twice. The model of
    # all rows is fitted for each of the three.
    assert len(list(home.path.glob("walks/*/*.npy"))) == 22 + 6 + 2 + 3


def test_older_rows_do_not_let_a_walk_test_on_those_that_chose_its_learner(home, command):
    from gibbscert.flows import scheduled

    rows = weekly_table(50)
    is_recent = rows["day"] >= "2025-05-26"  # the last 30 weeks
    is_round = rows["size"] ** 2 + rows["weight"] ** 2 < 1.4  # which only the tree can learn
    rows["label"] = rows["label"].where(~is_recent, np.where(is_round, "sweet", "sour"))
    (home.path.parent / "p.yaml").write_text(
        "data: table.csv\ntime: day\nlearner: [logistic, tree]\nworkers: 1\n"
    )
    for table in (rows[is_recent], rows):
        saved(table, home.table)
        scheduled("p.yaml", return_state=True)

    first, second = (Bundle.open(path).certificate for path in sorted(home.path.glob("bundles/*")))
    assert second.data.period.window_from < first.data.period.trained_until
    assert (first.leading_learner, second.leading_learner) == ("tree", "logistic")


def test_a_killed_walk_resumes_on_dask_with_the_same_claims(cli, home):
    saved(weekly_table(), home.table)
    plan = ("certify", "table.csv", "--time", "day", "--learner", "random-forest", "--untracked")
    plan += ("--accept", "rising-surprises")  # by chance, these rows trip it
    with start(home.path, *plan, "--workers", 1) as killed:
        finished = eventually(lambda: list(home.path.glob("walks/*/*.npy"))[3:])
        killed.kill()
    _, err = run(home.path, *plan, "--dask", "local", "--workers", 2, "--out", "b")
    assert 0 < int(err.split("Walk forward (")[1].split(")")[0]) <= 23 - 2 - len(finished)
    replay = ("--data", "table.csv", "--replay", "--workers", 1, "--untracked")
    assert "every past period gave the recorded counts" in cli("audit", "b", *replay).out
