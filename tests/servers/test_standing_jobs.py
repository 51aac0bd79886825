"""The manual's pages for the three standing jobs, run against the real servers."""

import json
import re
import shlex
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import blocks, saved, signal_table, timed_table

from gibbscert.configs.job_plans import Timing

pytestmark = pytest.mark.slow


def customers(rows, seed):
    table = signal_table(rows, seed).replace({"label": {"sweet": "Yes", "sour": "No"}})
    return table.rename(columns={"label": "Churn"})


def test_running_unattended(run_script, command, webhook, monkeypatch):
    from gibbscert.flows import scheduled
    from gibbscert.flows.serving import schedule_of

    orders = timed_table(6_000, start="2020-01-01", flipped=[0] * 5_000 + [0.5] * 1_000)
    orders = orders.rename(columns={"label": "fraud", "day": "placed"})

    def arrive(rows):
        with closing(sqlite3.connect("shop.db")) as shop:
            orders[:rows].to_sql("orders", shop, index_label="order_id", if_exists="replace")

    monkeypatch.setenv("ALERTS", webhook.address)
    for plan in blocks("unattended.md", "yaml"):
        # Ten rows a day are too few for the page's limit, and the default learners are slow.
        quick = plan.replace("max_error: 0.2", "max_error: 0.3\nlearner: logistic\nworkers: 1")
        Path(plan.split()[1]).write_text(quick)
    by_hand, schedules, look_back = blocks("unattended.md", "sh")
    arrive(4_000)
    assert "Registered version 1" in run_script(by_hand)
    states = []
    for rows, line in zip((4_500, 6_000), schedules.splitlines(), strict=True):
        _, _, plan, *flags = shlex.split(line)
        schedule_of(
            Timing(**{key[2:]: flags[at + 1] for at, key in enumerate(flags) if at % 2 == 0})
        )
        arrive(rows)
        states.append(scheduled(plan, return_state=True).name)
    assert (states, webhook.words()) == (["Kept", "Failed"], ["Promoted", "Alarm"])

    command("certify", saved(signal_table(), "t.csv"), "--learner", "knn", "--experiment", "<i>")
    shown = run_script(look_back)
    assert re.search(r"promoted +fraud/1 @prod +2020-01-01 to 2021-02-03 +logistic +passed", shown)
    assert re.search(r"kept.*\n.*alarm +fraud/1 @prod +2021-02-04 to 2021-08-22", shown)
    assert "t.csv" not in shown
    everything = json.loads(command("runs", "--json")[0])
    assert [own["experiment"] for own in everything["timeline"]][-2:] == ["gibbscert", "<i>"]
    page = Path(everything["report"]).read_text()
    assert (page.count("<svg"), "<i>" in page, "needs replacing" in page) == (2, False, True)
    assert "Did you mean 'fraud'" in command("runs", "froud", status=2)[1]


def test_auditing(run_script):
    saved(customers(1_000, 0), "customers.csv")
    saved(customers(1_000, 1), "outcomes.csv")
    _, one, registry, fresh = map(run_script, blocks("audit.md", "sh"))
    assert "The audit passed. It reached level 3 of 4" in one
    assert re.search(r"churn +1 +prod +2 +passed +no", registry) and "1 of 1 versions" in registry
    assert "98% interval" in fresh


def test_comparing_variety(run_script, tracking):
    saved(customers(400, 0), "customers.csv")
    assert "ecommend" in run_script("\n".join(blocks("variety.md", "sh")))
    points = tracking.runs("tags.`gibbscert.kind` = 'sweep point'")
    assert points and all(any("uncertified" in key for key in run.data.metrics) for run in points)
