"""Files, cells and slices that are easily taken for something else."""

import sqlite3
from contextlib import closing

import numpy as np
import pytest
from support import claims_of, saved, signal_table


@pytest.mark.parametrize(
    "name",
    ["licensed_pilots.csv", "license.csv", "Licences.txt", "readme_scores.csv", "license/a.csv"],
)
def test_a_table_is_not_taken_for_a_document_by_how_its_name_starts(read, here, name):
    (here / "f" / name).parent.mkdir(parents=True)
    saved(signal_table(30), here / "f" / "first.csv")
    saved(signal_table(20, seed=1), here / "f" / name)
    assert len(read(here / "f").labels) == 50


@pytest.mark.parametrize("name", ["LICENSE", "licence.txt", "LICENSE-MIT", "Readme.md", "_old.csv"])
def test_a_file_that_is_left_out_is_named(read, here, name):
    saved(signal_table(30), here / "first.csv")
    (here / name).write_text("Anyone may use this.")
    found = read(here)
    assert (len(found.labels), f"Left out {name!r}" in found.notices) == (30, True)


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("({:,.1f})", "{:,.1f} "),
        ("{:.1f}-", "{:.1f}"),
        ("{:.1f} -", "{:.1f}"),
        ("{:.1f}−", "{:.1f}"),
        ("(${:,.1f})", "${:,.1f}"),
        ("$ ({:,.1f})", "$ {:,.1f}"),
        ("({:.1f} €)", "{:.1f} €"),
        ("{:.1f}- €", "{:.1f} €"),
    ],
)
@pytest.mark.parametrize("decimal", [".", ","])
def test_negatives_as_accounts_write_them(read, negative, positive, decimal):
    amounts = np.random.default_rng(0).normal(0, 2_000, 40).round(1)
    amounts[0] = -abs(amounts[0])
    marks = str.maketrans(".,", ",." if decimal == "," else ".,")
    cells = [(negative if x < 0 else positive).format(abs(x)).translate(marks) for x in amounts]
    found = read("balance;label\n" + "".join(f"{cell};a\n" for cell in cells))
    assert found.features["balance"].tolist() == amounts.tolist()


def test_a_first_row_of_such_negatives_is_no_header(read):
    found = read("(1.5),2-,a\n3.5,4,b\n(5.5),6,a\n", target="3")
    assert found.features.to_numpy().tolist() == [[-1.5, -2], [3.5, 4], [-5.5, 6]]


def test_negative_percentages(read):
    found = read("growth,label\n(5%),a\n(2.5)%,b\n7%-,a\n1%,b\n")
    assert found.features["growth"].tolist() == [-0.05, -0.025, -0.07, 0.01]


@pytest.mark.parametrize("cell", ["(-5)", "-5-", "(5", "5-6", "(5)-", "(555) 123", "(a)", "()"])
def test_other_brackets_and_dashes_are_no_numbers(read, cell):
    assert read(f"x,label\n{cell},a\n{cell},b\n").kinds == {"x": "categorical"}


@pytest.mark.parametrize(
    "source", [("sqlite:///a.db", "--query", "SELECT * FROM a"), ("a.parquet",)]
)
def test_columns_of_bytes_are_read_like_any_other(certify, cli, here, source):
    random = np.random.default_rng(0)
    rows = signal_table().assign(
        photo=[random.bytes(40) if row % 9 else None for row in range(300)],
        created_at=[random.bytes(8) for _ in range(300)],
        flag=[b"\xff" if row % 2 else b"\x00" for row in range(300)],
    )
    rows.to_parquet("a.parquet")
    with closing(sqlite3.connect("a.db")) as database:
        rows.to_sql("a", database, index=False)
    run = certify(*source, "--learner", "tree", "--splits", 2, "--out", "b", "--json").json
    kinds = {column["name"]: column["kind"] for column in run["data"]["columns"]["columns"]}
    assert (kinds["photo"], kinds["flag"]) == ("identifier", "categorical")
    assert cli("predict", "b", *source).status == 0


def in_markets(markets, seed=0):
    return signal_table(400, seed).assign(market=np.resize(markets, 400))


@pytest.mark.parametrize("word", ["NA", "N/A"])
def test_a_word_for_missing_is_a_slice_of_its_own(certify, audit, here, word):
    table = saved(in_markets(["EU", word, "", "?"]), here / "t.csv")
    run = certify(table, "--by", "market", "--learner", "tree", "--out", "b", "--json").json
    assert run["data"]["slices"] == {"market": {"": 200, "EU": 100, word: 100}}
    assert f"error {word}" in claims_of(run)
    assert audit("b", "--data", table, "--replay").status == 0


def test_a_monitor_watches_that_slice(certify, cli, here):
    markets = ["EU", "NA", "", "EU", "EU", "", "", "EU"]
    table = saved(in_markets(markets), here / "t.csv")
    certify(table, "--require", "error by market<=0.6", "--learner", "logistic", "--out", "b")
    later = in_markets(markets, seed=1)
    flipped = later["label"].map({"sweet": "sour", "sour": "sweet"})
    later["label"] = later["label"].mask(later["market"] == "NA", flipped)
    ended = cli("monitor", "b", "--data", saved(later, here / "later.csv"), "--untracked")
    assert (ended.status, "NA" in ended.out) == (4, True)
