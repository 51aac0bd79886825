"""An audit of every version that has an alias, in a real registry."""

import json
import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support import answers_table, later, saved, signal_table, timed_table

pytestmark = pytest.mark.slow


@pytest.fixture
def register(command, home):
    def registered(name, data, *flags):
        command("certify", data, "--learner", "tree", "--workers", 1, "--register", name, *flags)

    return registered


def audits(command, *flags, status=0):
    found = json.loads(command("audit", "--registry", *flags, "--json", status=status)[0])
    return {f"{own['name']}/{own['version']}": own for own in found["audits"]}


def test_each_version_is_held_against_its_own_table_and_any_trusted_key(command, home, register):
    for name in ("ann", "bob", "eve"):
        command("keygen", name)
    for seed, (name, signer) in enumerate([("a@old", "ann"), ("a@old", "bob"), ("b@prod", "ann")]):
        table = saved(signal_table(seed=seed), f"{seed}.csv")
        register(name, table, "--splits", 2, "--sign", signer, "--experiment", signer)
    saved(signal_table(seed=9), "2.csv")
    keys = ("--key", "ann.pub", "--key", "bob.pub")

    found = audits(command, *keys, "--replay", "--workers", 1)
    assert {name: own["level"] for name, own in found.items()} == {"a/2": 3, "b/1": 1}
    assert "the rows (--data)" in found["b/1"]["unchecked"]
    moved = saved(signal_table(seed=2), "moved.csv")
    assert audits(command, "b*", "--data", moved, "--untracked")["b/1"]["level"] == 2
    of_one_key = audits(command, "--key", "ann.pub", "--key", "eve.pub", "--untracked", status=4)
    assert [own["verdict"] for own in of_one_key.values()] == ["failed", "passed"]

    command("monitor", "a@old", "--data", saved(later(300, 5, 0.6), "new.csv"), status=4)
    home.mlflow.set_model_version_tag("b", "1", "bound", "0.001")
    home.mlflow.create_registered_model("foreign")
    home.mlflow.create_model_version("foreign", Path("nothing").resolve().as_uri())
    home.mlflow.set_registered_model_alias("foreign", "prod", "1")
    out = command("audit", "--registry", *keys, status=4)[0]
    assert re.findall(r"^  (\w+) +(\d) +(\w+) +(\d) +(\w+) +(\w+)", out, re.MULTILINE) == [
        ("a", "2", "old", "2", "failed", "yes"),
        ("b", "1", "prod", "0", "failed", "no"),
        ("foreign", "1", "prod", "0", "inconclusive", "no"),
    ]
    assert "tag bound is 0.001" in out and out.endswith("0 of 3 versions passed. Refuted: 1.\n")
    assert "0 of 1 runs passed" in command("audit", "--all", "--experiment", "bob", status=4)[0]


def test_a_table_that_grew_is_cut_and_no_server_is_called_on_the_records_word(
    command, register, postgres, monkeypatch
):
    import sqlalchemy

    rows = timed_table(1_200)
    with closing(sqlite3.connect("shop.db")) as shop:
        rows[:1_000].to_sql("fruit", shop, index=False)
        query = ("--query", "SELECT * FROM fruit")
        register("grows", "sqlite:///shop.db", *query, "--time", "day", "--window", 0.3)
        rows[1_000:].to_sql("fruit", shop, index=False, if_exists="append")
    engine = sqlalchemy.create_engine(f"postgresql+psycopg://{postgres}/postgres")
    signal_table().to_sql("fruit", engine, index=False)
    user, password, host = re.split("[:@]", postgres, maxsplit=2)
    monkeypatch.setenv("PGPASSWORD", password)
    register("served", address := f"postgresql://{user}@{host}/postgres", *query, "--splits", 2)

    def levels(*flags):
        return [own["level"] for own in audits(command, *flags, "--untracked").values()]

    assert (levels(), levels("--data", address)) == ([2, 1], [2, 2])


def test_an_empty_registry_is_no_pass(command, home):
    assert "has an alias" in command("audit", "--registry", status=2)[1]


def test_a_model_cannot_borrow_the_certificate_of_a_table_of_answers(command, home):
    command("certify", saved(answers_table(), "answers.csv"), "--predictions", "judge_a")
    (run,) = home.runs()
    Path("theirs").mkdir()
    Path("theirs/MLmodel").touch()
    home.mlflow.create_registered_model("theirs")
    home.mlflow.create_model_version("theirs", Path("theirs").resolve().as_uri(), run.info.run_id)
    home.mlflow.set_registered_model_alias("theirs", "prod", "1")
    assert "nothing ties this version" in command("audit", "--registry", status=4)[0]
