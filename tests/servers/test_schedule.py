import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from datetime import datetime

import psutil
import pytest
from support import eventually, processes_of, saved, signal_table, start

pytestmark = pytest.mark.slow


def test_a_schedule_certifies_once_for_each_version_of_the_data(home, webhook):
    folder = home.path.parent
    (folder / "weekly.yaml").write_text(
        # With workers, which must not keep a finished firing alive.
        "data: table.csv\nlearner: logistic\nsplits: 4\nworkers: 2\nmax_error: 0.4\n"
        f"notify: {webhook.address}\n"
    )
    often = {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}

    def ended():
        final = "type IN ('COMPLETED', 'FAILED')"
        return home.prefect(
            f"SELECT name, message FROM flow_run_state WHERE {final} ORDER BY timestamp"
        )

    with start(
        home.path,
        "schedule",
        "weekly.yaml",
        "--interval",
        "15s",
        "--timezone",
        "Europe/Oslo",
        env=often,
    ) as serving:
        try:
            assert "It next fires at 20" in serving.stdout.readline()
            eventually(lambda: len(ended()) >= 2)
            noisy = signal_table().assign(label=signal_table(seed=1)["label"])
            saved(noisy, folder / "next.csv").rename(home.table)
            eventually(lambda: ended()[-1][0] == "Failed")
        finally:
            serving.send_signal(signal.SIGTERM)
        assert "Traceback" not in serving.communicate(timeout=120)[1]

    assert webhook.words()[0] == "Missed" and webhook.words().count("Missed") == 1
    names, messages = zip(*ended(), strict=True)
    assert names[:2] == ("Completed", "Unchanged")
    assert "is above the limit of 40%" in messages[names.index("Failed")]
    assert (
        len(home.runs("attributes.status = 'FINISHED'"))
        == len(list(home.path.glob("bundles/*")))
        == 2
    )
    history = home.prefect(
        "SELECT data FROM artifact WHERE key = 'bound-history' ORDER BY created"
    )[-1][0]
    assert (history.count("table.csv"), "each certificate's own" in history) == (2, True)
    eventually(lambda: not processes_of(home.path), 30)
    assert not home.prefect("SELECT name FROM flow_run WHERE state_type = 'RUNNING'")


def test_a_killed_firing_is_reported_and_a_second_ctrl_c_in_one_ends_quietly(home, webhook):
    plan = "data: table.csv\nlearner: random-forest:n_estimators=200\nsplits: 60\nworkers: 1\n"
    (home.path.parent / "p.yaml").write_text(f"{plan}notify: {webhook.address}\n")
    often = {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    schedule = ("schedule", "p.yaml", "--interval", "20s")

    def training():
        """The process that holds the lock on the folder of the members."""
        for process in processes_of(home.path):
            with suppress(psutil.Error):
                if any(file.path.endswith("-0.lock") for file in process.open_files()):
                    return process
        return None

    with start(home.path, *schedule, env=often, start_new_session=True) as serving:
        try:
            eventually(training).kill()
            assert "killed" in eventually(lambda: webhook.messages)[0]["message"]
            eventually(training)
        finally:
            for _ in range(2):
                os.killpg(serving.pid, signal.SIGINT)
                time.sleep(1.5)
        assert "Traceback" not in serving.communicate(timeout=120)[1]
    eventually(lambda: not processes_of(home.path), 30)


def test_a_firing_is_skipped_while_another_runs_but_not_after_a_kill(home, tracking):
    from gibbscert.flows import scheduled

    folder = home.path.parent
    (folder / "p.yaml").write_text(
        "data: table.csv\nlearner: random-forest:n_estimators=200\nsplits: 60\nworkers: 1\n"
    )
    script = "from gibbscert.flows import scheduled; scheduled('p.yaml')"

    def firing():
        return scheduled("p.yaml", return_state=True).name

    with subprocess.Popen([sys.executable, "-c", script]) as first:
        eventually(lambda: list(home.path.glob("work/*/*.npy")))
        first.send_signal(signal.SIGSTOP)
        try:
            assert firing() == "Skipped"
        finally:
            first.kill()
    (folder / "p.yaml").write_text("data: table.csv\nlearner: knn\nsplits: [1, 10]\n")
    assert firing() == "Completed"
    (folder / "p.yaml").write_text("all: true\ndata: table.csv\n")
    saved(signal_table(seed=1), home.table)
    assert firing() == "Failed"


@pytest.mark.parametrize(
    ("flags", "cure"),
    [
        ((), "--cron"),
        (("--cron", "weekly on Monday"), "five fields"),
        (("--interval", "1d", "--timezone", "Europe/Olso"), "Europe/Oslo"),
    ],
)
def test_a_bad_schedule_is_refused(command, flags, cure):
    assert cure in command("schedule", "p.yaml", *flags, status=2)[1]


def test_a_restart_does_not_put_off_an_interval():
    from gibbscert.configs.job_plans import Timing
    from gibbscert.flows.serving import schedule_of

    _, first = schedule_of(Timing(interval="7d", timezone="Europe/Oslo"))
    assert f"{first:%A %H:%M:%S}" == "Monday 00:00:00"
    assert 0 <= (first - datetime.now().astimezone()).days <= 7
