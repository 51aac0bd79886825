"""Certificates from a table of labels and answers, for models that we never see."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta
from sklearn.metrics import roc_auc_score
from support import answers_table, claims_of, editing, read_json, redo_hashes, saved

from gibbscert.bounds import gaffke_bound, gibbs_bound
from gibbscert.configs import InputError
from gibbscert.estimator import certify_predictions, load

ROWS = 600
TABLE = answers_table(ROWS)
JUDGES = ["judge_a", "judge_b", "judge_c"]
VENDOR = TABLE.drop(columns=JUDGES[1:])


def holdout_bound(mistakes, rows, delta):
    return beta.ppf(1 - delta, mistakes + 1, rows - mistakes)


def mistakes(column, table=TABLE):
    return int((table[column] != table["label"]).sum())


@pytest.fixture
def run(certify, here):
    return lambda table, *flags: certify(saved(table, here / "t.csv"), *flags)


def test_one_column_gets_the_holdout_bound_and_a_bundle_with_no_model(run, cli, audit, here):
    found = run(VENDOR, "--predictions", "judge_a", "--by", "region", "--out", "b", "--json").json
    assert found["bound"] == pytest.approx(holdout_bound(mistakes("judge_a"), ROWS, 0.05))
    assert {"precision Yes north", "recall No south"} <= claims_of(found).keys()
    assert (found["subject"], found["contains_training_rows"], "leaderboard" in found) == (
        "single",
        False,
        False,
    )
    assert "models-fixed-in-advance" in found["assumptions"]
    assert {file.name for file in (here / "b").iterdir()} == {
        "manifest.json",
        "certificate.json",
        "evidence.json",
        "report.html",
    }

    ended = cli("predict", "b", "t.csv")
    assert (ended.status, "no model" in ended.err) == (2, True)
    with pytest.raises(InputError, match="no model"):
        load("b")
    shuffled = saved(VENDOR.sample(frac=1, random_state=0).iloc[:, ::-1], here / "other.csv")
    findings = {
        one["name"]: one["outcome"] for one in audit("b", "--data", shuffled).json["findings"]
    }
    assert (findings["data"], findings["replay"]) == ("passed", "passed")


def test_the_best_of_several_pays_for_the_choice(run):
    ended = run(TABLE, "--predictions", "judge_*", "--require", "recall(Yes)>=0.7", "--out", "b")
    found = read_json("b/certificate.json")
    expected = {name: holdout_bound(mistakes(name), ROWS, 0.05 / 3) for name in JUDGES}
    assert {one["name"]: one["bound"] for one in found["leaderboard"]} == pytest.approx(expected)
    assert (
        found["bound"] == found["leaderboard"][0]["bound"] == pytest.approx(min(expected.values()))
    )
    alone = holdout_bound(min(map(mistakes, JUDGES)), ROWS, 0.05)
    assert found["terms"]["selectivity_price"] == pytest.approx(found["bound"] - alone)

    best = TABLE[TABLE["label"] == "Yes"]
    missed = mistakes(found["leaderboard"][0]["name"], best)
    assert claims_of(found)["recall Yes"].bound == pytest.approx(
        1 - holdout_bound(missed, len(best), 0.05 / 3)
    )
    assert all(word in ended.out for word in ("may be the best", "revised on these rows"))


@pytest.mark.parametrize("models", [2, 12])
def test_a_model_is_ruled_out_just_if_the_paired_test_shows_a_better_one(models):
    """The first two differ on `lead` rows, all in the first's favour. That is a sign test."""
    labels = np.resize(["a", "b"], 500)

    def may_be_best(lead):
        wrong = [range(50), range(50 + lead), *[range(300)] * (models - 2)]
        table = pd.DataFrame(
            {
                f"m{at}": np.where(np.isin(range(500), own), "x", labels)
                for at, own in enumerate(wrong)
            }
        )
        certificate, _ = certify_predictions(
            table.assign(label=labels), "label", options={"accept": "order-drift"}
        )
        return next(one.may_be_best for one in certificate.leaderboard if one.name == "m1")

    enough = int(np.ceil(-np.log2(0.05 / (models - 1))))
    assert (may_be_best(enough - 1), may_be_best(enough)) == (True, False)


def test_select_gives_the_papers_ensemble():
    certificate, chosen = certify_predictions(
        TABLE, "label", select=2 / 3, options={"predictions": "judge_*"}
    )
    assert sorted(chosen) == sorted(sorted(JUDGES, key=mistakes)[:2])
    assert certificate.bound == gibbs_bound([mistakes(name) for name in chosen], ROWS, 3).bound
    assert "best 2 of 3 models" in str(certificate)


def test_with_costs_the_cheapest_is_chosen():
    table = TABLE.assign(judge_c="Yes")
    certificate, chosen = certify_predictions(
        table, "label", options={"predictions": "judge_*", "cost": "Yes=50"}
    )
    assert chosen == ["judge_c"]
    assert certificate.leaderboard[0].estimate == pytest.approx((table["label"] == "No").mean())
    assert certificate.leaderboard[0].bound == claims_of(certificate)["cost"].bound


def test_rows_from_few_queries_stop_the_run_until_queries_are_counted(run, cli, here):
    query = np.arange(ROWS) % 20
    is_wrong = np.random.default_rng(0).random(ROWS) < np.where(query % 4, 0.05, 0.7)
    answer = TABLE["label"].where(~is_wrong, TABLE["label"].map({"Yes": "No", "No": "Yes"}))
    table = TABLE[["label"]].assign(query=[f"q{one}" for one in query], judge=answer)
    ended = run(table, "--predictions", "judge")
    assert (ended.status, ended.err.rstrip().endswith("--group query")) == (2, True)
    (here / "plan.yaml").write_text("{data: t.csv, predictions: [judge]}")
    assert "--group query" in cli("inspect", "plan.yaml").out
    found = run(table, "--predictions", "judge", "--group", "query", "--json").json
    rates = pd.Series(is_wrong).groupby(query).mean()
    assert found["bound"] == pytest.approx(gaffke_bound(rates), abs=1e-6)


@pytest.mark.parametrize(
    "options",
    [
        {"score": "score", "threshold": 0.3},
        {"score": "score", "threshold": "auto", "require": "recall(Yes)>=0.7"},
        {"predictions": "judge_*", "cost": {"Yes": 20}},
        {"predictions": "judge_*", "select": 1.0},
    ],
    ids=["threshold", "search", "cost", "ensemble"],
)
def test_mistakes_that_cluster_only_for_the_certified_choice_stop_the_run(options):
    random = np.random.default_rng(0)
    topic, is_yes = random.permutation(60).repeat(20), random.random(1_200) < 0.5
    is_hard, is_dim = ~is_yes & (topic % 3 == 0), is_yes & (random.random(1_200) < 0.2)
    table = pd.DataFrame(
        {
            "topic": random.permutation(60)[topic],
            "label": np.where(is_yes, "Yes", "No"),
            "score": np.select([is_dim, is_yes, is_hard], [0.35, 0.9, 0.4], 0.1),
            "judge_even": np.where(is_yes & ~is_dim, "Yes", "No"),
            "judge_uneven": np.where(is_yes | is_hard, "Yes", "No"),
        }
    ).sample(frac=1, random_state=0)
    for harmless in ({"score": "score"}, {"predictions": "judge_even"}):
        certify_predictions(table, "label", options=harmless)
    with pytest.raises(InputError, match="mistakes cluster"):
        certify_predictions(table, "label", options=options)


def test_one_groups_words_are_not_quoted_however_often_it_repeats_them():
    table = VENDOR.assign(patient=np.arange(ROWS) // 20)
    table.loc[:19, "judge_a"], table.loc[30::20, "judge_a"] = "Ann Lee is ill", "I cannot say"
    options = {"predictions": "judge_a", "group": "patient"}
    said = " ".join(certify_predictions(table, "label", options=options)[0].data.notices)
    assert ("I cannot say" in said, "Ann Lee" in said) == (True, False)


def test_a_vendors_empty_answers_are_not_taken_for_training_rows():
    is_empty = np.random.default_rng(7).random(ROWS) < 0.4
    table = TABLE[["label"]].assign(vendor=TABLE["label"].mask(is_empty))
    with pytest.raises(InputError, match="pass options"):
        certify_predictions(table, "label")


def test_another_models_answers_are_no_source_of_rows_and_are_pointed_out():
    random = np.random.default_rng(0)
    labels = random.integers(15, size=2_000)
    answers = np.where(random.random(2_000) < labels % 2 * 0.6, labels - 1, labels)
    table = pd.DataFrame({"label": labels, "ours": answers, "theirs": labels}).map(
        "intent {}".format
    )
    certificate, _ = certify_predictions(table, "label", options={"predictions": "ours"})
    assert "'theirs' may hold further models' answers" in " ".join(certificate.data.notices)


def test_empty_answers_and_refusals_are_wrong_and_counted_aloud(run, here):
    answers = TABLE["label"].copy()
    answers[:7], answers[7:19], answers[19] = None, "I cannot say", "Ann Lee wrote this"
    ended = run(VENDOR.assign(judge_a=answers), "--predictions", "judge_a", "--out", "b")
    assert read_json("b/certificate.json")["validation_error"] == 20 / ROWS
    said = " ".join(ended.out.split())
    assert all(
        text in said
        for text in ("precision: 7 in 'judge_a'", "13 in 'judge_a'", "12 times 'I cannot say'")
    )
    assert not any("Ann Lee" in file.read_text() for file in (here / "b").iterdir())


@pytest.mark.parametrize(
    ("yes", "no", "pairs"),
    [
        ("1", "0", "0=No,1=Yes"),
        ("yes", "No", "yes=Yes"),
        ("YES.", "no", "YES.=Yes,no=No"),
        ("true", "false", "false=No,true=Yes"),
    ],
)
def test_answers_in_another_spelling_stop_the_run_until_they_are_mapped(run, yes, no, pairs):
    table = VENDOR.assign(judge_a=VENDOR["judge_a"].map({"Yes": yes, "No": no}))
    ended = run(table, "--predictions", "judge_a")
    assert (ended.status, f"--map {pairs}." in ended.err) == (2, True)
    mapped = run(table, "--predictions", "judge_a", "--map", pairs, "--json").json
    clean = run(VENDOR, "--predictions", "judge_a", "--json").json
    assert (mapped["claims"], mapped["data"]["sha256"]) == (
        clean["claims"],
        clean["data"]["sha256"],
    )


def test_a_number_is_the_same_class_however_a_program_saved_it():
    table = pd.DataFrame({"label": [0, 1] * 50, "model": [0.0, 1.0] * 45 + [np.nan] * 10})
    assert certify_predictions(table, "label", options={})[0].validation_error == 0.1


def test_scores_give_the_auc_and_an_empty_one_is_wrong_in_every_pair():
    table = VENDOR[["label", "score"]].assign(score=VENDOR["score"].mask(np.arange(ROWS) < 30))
    is_yes = table["label"] == "Yes"
    worst = table["score"].fillna(pd.Series(np.where(is_yes, -1, 2)))
    certificate, _ = certify_predictions(table, "label", options={"score": "score"})
    assert claims_of(certificate)["auc Yes"].estimate == pytest.approx(roc_auc_score(is_yes, worst))
    assert certificate.validation_error == ((worst >= 0.5) != is_yes).mean()
    at_zero, _ = certify_predictions(table, "label", options={"score": "score", "threshold": 0})
    assert claims_of(at_zero)["recall Yes"].estimate == pytest.approx(
        table["score"][is_yes].notna().mean()
    )


def test_a_threshold_is_listed_on_reserved_rows_and_holds_on_new_ones(run, audit, here):
    flags = ("--score", "score", "--threshold", "auto", "--require", "recall(Yes)>=0.9")
    found = run(answers_table(3_000), *flags, "--out", "b", "--json").json
    assert (found["verdict"], found["plan"]["reserved"]) == ("passed", 600)
    new = answers_table(20_000, seed=1)
    assert (new["score"][new["label"] == "Yes"] >= found["rule"]["threshold"]).mean() >= 0.9
    assert audit("b", "--data", "t.csv", "--fresh", saved(new[:500], here / "new.csv")).status == 0


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--predictions", "jugde_*"), "No column matches"),
        (("--predictions", "jugde_a"), "Did you mean 'judge_a'"),
        (("--predictions", "region"), "never answers with a class"),
        (("--predictions", "judge_a", "--learner", "tree"), "Leave out --learner"),
        (("--predictions", "judge_a", "--register", "x"), "--register"),
        (("--predictions", "judge_a", "--select", "0.5"), "several columns"),
        (("--predictions", "judge_a", "--threshold", "0.3"), "--score"),
        (("--predictions", "judge_a", "--map", "1=Maybe"), "Unknown class 'Maybe'"),
        (("--predictions", "judge_a", "--map", "Yes"), "Cannot read the map"),
        (("--predictions", "judge_*", "--score", "score"), "one model's"),
        (("--predictions", "judge_*", "--time", "id"), "one column"),
        (("--predictions", "judge_a", "--score", "score", "--threshold", "0.3"), "one of the two"),
        (("--score", ""), "at least 1 character"),
        (("--score", "s*"), "Unknown column of scores"),
        (("--score", "id"), "from 0 to 1"),
        (("--map", "1=Yes"), "--map is for"),
    ],
)
def test_bad_input_is_explained(run, flags, words):
    ended = run(TABLE, *flags)
    assert (ended.status, words in ended.err) == (2, True), ended.err


def test_one_column_can_be_in_time_order(run, audit):
    flags = ("--predictions", "judge_a", "--time", "id", "--window", 0.2)
    found = run(answers_table(2_000), *flags, "--out", "b", "--json").json
    window = answers_table(2_000)[1_600:]
    assert found["bound"] == pytest.approx(holdout_bound(mistakes("judge_a", window), 400, 0.05))
    assert (len(found["backtest"]), audit("b", "--data", "t.csv").status) == (3, 0)


def test_a_columns_name_stays_text(run, here):
    names = ["<img src=x>: a|b", "$\\frac$=1,c"]
    table = TABLE.rename(columns=dict(zip(JUDGES, names, strict=False)))
    found = run(
        table, "--predictions", names[0], "--predictions", names[1], "--out", "b", "--json"
    ).json
    assert {one["name"] for one in found["leaderboard"]} == set(names)
    assert "<img" not in (here / "b" / "report.html").read_text()


@pytest.mark.parametrize("forgery", ["standing", "duel", "counts", "no duels"])
def test_the_audit_finds_a_forged_leaderboard(run, audit, here, forgery):
    run(TABLE, "--predictions", "judge_*", "--out", "b")
    with (
        editing(here / "b/certificate.json") as certificate,
        editing(here / "b/evidence.json") as evidence,
    ):
        if forgery == "standing":
            certificate["leaderboard"][1]["may_be_best"] ^= True
        elif forgery == "duel":
            evidence["duels"][0]["differences"] = [[-840, ROWS]]
        elif forgery == "no duels":
            del evidence["duels"]
    redo_hashes(here / "b")
    table = (
        TABLE.assign(judge_c=TABLE["judge_c"][::-1].to_numpy()) if forgery == "counts" else TABLE
    )
    assert audit("b", "--data", saved(table, here / "given.csv")).status == 4


def test_python_saves_the_bundle_that_the_command_writes(run, audit, here):
    certificate, _ = certify_predictions(
        TABLE, "label", options={"predictions": "judge_*", "by": "region"}
    )
    certificate.save("python")
    found = run(TABLE, "--predictions", "judge_*", "--by", "region", "--json").json
    assert read_json(here / "python/certificate.json")["claims"] == found["claims"]
    assert audit("python", "--data", "t.csv").status == 0
    with pytest.raises(InputError, match="no bundle"):
        certify_predictions(TABLE[["label", *JUDGES]], "label")[0].save("splits")


def test_two_columns_are_compared_row_by_row(cli, here):
    flags = ("--data", saved(TABLE, here / "t.csv"), "--untracked", "--json")
    found = cli("compare", "judge_a", "judge_c", *flags)
    ours, theirs = (TABLE[name] != TABLE["label"] for name in ("judge_a", "judge_c"))
    assert found.json["bound"] == pytest.approx(gaffke_bound(ours.astype(int) - theirs))
    assert (found.status, cli("compare", "judge_c", "judge_a", *flags).status) == (0, 3)
    assert cli("compare", "judge_a", "judge_c", "--group", "region", *flags).status == 2
    assert "Did you mean" in cli("compare", "judge_a", "jugde_c", "--target", "label", *flags).err


def test_a_monitor_needs_only_the_chosen_models_answers(run, cli, here):
    best = run(TABLE, "--predictions", "judge_*", "--out", "b", "--json").json["leaderboard"][0][
        "name"
    ]

    def look(table):
        return cli(
            "monitor", "b", "--data", saved(table, here / "new.csv"), "--untracked", "--json"
        )

    assert "has seen 600 rows" in look(TABLE).err
    new = answers_table(900, seed=1).assign(id=lambda rows: rows["id"] + ROWS)[
        ["id", "label", best]
    ]
    assert [look(new[:rows]).json["new_rows"] for rows in (300, 300, 600)] == [300, 0, 300]
    assert "Give the same columns" in look(new[600:].drop(columns="id")).err
    assert "--map" in look(new[600:].assign(**{best: "yes"})).err
    assert look(new[600:].assign(**{best: None})).status == 4


def test_a_column_of_rounded_scores_is_not_taken_for_sources(certify, here):
    # Rows with one score share their chance of a mistake, as those of one source would.
    random = np.random.default_rng(0)
    score = random.beta(0.25, 0.6, 4_000).round(4)
    rows = pd.DataFrame({"label": random.random(4_000) < score, "answer": score >= 0.5})

    def objects(column):
        table = saved(rows.assign(other=column), here / "t.csv")
        return "sources of similar rows" in certify(table, "--predictions", "answer").err

    assert (objects(score), objects((score * 10_000).round())) == (False, True)
