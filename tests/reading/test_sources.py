"""Folders, globs and SQLite. PostgreSQL is among the server tests."""

import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from support import PASSWORD, free_port, predictions, saved, signal_table

from gibbscert.configs import InputError, load_audit_plan, load_plan
from gibbscert.configs.environment import redacted

ALL = ("--query", "SELECT * FROM fruit")


@pytest.fixture
def fruit(here):
    rows = signal_table()
    with closing(sqlite3.connect(here / "shop.db")) as database:
        rows.to_sql("fruit", database, index=False)
    saved(rows, here / "table.csv")
    return rows


def test_every_source_of_the_same_rows_has_one_fingerprint(cli, here, fruit):
    (here / "weeks").mkdir()
    saved(fruit[:100], here / "weeks" / "1.csv")
    saved(fruit[:0], here / "weeks" / "2.csv")
    fruit[100:200].iloc[:, ::-1].to_parquet(here / "weeks" / "3.parquet")
    fruit[200:].rename(columns=str.upper).to_csv(here / "weeks" / "4.csv.gz", index=False)
    for name in ("_SUCCESS", ".DS_Store", "README.md"):
        (here / "weeks" / name).write_text("no table")
    fruit.to_parquet(here / "lake", partition_cols=["colour"])
    saved(fruit, here / "table[1].csv")
    sources = ["table.csv", "table[1].csv", "weeks", "weeks/*.*", "lake", "lake/**/*.parquet"]
    found = [cli("inspect", one, "--json").json for one in sources]
    found.append(cli("inspect", "sqlite:///shop.db", *ALL, "--json").json)
    assert len({one["sha256"] for one in found}) == 1 and found[0]["rows"] == 300
    assert "Left out '2.csv', with no rows of data." in found[2]["notices"]


def test_a_query_is_certified_audited_and_predicted_and_stays_text(
    cli, certify, audit, here, fruit
):
    (here / "plans").mkdir()
    (here / "plans" / "p.yaml").write_text(
        "data: sqlite:///../shop.db\nquery: SELECT * FROM fruit WHERE '%s :x ?' LIKE '%'\n"
    )
    assert (
        certify("plans/p.yaml", "--learner", "knn", "--out", "b", "--json").json["data"]["name"]
        == "shop.db"
    )
    assert audit("b", "--data", "table.csv", "--replay").status == 0
    assert audit("b", "--data", "sqlite:///shop.db", *ALL).status == 0
    assert "needs a query" in audit("b", "--data", "sqlite:///shop.db").err
    assert (
        cli("predict", "b", "sqlite:///shop.db", *ALL).out == cli("predict", "b", "table.csv").out
    )
    assert len(predictions(cli("predict", "b", "table.csv"))) == 300


def test_whole_numbers_beside_a_null_keep_their_digits(cli, fruit):
    query = "SELECT *, CASE WHEN size > 0 THEN 9007199254740992 + (weight > 0) END AS n FROM fruit"
    flags = ("--categorical", "n", "--by", "n", "--learner", "knn", "--json")
    made = cli("certify", "sqlite:///shop.db", "--query", query, *flags, "--untracked")
    assert list(made.json["data"]["slices"]["n"]) == ["", "9007199254740992", "9007199254740993"]


@pytest.mark.parametrize(
    ("source", "query", "cause"),
    [
        ("sqlite:///shop.db", None, "needs a query"),
        ("sqlite:///shop.db", "SELECT * FROM fruit WHERE 0", "gave no rows"),
        ("sqlite:///shop.db", "SELECT * FROM veg", "no such table: veg"),
        ("sqlite:///shop.db", "DROP TABLE fruit", "readonly"),
        ("sqlite:///absent.db", "SELECT 1", "no such file"),
        ("nosuch://a/b", "SELECT 1", "no driver"),
        ("table.csv", "SELECT 1", "--query is for a database"),
        ("absent/*.csv", None, "No table is there"),
        ("postgresql://u:{secret}@127.0.0.1:{port}/d", "SELECT 1", "Cannot connect"),
        ("postgresql://u@127.0.0.1:{port}/d?password={secret}", "SELECT 1", "Cannot connect"),
        ("postgresql://u:a@{secret}@127.0.0.1:{port}/d", "SELECT 1", "%40"),
    ],
)
def test_a_bad_source_is_explained_and_left_as_it_was(cli, here, fruit, source, query, cause):
    before = {file: file.read_bytes() for file in here.iterdir()}
    source = source.format(secret=PASSWORD, port=free_port())
    ended = cli("inspect", source, *(("--query", query) if query else ()))
    assert (ended.status, cause in ended.err, PASSWORD in ended.err) == (2, True, False)
    assert {file: file.read_bytes() for file in here.iterdir()} == before


def test_files_that_do_not_belong_together_are_refused(cli, here, fruit):
    saved(fruit.rename(columns={"size": "girth"}), here / "table2.csv")
    assert "lacks 'size' and adds 'girth'" in cli("inspect", "table*.csv").err
    fruit.to_csv(here / "table2.csv", index=False, sep=";", decimal=",")
    assert "has decimal commas" in cli("inspect", "table*.csv").err


def test_a_file_of_whole_numbers_takes_the_others_decimal_comma(read, tmp_path):
    (tmp_path / "1.csv").write_text("x;label\n1;a\n2;b\n")
    (tmp_path / "2.csv").write_text("x;label\n1,5;a\n2,250;b\n")
    pd.testing.assert_series_equal(
        read(tmp_path).features["x"], pd.Series([1, 2, 1.5, 2.25], name="x")
    )


def test_no_plan_holds_a_password_and_no_complaint_quotes_one(cli, here):
    address = f"postgresql://u:{PASSWORD}@127.0.0.1/d"
    plans = (load_plan(address, query="q"), load_audit_plan("b", fresh=address, query="q"))
    assert PASSWORD not in "".join(repr(one) + one.model_dump_json() for one in plans)
    assert plans[0].source.whole_address == address
    (here / "p.yaml").write_text(f"data: 'postgresql://{'u' * 60}:{PASSWORD}@h' oops\n")
    for arguments in (["p.yaml"], ["sklearn:iris", "--unlabeled", address]):
        ended = cli("certify", *arguments)
        assert (ended.status, PASSWORD in ended.err) == (2, False)


@pytest.mark.parametrize(
    "address",
    [
        "bigquery://project/sales?credentials_base64={}",
        "postgresql:///?conninfo=host%3D127.0.0.1+password%3D{}",
        "mssql+pyodbc:///?odbc_connect=DSN%3Dshop%3BPWD%3D{}",
        "mssql+pyodbc://127.0.0.1/shop?driver=FreeTDS%3BPWD%3D{}",
        "db2://127.0.0.1/shop;credential={}",
        "trino://u@127.0.0.1/shop?sslmode=require&never_heard_of={}",
    ],
)
def test_only_the_safe_parts_of_an_address_are_kept_and_two_stay_two(address):
    wholes = [address.format(PASSWORD + end) for end in "12"]
    plans = [load_plan(whole, query="q") for whole in wholes]
    assert PASSWORD not in "".join(one.model_dump_json() + str(one.source) for one in plans)
    assert [one.source.whole_address for one in plans] == wholes
    assert ("sslmode=require" in plans[0].data) == ("sslmode" in address)
    assert PASSWORD not in redacted(f"Cannot use {wholes[0]}.")


@pytest.mark.parametrize(
    "address",
    [
        "jdbc:postgresql://127.0.0.1/shop?user=u&password={}",
        "jdbc:oracle:thin:u/{}@127.0.0.1:1521:shop",
        "Driver=FreeTDS;Server=127.0.0.1;Pwd={}",
        "host=127.0.0.1 password={}",
    ],
)
def test_a_drivers_own_connection_string_is_refused_unquoted(address):
    with pytest.raises(InputError, match="must be rewritten") as refused:
        load_plan(address.format(PASSWORD))
    assert PASSWORD not in str(refused.value) + redacted(address.format(PASSWORD))


def test_an_address_whose_options_stayed_in_another_process_is_not_used_without_them(cli, fruit):
    assert cli("inspect", "sqlite:///shop.db?cached_statements=5", *ALL).status == 0
    assert "plan's YAML file" in cli("inspect", "sqlite:///shop.db?hidden=0123456789ab", *ALL).err


def test_a_folder_follows_links_skips_hidden_folders_and_keeps_partitions_as_written(read, here):
    for folder in ("lake/code=01", "lake/.trash", "elsewhere"):
        (here / folder).mkdir(parents=True)
        (here / folder / "rows.csv").write_text("x,label\n1.5,yes\n2.5,no\n")
    (here / "lake" / "code=1").symlink_to(here / "elsewhere")
    assert read(here / "lake").cells.frame["code"].tolist() == ["01", "01", "1", "1"]


def test_mixed_decimal_marks_name_the_first_file_of_each_kind(read, here):
    (here / "weeks").mkdir()
    (here / "weeks" / "0.csv").write_text("x;label\n1,5;yes\n2,5;no\n")
    for week in range(1, 10):
        (here / "weeks" / f"{week}.csv").write_text("x,label\n1.5,yes\n2.5,no\n")
    with pytest.raises(InputError, match=r"0\.csv has decimal commas, and .*1\.csv has points"):
        read(here / "weeks")


def test_a_sqlite_file_may_be_opened_read_only_from_a_plan_in_another_folder(cli, here):
    (here / "plans").mkdir()
    with closing(sqlite3.connect(here / "plans" / "shop.db")) as shop:
        signal_table().to_sql("fruit", shop, index=False)
    (here / "plans" / "p.yaml").write_text(
        "data: sqlite:///file:shop.db?mode=ro&uri=true\nquery: SELECT * FROM fruit\nlearner: knn\n"
    )
    assert cli("certify", "plans/p.yaml", "--untracked", "--json").json["data"]["rows"] == 300
