"""Later jobs know the rows that a model has seen, and someone who has only its bundle does not."""

import pickle
import shutil

import numpy as np
import pandas as pd
import pytest
import skops.io
from sklearn.ensemble import RandomForestClassifier
from support import saved, signal_table

from gibbscert.estimator import CertifiedClassifier, certify_holdout
from gibbscert.tasks.data.fingerprint import row_digests

FEATURES = ["size", "weight"]
JOBS = [("compare", "b", "b", "--data"), ("monitor", "b", "--data"), ("audit", "b", "--fresh")]


def numbers(rows, seed):
    return signal_table(rows, seed).drop(columns="colour").dropna()


def forest_of(rows):
    return RandomForestClassifier(10, random_state=0).fit(rows[FEATURES], rows["label"])


def stored_hashes(bundle):
    return np.fromfile(bundle / "seen.bin", "<u4")


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_the_rows_that_trained_an_existing_model_are_refused(cli, certify, here, job):
    training, holdout, new = (numbers(400, seed) for seed in range(3))
    skops.io.dump(forest_of(training), "model.skops")
    flags = ("--model", "model.skops", "--trained-on", saved(training, here / "train.csv"))
    assert certify(saved(holdout, here / "holdout.csv"), *flags, "--out", "b").status == 0
    for known in (training, training[:20], holdout[:20]):
        ended = cli(*job, saved(pd.concat([new, known]), here / "rows.csv"), "--untracked")
        assert (ended.status, f"has seen {len(known)} rows" in ended.err) == (2, True)
    ended = cli(*job, saved(new, here / "rows.csv"), "--untracked")
    assert (ended.status in (0, 3), "trained elsewhere" in ended.out) == (True, False)


def test_a_bundle_confirms_no_row_and_shares_no_hash_with_another(certify, here):
    rows = numbers(300, 0)
    for name, part in (("b", rows), ("fewer", rows[1:])):
        certify(saved(part, here / "t.csv"), "--learner", "logistic", "--splits", 2, "--out", name)
    guesses = row_digests(rows[FEATURES]).view("<u4")
    assert not np.isin(stored_hashes(here / "b"), guesses).any()
    assert not np.isin(stored_hashes(here / "b"), stored_hashes(here / "fewer")).any()
    secret = here / "home" / "row-keys" / "own.key"
    assert secret.stat().st_mode & 0o777 == 0o600
    files = [file for file in here.rglob("*") if file.is_file() and file != secret]
    assert not any(secret.read_bytes() in file.read_bytes() for file in files)


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job[0])
def test_another_workspace_says_that_it_cannot_tell_until_it_has_the_secret(
    cli, certified, here, monkeypatch, job
):
    certified(signal_table())
    part = saved(signal_table()[:100], here / "part.csv")
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "other"))
    assert "certified in another workspace" in cli(*job, part, "--untracked").out
    assert "has seen 300 rows" in cli(*job, "t.csv", "--untracked").err
    (here / "other" / "row-keys").mkdir(parents=True)
    shutil.copy(here / "home/row-keys/own.key", here / "other/row-keys/team.key")
    assert "has seen 100 rows" in cli(*job, part, "--untracked").err


def test_an_audit_in_another_workspace_passes_and_notes_the_hashes(
    audit, certified, here, monkeypatch
):
    def outcome():
        ended = audit("b", "--data", "t.csv")
        assert ended.status == 0
        return next(one["outcome"] for one in ended.json["findings"] if one["name"] == "seen")

    certified(signal_table())
    assert outcome() == "passed"
    monkeypatch.setenv("GIBBSCERT_HOME", str(here / "other"))
    assert outcome() == "note"


def test_bundles_that_python_saves_know_their_rows(cli, here, monkeypatch):
    training, holdout = numbers(300, 0), numbers(300, 1)
    fitted = CertifiedClassifier("logistic").fit(training[FEATURES], training["label"])
    certificate = certify_holdout(
        forest_of(training), holdout[FEATURES], holdout["label"], trained_on=training[FEATURES]
    )
    assert not (here / "home").exists()
    part = saved(training[:50], here / "part.csv")
    for bundle in (fitted.save("fitted"), certificate.save("existing")):
        assert "has seen 50 rows" in cli("monitor", bundle, "--data", part, "--untracked").err
    monkeypatch.setenv("GIBBSCERT_HOME", str(part / "no folder"))
    assert not np.isin(stored_hashes(fitted.save("apart")), stored_hashes(here / "fitted")).any()


def test_a_pickled_classifier_holds_no_hash_that_a_guess_could_be_tested_on(cli, here):
    rows = numbers(400, seed=0)
    classifier = CertifiedClassifier("logistic", splits=2).fit(rows[FEATURES], rows["label"])
    content = pickle.dumps(classifier)
    assert not any(digest[:8] in content for digest in row_digests(rows[FEATURES]).tolist())

    pickle.loads(content).save("b")
    ended = cli("monitor", "b", "--data", saved(rows[:20], here / "rows.csv"), "--untracked")
    assert (ended.status, "has seen 20 rows" in ended.err) == (2, True)
