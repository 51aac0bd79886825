import shutil

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest
from support import RELEASE, editing, redo_hashes, saved, signal_table

from gibbscert.estimator import load
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.claims.conclude import conclude
from gibbscert.tasks.report.page import report_html
from gibbscert.tasks.training.learners import BUILT_IN, BuiltIn

TREES = ("--learner", "tree", "--splits", 4)


@pytest.fixture
def bundle(certify, table, here):
    certify(table, *TREES, "--out", "b")
    return here / "b"


def objections(ended):
    assert ended.status == 4, ended.out + ended.err
    found = ended.json["findings"]
    return "\n".join(
        f"{one['name']}: {one['message']}"
        for one in found
        if one["outcome"] in ("failed", "inconclusive")
    )


def redo_claims(path):
    """What a careful forger does after editing the evidence."""
    bundle = Bundle.open(path)
    claims = conclude(bundle.certificate.plan, bundle.evidence, bundle.certificate.data.domain)
    forged = bundle.certificate.model_copy(update=dict(claims))
    (path / "certificate.json").write_text(forged.model_dump_json())
    (path / "report.html").write_text(report_html(forged, bundle.evidence, None))
    redo_hashes(path)


def erase_errors(path):
    with editing(path / "evidence.json") as evidence:
        for counts in (evidence["members"], *evidence["by_class"]):
            counts["errors"] = [0] * len(counts["errors"])
        evidence["holdout"]["errors"] = 0
    redo_claims(path)


@pytest.mark.parametrize(
    "flags",
    [
        "--learner tree --splits 4",
        "--learner knn --learner knn:k=3",
        "--learner knn --scheme kfold --splits 10 --group shop",
        "--learner knn --learner tree --splits 4 --select 0.75",
        "--learner knn --scheme all-subsets --subject gibbs",
        "--learner tree --splits 4 --unlabeled new.csv",
        "--learner knn --splits 4 --subject vote --transductive new.csv",
        "--learner tree --splits 4 --subject vote --scheme bootstrap --group shop",
        "--learner tree --splits 4 --subject member --seed 3 --attempts 2",
        "--learner knn --group-repeats",
    ],
)
def test_an_honest_bundle_passes_when_moved_and_its_data_resaved(certify, audit, here, flags):
    rows = signal_table().assign(shop=np.arange(300) // 2 * 1.5)
    saved(signal_table(seed=1).assign(shop=np.arange(300) // 2 * 1.5 + 0.25), here / "new.csv")
    certify(saved(rows, here / "t.csv"), *flags.split(), "--out", "b")
    shutil.move("b", "moved")
    rows.sample(frac=1, random_state=0).to_parquet("t.parquet")
    for sample in ((), ("--sample", 2)):
        ended = audit(
            "moved",
            "--data",
            "t.parquet",
            "--replay",
            "--unlabeled",
            "new.csv",
            "--fresh",
            "new.csv",
            *sample,
        )
        assert (ended.status, ended.json["verdict"]) == (0, "passed"), ended.out
        assert {"replay", "replay-model", "fresh", "splits"} <= {
            one["name"] for one in ended.json["findings"]
        }


def test_a_lowered_bound(bundle, audit):
    with editing(bundle / "certificate.json") as certificate:
        certificate["bound"] = 0.01
    assert "certificate.json was changed" in objections(audit(bundle))
    redo_hashes(bundle)
    assert "bound is 0.01, but the evidence gives" in objections(audit(bundle))


def test_lowered_counts_need_a_replay(bundle, audit, table):
    erase_errors(bundle)
    shallow = audit(bundle, "--data", table)
    assert (shallow.status, "the author's word" in shallow.out) == (0, True)
    assert "members.errors[0] is 0.0" in objections(audit(bundle, "--data", table, "--replay"))
    assert "0 errors on split" in objections(
        audit(bundle, "--data", table, "--replay", "--sample", 1)
    )


def test_other_library_versions_are_not_called_forgery_but_do_not_pass(bundle, audit, table):
    with editing(bundle / "certificate.json") as certificate:
        certificate["versions"]["scikit-learn"] = "0.1"
    redo_hashes(bundle)
    honest = audit(bundle, "--data", table, "--replay")
    assert (honest.status, "scikit-learn 0.1" in honest.out) == (0, True)
    erase_errors(bundle)
    doubtful = audit(bundle, "--data", table, "--replay")
    assert (doubtful.status, doubtful.json["verdict"]) == (4, "inconclusive")


def test_a_dropped_member(bundle, audit):
    with editing(bundle / "evidence.json") as evidence:
        for key in ("errors", "sizes"):
            evidence["members"][key].pop()
    redo_hashes(bundle)
    assert "The plan has 4 members, but the evidence has 3" in objections(audit(bundle))


@pytest.mark.parametrize("flags", [TREES, ("--learner", "knn"), (*TREES, "--unlabeled", "new.csv")])
def test_a_swapped_model(certify, audit, table, here, flags):
    saved(signal_table(seed=1), here / "new.csv")
    certify(table, *flags, "--out", "b")
    certify(saved(signal_table(seed=2), here / "other.csv"), *flags, "--out", "other")
    for file in here.glob("other/model/*"):
        if file.suffix != ".json":
            shutil.copy(file, "b/model")
    assert "model/" in objections(audit("b"))
    redo_hashes(here / "b")
    assert "The saved model" in objections(
        audit("b", "--data", table, "--replay", "--unlabeled", "new.csv")
    )


def test_one_flipped_label_in_row_15000(certify, audit, here):
    rows = signal_table(16_000)
    certify(saved(rows, here / "t.csv"), "--learner", "logistic", "--splits", 1, "--out", "b")
    rows.loc[14_999, "label"] = {"sweet": "sour", "sour": "sweet"}[rows.loc[14_999, "label"]]
    assert "some label differs" in objections(audit("b", "--data", saved(rows, here / "t.csv")))


@pytest.mark.parametrize(
    ("flags", "forge", "found"),
    [
        ("", lambda e: e["by_class"][0].update(sizes=[9_000] * 4), "numbers of each class"),
        ("", lambda e: e["members"].update(sizes=[9_000] * 4), "validation sizes"),
        (
            "--select 0.5",
            lambda e: e.update(selected=sorted({0, 1, 2, 3} - set(e["selected"]))),
            "rule selects",
        ),
        (
            "--unlabeled new.csv",
            lambda e: e["disagreement"].update(mean=0, shortfall=0),
            "--unlabeled",
        ),
        (
            "--subject vote --scheme bootstrap",
            lambda e: e["pairs"].update(sizes=[9_000] * 10),
            "pairs.sizes",
        ),
    ],
)
def test_a_sampled_replay_leaves_no_count_unchecked(
    certify, audit, table, here, flags, forge, found
):
    saved(signal_table(seed=1), here / "new.csv")
    certify(table, *TREES, *flags.split(), "--out", "b")
    with editing(here / "b" / "evidence.json") as evidence:
        forge(evidence)
    if "select" not in flags:
        redo_claims(here / "b")
    assert found in objections(audit("b", "--data", table, "--replay", "--sample", 1))


@pytest.mark.parametrize(("errors", "refuted"), [(0, False), (1, True)])
def test_the_classes_share_one_chance_of_being_refuted(certify, audit, here, errors, refuted):
    def rows(labels, places):
        return saved(pd.DataFrame({"x": places, "label": labels}), here / "t.csv")

    labels = np.arange(1_000) % 10
    places = labels + np.random.default_rng(0).uniform(0, 0.1, 1_000)
    bound = certify(rows(labels, places), *TREES, "--out", "b", "--json").json["classes"][0][
        "bound"
    ]
    # The most errors that a true claim makes over once in 2,000 times: there are 20 claims.
    errors += int(binom.isf(0.01 / 20, 100, bound))
    assert binom.sf(errors - 1, 100, bound) < 0.01
    places = labels + np.random.default_rng(1).uniform(0, 0.1, 1_000)
    places[np.flatnonzero(labels == 0)[:errors]] += 1
    ended = audit("b", "--fresh", rows(labels, places))
    assert ("the recall of '0' is" in ended.out) == refuted


def test_a_replay_survives_a_change_of_defaults(certify, audit, table, here, monkeypatch):
    flags = ("--learner", "extra-trees:n_estimators=3", "--splits", 2, "--out", "b", "--json")
    record = certify(table, *flags).json["learners"]["extra-trees:n_estimators=3"]
    assert (record["settings"]["max_depth"], record["prepare"]) == ("None", "ordinal")
    for name in ("extra-trees", "logistic", "svm"):
        changed = BuiltIn("sklearn.tree.DecisionTreeClassifier", "one-hot", {"max_depth": 1})
        monkeypatch.setitem(BUILT_IN, name, changed)
    assert audit("b", "--data", table, "--replay").status == 0
    old = RELEASE / "bundles" / "gibbs-every-learner"
    assert audit(old, "--data", RELEASE / "tables" / "fruit.csv", "--replay").status == 0


def test_a_learners_record_cannot_name_other_code(bundle, audit, table):
    with editing(bundle / "certificate.json") as certificate:
        certificate["learners"]["tree"]["kind"] = "os.getcwd"
    redo_hashes(bundle)
    assert "--allow-import" in audit(bundle, "--data", table, "--replay").err


def test_a_file_is_read_as_the_run_read_it_or_as_the_flags_say(certify, audit, here):
    rows = signal_table().replace({"colour": {"red": "żółć"}})
    rows.to_csv("t.csv", index=False, sep="~", encoding="cp1250")
    run = certify(
        "t.csv", *TREES, "--separator", "~", "--encoding", "cp1250", "--out", "b", "--json"
    )
    assert run.json["data"]["reading"]["header"] is True
    assert audit("b", "--data", "t.csv").status == 0
    rows.to_csv("other.csv", index=False, sep="^")
    assert audit("b", "--data", "other.csv").status == 2
    assert audit("b", "--data", "other.csv", "--separator", "^").status == 0


def test_every_claim_in_the_list_is_recomputed(bundle, audit):
    with editing(bundle / "certificate.json") as certificate:
        certificate["claims"][1]["bound"] += 0.01
    redo_hashes(bundle)
    assert "claims[1].bound" in objections(audit(bundle))


def test_every_missing_extra_and_changed_file_is_listed(bundle, audit, cli, table):
    (bundle / "model" / "learner-0-split-0.skops").unlink()
    (bundle / "extra.txt").touch()
    (bundle / "report.html").write_text("")
    found = objections(audit(bundle))
    assert all(
        line in found
        for line in ("skops is missing", "extra.txt is extra", "report.html was changed")
    )
    assert "damaged" in cli("predict", bundle, table).err


def test_signatures(certify, cli, audit, table, bundle, here):
    for name in ("ours", "theirs"):
        cli("keygen", name)
    assert (here / "ours").stat().st_mode & 0o077 == 0
    assert cli("keygen", "ours").status == 2
    certify(table, *TREES, "--sign", "ours", "--out", "signed")
    assert audit("signed", "--key", "ours.pub").status == 0
    assert "another key" in objections(audit("signed", "--key", "theirs.pub"))
    assert "no signature" in objections(audit(bundle, "--key", "ours.pub"))
    assert "nothing shows who made it" in audit(bundle).out
    erase_errors(here / "signed")
    assert "a later edit" in objections(audit("signed", "--key", "ours.pub"))


def test_fresh_rows_can_refute(bundle, audit, table, here):
    drifted = signal_table(seed=1).assign(size=lambda rows: -rows["size"])
    assert "refutes the bound" in objections(
        audit(bundle, "--fresh", saved(drifted, here / "new.csv"))
    )
    recoded = saved(drifted.replace({"label": {"sweet": "1", "sour": "0"}}), here / "new.csv")
    assert "Spell them as" in audit(bundle, "--fresh", recoded).err
    assert "training rows again" in audit(bundle, "--data", table, "--fresh", table).err


@pytest.mark.parametrize(
    ("damage", "refusal"),
    [
        (lambda b: (b / "manifest.json").unlink(), "not a whole bundle"),
        (lambda b: (b / "manifest.json").write_text('{"format": 1, "fil'), "cut short"),
        (lambda b: (b / "manifest.json").write_text('{"format": 99}'), "Upgrade gibbscert"),
        (
            lambda b: (b / "manifest.json").write_text(
                '{"created": 0, "files": {"../table.csv": ""}}'
            ),
            "points outside",
        ),
        (lambda b: (b / "link").symlink_to(b.parent / "table.csv"), "points outside"),
    ],
)
def test_what_is_no_bundle_is_refused(bundle, audit, damage, refusal):
    damage(bundle)
    ended = audit(bundle)
    assert (ended.status, refusal in ended.err) == (2, True)


def test_the_last_line_names_the_level_and_what_was_not_checked(cli, certify, table, here):
    cli("keygen", "key")
    certify(table, *TREES, "--sign", "key", "--out", "b")
    deep = ("--key", "key.pub", "--data", table, "--replay", "--workers", 1)
    many = saved(signal_table(1_000, 1), here / "many.csv")

    def last_line(*flags):
        return cli("audit", "b", "--untracked", *flags).out.splitlines()[-1]

    assert last_line() == (
        "The audit passed. It reached level 1 of 4: the files and the claims. Not checked: who "
        "made it (--key), the rows (--data), the counts (--replay), enough new rows (--fresh)."
    )
    assert "level 1 " in last_line("--fresh", many) and "--fresh" not in last_line("--fresh", many)
    assert "level 2 " in last_line("--data", table)
    sampled = last_line(*deep, "--sample", 1)
    assert "level 2 " in sampled and sampled.endswith("the counts outside the --sample.")
    assert last_line(*deep, "--fresh", many).endswith("the counts and new rows.")


@pytest.mark.parametrize(("rows", "outcome"), [(5, "note"), (500, "passed")])
def test_fresh_rows_get_an_exact_interval_and_a_few_test_nothing(
    cli, audit, table, here, rows, outcome
):
    certify_one = ("--learner", "logistic", "--subject", "single", "--untracked", "--out", "one")
    cli("certify", "table.csv", *certify_one)
    fresh = signal_table(rows, 1)
    wrong = int((load("one").predict(fresh) != fresh["label"]).sum())
    found = audit("one", "--fresh", saved(fresh, here / "fresh.csv")).json
    finding = next(one for one in found["findings"] if one["name"] == "fresh")
    low, high = binomtest(wrong, rows).proportion_ci(0.98)
    assert f"98% interval: {low:.2%} to {high:.2%}" in finding["message"]
    assert finding["outcome"] == outcome
    assert any("--fresh" in part for part in found["unchecked"]) == (outcome == "note")


def test_a_failed_audit_opens_with_that_and_repeats_no_claim(cli, certify, table, here):
    certify(table, *TREES, "--max-error", 0.5, "--out", "b")
    with editing(here / "b" / "certificate.json") as certificate:
        certificate["bound"] = certificate["claims"][0]["bound"] = 0.0123
    redo_hashes(here / "b")
    out = cli("audit", "b", "--untracked").out
    assert out.lstrip().startswith("The audit failed: b")
    assert not [text for text in ("Passes", "It claims", "certified") if text in out]
    found = cli("audit", "b", "--untracked", "--json").json
    assert (found["claim"], found["claims"], found["level"]) == (None, [], 0)


def test_a_refuted_model_fails_every_later_audit(audit, bundle, here):
    worse = signal_table(300, 1).assign(label=signal_table(300, 2)["label"])
    assert audit(bundle, "--fresh", saved(worse, here / "worse.csv")).json["refuted"]
    again = audit(bundle)
    assert objections(again).startswith("refuted: Later rows refuted")
    assert (again.json["refuted"], again.json["level"]) == (True, 1)
