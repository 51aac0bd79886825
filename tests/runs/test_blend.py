"""Blends and their price, the default validation share, and an ensemble's changing answers."""

from collections import Counter
from fractions import Fraction

import numpy as np
import pytest
from support import noise_table, read_json, saved, signal_table

from gibbscert.configs import InputError, Plan
from gibbscert.estimator import CertifiedClassifier, load
from gibbscert.tasks.data.domain import Domain
from gibbscert.tasks.data.schema import Column, Schema
from gibbscert.tasks.pipeline.race import _foreseen_bound
from gibbscert.tasks.pipeline.resolve_plan import resolve_plan
from gibbscert.tasks.routes.defaults import Shape
from gibbscert.tasks.training import jobs
from gibbscert.tasks.training.default_learners import with_candidates

pytestmark = pytest.mark.filterwarnings("ignore:beats-guessing")

BLEND = "blend(logistic + tree:max_depth=3)"
SCHEMA = Schema(target="label", classes=("a", "b"), columns=(Column(name="x", kind="numeric"),))


def fitted(rows, *learner, **plan):
    return CertifiedClassifier(*learner, **plan).fit(rows.drop(columns="label"), rows["label"])


def resolved(rows, **settings):
    plan, _ = with_candidates(Plan(**settings), SCHEMA, rows)
    return resolve_plan(plan, Shape(rows, Domain({"a": rows // 2, "b": rows // 2})))[0]


@pytest.mark.parametrize("rows", [300, 600])
def test_size_assumes_the_share_and_the_price_of_a_run_with_no_flags(cli, rows):
    plan = resolved(rows)
    asked = ("size", "--error", 0.1, "--rows", rows, "--json")
    spelt_out = ("--validation", plan.validation, "--learners", plan.odds(plan.learner[-1]))
    assert cli(*asked).json == cli(*asked, *spelt_out).json


def test_a_blend_is_spelt_one_way():
    assert Plan(learner="blend(logistic+ tree: max_depth=3)").learner == (BLEND,)


@pytest.mark.parametrize(
    ("written", "said"),
    [
        ("blend(logistic)", "two or more"),
        ("blend(logistic:C=1|2 + tree)", "no grid"),
        ("blend(logistic + knn)", "cannot have 'knn'"),
        ("blend(logistic + svm)", "cannot have 'svm'"),
        ("blend(logistic + sklearn.dummy.DummyClassifier)", "cannot have 'sklearn"),
        ("blend(logistic + tree:prepare=none)", "cannot have 'tree"),
    ],
)
def test_a_bad_blend_is_refused(written, said):
    with pytest.raises(InputError, match=said):
        fitted(signal_table(), written)


def test_a_blends_scores_are_the_mean_of_its_parts():
    rows, new = signal_table(), signal_table(seed=1).drop(columns="label")
    *parts, blend = (
        fitted(rows, learner, subject="single", validation=0.5).predict_proba(new)
        for learner in ("logistic", "naive-bayes", "blend(logistic + naive-bayes)")
    )
    assert blend == pytest.approx(np.mean(parts, axis=0))


@pytest.mark.parametrize(
    ("learners", "odds"),
    [
        ([BLEND], [1]),
        ([BLEND, "blend(tree + naive-bayes)"], [2, 2]),
        ([BLEND, "tree"], [2, 2]),
        ([BLEND, "blend(tree + naive-bayes)", "tree:max_depth=1|2", "logistic"], [4, 4, 8, 8, 4]),
    ],
)
def test_blends_have_half_of_a_prior_that_adds_up_to_one(learners, odds):
    plan = resolved(300, learner=learners)
    assert list(map(plan.odds, plan.learner)) == odds
    assert sum(Fraction(1, own) for own in odds) == 1


def test_the_winner_on_noise_pays_for_its_weight():
    winners = set()
    for seed in range(4):
        rows, plan = noise_table(seed=seed), {"splits": 4, "validation": 0.5}
        raced = fitted(rows, ["logistic", "tree:max_depth=3", BLEND], **plan).certificate_
        winner = raced.leading_learner
        level = 0.05 / (2 if winner == BLEND else 4)
        alone = fitted(rows, winner, confidence=1 - level, **plan).certificate_
        assert raced.bound == pytest.approx(alone.bound)
        winners.add(winner)
    assert BLEND in winners and len(winners) > 1


def test_the_race_prefers_the_blend_only_by_the_price_that_it_saves():
    plan = resolved(300)
    of_blend = _foreseen_bound(plan, 150, plan.learner[-1], 0.2)
    assert _foreseen_bound(plan, 150, "logistic", 0.195) > of_blend
    assert _foreseen_bound(plan, 150, "logistic", 0.17) < of_blend


@pytest.fixture
def fits(monkeypatch):
    def spy(learner, table, rows, seed):
        seen.append((learner.name, frozenset(rows.tolist())))
        return fit(learner, table, rows, seed)

    seen, fit = [], jobs.fit_member
    monkeypatch.setattr(jobs, "fit_member", spy)
    return seen


def test_a_race_fits_each_part_once_and_never_the_blend(fits):
    fitted(signal_table(), ["logistic", BLEND], splits=6)
    assert Counter(name for name, _ in fits[:-6]) == {"logistic": 2, "tree:max_depth=3": 2}


def test_a_blends_parts_stay_in_the_race_with_it(certify, here):
    table = saved(signal_table(1_200), here / "t.csv")
    others = ("tree:max_depth=1|2|3", "logistic", "sklearn.dummy.DummyClassifier", BLEND)
    certify(table, *(f"--learner={name}" for name in others), "--splits", 12, "--out", "b")
    first, *_, last = (one["losses"] for one in read_json("b/evidence.json")["race"]["rounds"])
    assert {BLEND, "logistic", "tree:max_depth=3"} <= set(last) < set(first)


def test_a_single_model_chooses_a_blend_within_its_training_rows(fits):
    fitted(noise_table(), ["logistic", BLEND], subject="single")
    *raced, (_, training) = fits
    assert len(training) == 80 and raced and all(rows < training for _, rows in raced)


def test_a_blend_that_memorises_is_validated_on_rows_that_no_part_saw():
    run = fitted(noise_table(600), "blend(tree + extra-trees:n_estimators=5)", splits=4)
    assert run.certificate_.validation_error == pytest.approx(0.5, abs=0.06)


@pytest.mark.parametrize("flags", ["--splits 2", "--subject single --cost sour=3"])
def test_a_blend_is_saved_with_no_pickle_and_replays(certify, audit, table, here, flags):
    learners = ("--learner", BLEND, "--learner", "sklearn.dummy.DummyClassifier")
    run = certify(table, *learners, *flags.split(), "--out", "b", "--json").json
    assert (run["leading_learner"], run["contains_training_rows"]) == (BLEND, False)
    assert run["learners"]["tree:max_depth=3"]["settings"]["max_depth"] == "3"
    assert not list((here / "b").rglob("*.pickle"))
    assert audit("b", "--data", table, "--replay").status == 0
    new = signal_table(seed=1)
    assert (load(here / "b").predict(new) != new["label"]).mean() < run["bound"]


def test_the_default_gives_one_result_for_any_number_of_workers():
    one, two = (fitted(signal_table(), splits=2, n_jobs=count).certificate_ for count in (1, 2))
    assert one.plan.has_blend and one == two


@pytest.mark.parametrize(
    "settings",
    [{"threshold": 0.3}, {"select": 0.5}, {"route": "tandem"}, {"learner": ["auto", "tree"]}],
)
def test_the_default_blend_steps_aside(settings):
    assert resolved(300).has_blend and not resolved(300, **settings).has_blend


@pytest.mark.parametrize(
    ("rows", "settings", "share"),
    [
        (300, {}, 3 / 5),
        (300, {"learner": BLEND, "scheme": "kfold"}, 1 / 2),
        (300, {"learner": "tree"}, 1 / 2),
        (800, {}, 1 / 2),
        (800, {"require": "recall(a)>=0.5"}, 3 / 5),
        (8_000, {"require": "error<=0.5"}, 1 / 3),
        (8_000, {"max_class_error": 0.5}, 1 / 2),
        (8_000, {"require": "recall(a)>=0.5", "threshold": "auto"}, 1 / 3),
    ],
)
def test_a_claim_about_fewer_rows_gets_a_larger_validation_share(rows, settings, share):
    assert resolved(rows, **settings).validation == share


def test_the_estimate_of_changed_answers_is_what_two_calls_show():
    model = fitted(signal_table(1_000), "tree", splits=12)
    new = signal_table(5_000, seed=1).drop(columns="label")
    changed = np.mean(model.predict(new) != model.predict(new))
    assert changed > 0.05
    assert model.certificate_.changed_answers == pytest.approx(changed, abs=0.025)


def test_changed_answers_are_shown_only_for_a_model_that_draws(certify, table, here):
    ended = certify(table, "--learner", "tree", "--splits", 4, "--out", "b")
    for text in (" ".join(ended.out.split()), (here / "b" / "report.html").read_text()):
        assert "of its answers (an estimate, not certified). --subject single" in text
    ended = certify(table, "--learner", "tree", "--subject", "single", "--out", "one")
    assert "two calls" not in ended.out
    assert "changed_answers" not in read_json("one/certificate.json")
