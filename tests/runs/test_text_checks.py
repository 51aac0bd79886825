"""Which columns are free text, and what the checks make of honest and flawed tables of it."""

import numpy as np
import pandas as pd
import pytest
from made_up_text import SINGLE, WORDS, tickets
from support import saved, signal_table

from gibbscert.configs import Plan
from gibbscert.tasks.checks.check import BeforeTraining
from gibbscert.tasks.checks.check_table import check_before_training
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.data.column_kinds import guess_kind
from gibbscert.tasks.producers.labelled import read_labelled

SENTENCES = tickets(60)["ticket"]
NAMES = [f"{one} {other}".title() for one, other in zip(WORDS[:60], WORDS[60:120], strict=True)]
STREETS = [f"{place + 1} {name} Road, Leeds LS{place} 4AP" for place, name in enumerate(NAMES)]
CHINESE = [
    "".join(map(chr, row)) for row in np.random.default_rng(0).integers(19_968, 20_500, (60, 14))
]


def doubts(rows, **settings):
    plan, cells = Plan(**settings), cells_from_frame(rows.reset_index(drop=True))
    run = BeforeTraining(plan, read_labelled(cells, plan, "t").table, cells)
    return {check.name: check.outcome for check in check_before_training(run) if check.warns}


def shuffled(*parts):
    return pd.concat(parts).sample(frac=1, random_state=0)


def retyped(rows):
    return rows.assign(ticket=rows["ticket"].str.upper().str.replace(" ", "  ") + "!")


@pytest.mark.parametrize(
    ("name", "values", "kind"),
    [
        ("x", SENTENCES, "free-text"),
        ("x", SENTENCES.str.upper(), "free-text"),
        ("x", SENTENCES.repeat(3), "free-text"),
        ("x", tickets(600)["ticket"].repeat(12), "free-text"),
        ("x", CHINESE, "free-text"),
        ("headline", SENTENCES.str.title(), "free-text"),
        ("x", SENTENCES.repeat(12), "categorical"),
        ("x", NAMES, "identifier"),
        ("x", [f"Dr {name} de {name}" for name in NAMES], "text"),
        ("x", STREETS, "text"),
        ("x", [street.lower() for street in STREETS], "text"),
        ("HomeAddress", SENTENCES, "text"),
    ],
)
def test_sentences_are_free_text_and_names_and_addresses_are_not(name, values, kind):
    assert guess_kind(name, pd.Series(list(values)), ".").kind == kind


def test_a_flag_names_text_that_is_too_short_to_be_recognised(cli, here):
    rows = tickets().assign(ticket=lambda rows: rows["ticket"].str[:17])
    table = saved(rows, here / "t.csv")
    assert "--text ticket" in " ".join(cli("inspect", table).out.split())
    assert cli("inspect", table, "--text", "ticket", "--json").json["free_text"] == ["ticket"]
    for flags in (("--text", "label"), ("--text", "ticket", "--drop", "ticket")):
        assert cli("inspect", table, *flags).status == 2


def honest_tables():
    random, rows = np.random.default_rng(0), tickets(1_000)
    stock = random.choice(["thanks", "ok", "please call me back today", None], 1_000)
    plan = random.choice(list("abc"), 1_000)
    yield rows
    yield tickets(1_000, classes=40)
    yield rows.assign(ticket=rows["ticket"].mask(random.random(1_000) < 0.5, stock))
    yield rows.assign(plan=plan, tier=plan, age=random.integers(18, 90, 1_000))
    yield rows.assign(desk=rows["label"].mask(random.random(1_000) < 0.15, "intent 0"))
    yield signal_table(1_000).assign(remark=rows["ticket"].mask(random.random(1_000) < 0.8))
    yield shuffled(rows, rows[:5])


@pytest.mark.parametrize("rows", list(honest_tables()))
def test_honest_text_raises_no_doubt(rows):
    assert doubts(rows) == {}


def copied_tables():
    rows, clean = tickets(600, noise=0.3), tickets(600, noise=0)
    yield shuffled(rows, retyped(rows[:150]))
    yield shuffled(clean, clean, clean[:300])
    yield shuffled(rows, rows).assign(size=np.random.default_rng(0).normal(size=1_200))
    rare = clean[clean["label"] == "intent 0"][:15]
    yield shuffled(clean[clean["label"] != "intent 0"], *[rare] * 5)


@pytest.mark.parametrize("rows", list(copied_tables()))
def test_copies_of_a_text_are_repeated_rows_and_no_sources(rows):
    assert doubts(rows) == {"repeated-rows": "stop"}
    assert "stop" not in doubts(rows, group_repeats=True).values()


def test_grouped_copies_count_once_and_replay(certify, audit, here):
    table = saved(shuffled(tickets(), retyped(tickets())), here / "t.csv")
    run = certify(table, *SINGLE, "--group-repeats", "--out", "b", "--json").json
    assert run["data"]["units"] == 300
    assert audit("b", "--data", table, "--replay").json["verdict"] == "passed"


def test_writers_with_words_of_their_own_are_sources():
    random = np.random.default_rng(0)
    writers = random.integers(60, size=900)
    habits = pd.Series([" ".join(WORDS[100 + 3 * one : 103 + 3 * one]) for one in writers])
    rows = tickets(900, noise=1).assign(ticket=lambda rows: rows["ticket"] + " " + habits)
    rows = rows.assign(label=random.integers(2, size=60)[writers], writer=WORDS[writers])
    assert doubts(rows)["repeated-identifier"] == "stop"
    assert doubts(rows, drop="writer")["repeated-identifier"] == "stop"


def test_a_leak_beside_text_or_inside_it_stops():
    rows = tickets(600, noise=0.4)
    assert doubts(rows.assign(queue=rows["label"])) == {"label-leak": "stop"}
    table = signal_table(600)
    table["note"] = rows["ticket"] + " closed as " + table["label"]
    assert doubts(table) == {"label-leak": "stop"}
    is_filled = (table["label"] == table["label"][0]) & (table.index % 20 > 0)
    assert doubts(table.assign(note=rows["ticket"].where(is_filled))) == {"label-leak": "stop"}
    assert doubts(table.assign(note=rows["ticket"].where(table.index % 3 > 0))) == {}


def test_text_that_gives_the_label_exactly_stops_beside_idle_columns_too():
    rows = tickets(600, noise=0).assign(age=np.random.default_rng(0).normal(size=600))
    assert doubts(rows) == {"label-leak": "stop"}


def test_text_that_changes_with_time_or_lacks_labels_is_found():
    rows = tickets(1_000)
    days = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(1_000) // 10, "D")
    drifted = rows.assign(day=days.strftime("%Y-%m-%d"))
    drifted.loc[800:, "ticket"] = rows["ticket"].str[::-1]
    assert doubts(drifted) == {"order-drift": "stop"}
    unlabelled = tickets(300, seed=1).assign(
        ticket=lambda rows: rows["ticket"].str.lower() + " " + WORDS[399], label=None
    )
    assert doubts(shuffled(rows, unlabelled)) == {"missing-labels": "stop"}
