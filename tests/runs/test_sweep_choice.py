"""Which model a sweep recommends, which it ships, and what it shows of the others."""

import itertools
import re
from types import SimpleNamespace

import pytest
from support import read_json

from gibbscert.tasks.bundle.attempt import Attempt
from gibbscert.tasks.bundle.folder import Bundle
from gibbscert.tasks.certificate.document import Footprint, Sweep, SweepPoint
from gibbscert.tasks.certificate.sweep_words import enough_note, selectivity_note
from gibbscert.tasks.claims.claim import Terms
from gibbscert.tasks.pipeline import footprint
from gibbscert.tasks.pipeline.recommendation import recommended_point
from gibbscert.tasks.tracking.run_fields import point_metrics
from gibbscert.tasks.training import jobs

HERE = ("--untracked", "--workers", 1)
TREES = ("--learner", "tree", "--scheme", "random", "--splits", "2,6", "--select", "1,0.5", *HERE)


def point(splits, bound, luck=None, *, size=None, **others):
    """A point that keeps all of its members, which take 1,000 bytes each."""
    terms = Terms(validation_error=0.05, sampling_margin=0, selectivity_price=0, subject_price=0)
    fields = {
        "number": splits,
        "select": 1,
        "validation": 0.2,
        "learner": ("tree",),
        "hypotheses": splits,
        "selected": splits,
        "validation_error": 0.05,
        "chosen": False,
        "spread": luck and (bound - luck, bound + luck),
        "footprint": Footprint(
            members=splits, train_seconds=1, model_bytes=size or 1_000 * splits, predict_seconds=1
        ),
    }
    return SweepPoint(splits=splits, bound=bound, terms=terms, **fields | others)


@pytest.mark.parametrize(
    ("rival", "is_recommended"),
    [
        (point(2, 0.104, 0.005), True),
        (point(2, 0.106, 0.005), False),
        (point(2, 0.104, 0.005, meets_limit=False), False),
        (point(2, 0.104, spread=(0.103, 0.12)), False),  # a worse learner, with a lucky draw
        (point(2, 0.104, 0.005, size=500_000), False),
        (point(64, 0.1005, 0.001, size=500), True),
        (point(2, 0.104, 0.005, size=30_000), False),  # about the same size
    ],
)
def test_the_smaller_model_is_recommended_only_within_the_spread(rival, is_recommended):
    best = point(32, 0.1, 0.001)
    assert recommended_point([best, rival], best) is (rival if is_recommended else best)


@pytest.mark.parametrize(
    ("swings", "said"),
    [
        ({2: 0.049, 8: 0.062, 32: 0.03}, "32 splits are enough"),
        ({2: 0.049, 8: 0.062}, "About 16 splits would be enough"),
        ({2: 0.049, 8: 0.03}, "2 splits are enough"),
    ],
)
def test_a_count_is_enough_only_if_all_larger_ones_are(swings, said):
    runs = [point(splits, 0.1, 0.1 * swing, chosen=splits == 2) for splits, swing in swings.items()]
    assert said in enough_note(Sweep(runs=runs))


def test_the_gain_of_selecting_is_held_against_keeping_all_with_no_sweep():
    every = point(32, 0.102, uncertified={"bound_alone": 0.1})
    few = point(32, 0.101, select=0.125, selected=4, validation_error=0.043, chosen=True)
    note = selectivity_note(Sweep(runs=(few, every)))
    assert (
        "lowers the validation error by 0.70 percentage points, and lowers the bound by 0.10"
        in note
    )
    assert "(10.00%, uncertified), it raises the bound by 0.10" in note


def test_a_point_is_shown_beside_its_own_certificate_and_the_full_classifiers(cli, certify, table):
    knn = ("--learner", "knn", "--scheme", "kfold", "--validation", 0.1)
    axes = ("--subject", "gibbs", "--splits", "10,20", "--select", "1,0.1", "--out", "b")
    ended = cli("sweep", table, *knn, *axes, *HERE)
    runs = Bundle.open("b").sweep.runs
    alone, full = (
        certify(table, *knn, "--splits", 20, "--select", 1, "--subject", subject, "--json").json
        for subject in ("gibbs", "full")
    )
    logged = point_metrics(runs[1])
    assert logged["uncertified/bound_alone"] == alone["bound"] < logged["bound"]
    assert logged["uncertified/full_classifier_bound"] == full["bound"]
    assert runs[2].uncertified.full_classifier_bound is None  # one member leaves no bound
    assert re.search(r"alone, +full classifier,\n.* uncertified +uncertified", ended.out)


def test_any_point_can_be_shipped_as_the_same_attempt(cli, audit, table, here):
    first = cli("sweep", table, *TREES, "--out", "a", "--json").json
    other = max(first["runs"], key=lambda run: run["bound"])
    ended = cli("sweep", table, *TREES, "--ship", other["number"], "--out", "b")
    bundle = Bundle.open("b")
    assert bundle.certificate.bound == other["bound"] > first["certificate"]["bound"]
    assert audit("b", "--data", table, "--replay").status == 0
    runs = (Bundle.open(name).certificate for name in "ab")
    assert len({Attempt(run.plan, run.data, run.learners, None).key for run in runs}) == 1

    (advised,) = (run["number"] for run in first["runs"] if run["recommended"])
    assert first["recommendation"].startswith(f"Ship point {advised} ")
    assert first["recommendation"] in ended.out
    assert f"are for point {other['number']}," in ended.out and f"--ship {advised}." in ended.out
    stored = sum(file.stat().st_size for file in (here / "b" / "model").glob("*.skops"))
    assert bundle.sweep.chosen.footprint.model_bytes == stored

    refused = cli("sweep", table, *TREES, "--ship", 5)
    assert (refused.status, "last is 4" in refused.err) == (2, True)


def test_the_clock_has_no_say_in_the_certificate_or_the_advice(cli, table, here, monkeypatch):
    found = []
    for name, ticks in (("a", itertools.count()), ("b", (n**2 for n in itertools.count()))):
        for module in (jobs, footprint):
            monkeypatch.setattr(module, "time", SimpleNamespace(perf_counter=ticks.__next__))
        found.append(cli("sweep", table, *TREES, "--out", name, "--json").json["runs"])
    # Each fit took one tick of the first clock, and a point pays for those that it leaves out too.
    assert [run["footprint"]["train_seconds"] for run in found[0]] == [2, 6, 2, 6]
    assert [run["footprint"]["members"] for run in found[0]] == [2, 6, 1, 3]
    assert [round(run["footprint"]["predict_seconds"]) for run in found[0]] == [3, 7, 2, 4]
    assert [run["recommended"] for run in found[0]] == [run["recommended"] for run in found[1]]
    assert read_json(here / "a" / "certificate.json") == read_json(here / "b" / "certificate.json")


def test_no_point_is_recommended_if_none_passes(cli, table):
    ended = cli("sweep", table, *TREES, "--max-error", 0.01)
    assert (ended.status, "ship none" in ended.out, "Ship point" in ended.out) == (3, True, False)


def test_the_report_opens_with_the_sweep_and_leaves_an_outlier_off_its_chart(cli, table, here):
    learners = ("--learner", "knn:k=9", "--learner", "knn:k=149,scale=none", "--each-learner")
    flags = ("--subject", "gibbs", "--reserved", 2, "--validation", 0.5, "--splits", "2,10")
    cli("sweep", table, *learners, *flags, *HERE, "--out", "b")
    page = (here / "b" / "report.html").read_text()
    order = ("Ship point", "more splits add no price", "2 off the chart", 'class="sentence"')
    assert sorted(order, key=page.index) == list(order)
