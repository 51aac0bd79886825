import json
import os
import resource
import signal

import pytest
from support import (
    PASSWORD,
    eventually,
    finish,
    free_port,
    processes_of,
    run,
    saved,
    signal_table,
    start,
)

pytestmark = pytest.mark.slow
LONG = (
    "certify",
    "table.csv",
    "--learner",
    "random-forest:n_estimators=25",
    "--splits",
    60,
    "--json",
)
QUICK = ("certify", "table.csv", "--learner", "knn")


def checkpoints(home):
    return list(home.path.glob("work/*/*.npy"))


def open_records(home):
    query = "SELECT name FROM {} WHERE state_type IN ('RUNNING', 'PENDING')"
    in_prefect = [home.prefect(query.format(table)) for table in ("flow_run", "task_run")]
    return [*home.runs("attributes.status = 'RUNNING'"), *in_prefect[0], *in_prefect[1]]


def test_four_commands_at_once_in_a_new_workspace(unused_home):
    home = unused_home
    for command in [start(home.path, *QUICK, "--seed", seed % 3) for seed in range(4)]:
        finish(command)
    assert [one.info.status for one in home.runs()] == ["FINISHED"] * 4
    assert home.prefect("SELECT state_type FROM flow_run") == [("COMPLETED",)] * 4
    assert not processes_of(home.path)


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_stopped_run_says_so_in_both_stores(shared_home, sent):
    before = len(checkpoints(shared_home))
    command = start(shared_home.path, *LONG, start_new_session=True)
    eventually(lambda: len(checkpoints(shared_home)) > before)
    (os.killpg if sent == signal.SIGINT else os.kill)(
        command.pid, sent
    )  # Ctrl-C reaches the workers too
    assert "resumes" in finish(command, status=1)[1]
    assert shared_home.runs()[-1].info.status == "KILLED"
    assert set(shared_home.prefect("SELECT state_type FROM flow_run")) == {("CRASHED",)}
    assert not open_records(shared_home)
    eventually(lambda: not processes_of(shared_home.path), 10)
    assert not list(shared_home.path.glob("bundles/*"))


def test_after_sigkill_the_next_command_tidies_up_and_resumes(cli, unused_home):
    home = unused_home
    for stage in ("mlflow/partial-*.db", "prefect/prefect.db", "work/*/*-9.npy"):
        with start(home.path, *LONG) as command:
            eventually(lambda: list(home.path.glob(stage)))  # noqa: B023
            command.kill()
        eventually(lambda: not processes_of(home.path), 30)
    assert open_records(home)

    left = 60 - len(checkpoints(home))
    out, err = run(home.path, *LONG)
    assert f"Train members ({left})" in err
    assert not open_records(home)
    assert [one.info.status for one in home.runs()][-2:] == ["KILLED", "FINISHED"]
    uninterrupted = cli(*LONG, "--untracked").json
    differing = {"attempts": None, "bundle": None}
    assert json.loads(out) | differing == uninterrupted | differing


def test_new_data_at_the_same_path_gets_no_old_member(cli, home):
    with start(home.path, *LONG, "--untracked") as command:
        eventually(lambda: checkpoints(home))
        command.kill()
    saved(signal_table(seed=1), home.table)
    assert "Train members (60)" in cli(*LONG, "--untracked").err


@pytest.mark.parametrize(
    ("variable", "scheme"),
    [
        ("MLFLOW_TRACKING_URI", "http"),
        ("MLFLOW_TRACKING_URI", "postgresql"),
        ("PREFECT_API_URL", "http"),
    ],
)
def test_an_unreachable_server_is_reported_before_training(unused_home, variable, scheme):
    home = unused_home
    address = f"{scheme}://me:{PASSWORD}@127.0.0.1:{free_port()}/api"
    err = run(home.path, *QUICK, status=1, env={variable: address})[1]
    assert ("Cannot reach" in err, variable in err) == (True, True)
    assert (PASSWORD in err, "Find neighbours" in err) == (False, False)


def test_a_write_that_finds_no_room_leaves_no_partial_bundle(unused_home):
    home = unused_home

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (8_000, 8_000))

    command = start(home.path, *QUICK, "--untracked", "--out", "b", preexec_fn=limit)
    assert "disk is full" in finish(command, status=1)[1]
    assert sorted(entry.name for entry in home.path.parent.iterdir()) == ["home", "table.csv"]
