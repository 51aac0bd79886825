"""Each route's arithmetic, worked out again from the evidence with outside tools."""

from math import comb, log

import numpy as np
import pytest
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import beta, binom
from support import noise_table, read_json, saved, signal_table

from gibbscert.bounds import gibbs_bound, pooled_from_mean
from gibbscert.configs import load_plan
from gibbscert.estimator import load
from gibbscert.tasks.claims.agenda import claim_delta
from gibbscert.tasks.claims.conclude import overall_bound
from gibbscert.tasks.claims.evidence import Evidence
from gibbscert.tasks.data.domain import Domain
from gibbscert.tasks.pipeline.resolve_plan import resolve_plan
from gibbscert.tasks.predictions.counts import Counts
from gibbscert.tasks.routes.defaults import Shape
from gibbscert.tasks.routes.member_evidence import Holdout
from gibbscert.tasks.routes.selection import select

TWO_CLASSES = Domain({"a": 500, "b": 500})
KNN = ("--learner", "knn:scale=none")


@pytest.fixture
def certified(certify, table, here):
    def run(*flags):
        certificate = certify(table, *flags, "--out", "b", "--json").json
        assert sum(certificate["terms"].values()) == pytest.approx(certificate["bound"])
        return certificate, read_json(here / "b" / "evidence.json")

    return run


def gibbs(evidence, delta=0.05):
    errors, sizes = (
        np.take(evidence["members"][key], evidence["selected"]) for key in ("errors", "sizes")
    )
    return gibbs_bound(errors, sizes, len(evidence["members"]["sizes"]), delta=delta).bound


def compared(certificate, name):
    return next(one["bound"] for one in certificate["comparisons"] if one["name"] == name)


def kl(p, q):
    return rel_entr(p, q) + rel_entr(1 - p, 1 - q)


def test_ten_folds_of_one_neighbour_divide_by_nine_tenths(certified):
    certificate, evidence = certified(*KNN, "--scheme", "kfold", "--splits", 10)
    assert (certificate["subject"], certificate["route"]) == ("full", "local")
    assert 0 <= certificate["bound"] - gibbs(evidence) / 0.9 < 1e-12
    assert compared(certificate, "additive") == pytest.approx(gibbs(evidence) + 0.1)


def test_selecting_five_of_ten_folds_doubles_the_disagreement(certified):
    certificate, _ = certified(*KNN, "--scheme", "kfold", "--splits", 10, "--select", 0.5)
    assert certificate["agreement"] == pytest.approx(0.8)


def test_members_of_another_learner_always_disagree(certified):
    flags = ("--learner", "knn:scale=none,metric=manhattan", "--scheme", "kfold", "--splits", 10)
    certificate, _ = certified(*KNN, *flags, "--select", 1)
    assert certificate["agreement"] == pytest.approx(0.45)


def test_all_subsets_need_only_a_majority_of_two_classes(certified):
    certificate, evidence = certified("--learner", "knn:k=5,scale=none", "--validation", 0.1)
    assert certificate["hypotheses"] == "C(300, 30)"
    ensemble = pooled_from_mean(evidence["members"]["errors"][0], 30)
    assert certificate["bound"] == pytest.approx(ensemble * comb(300, 30) / comb(297, 30))
    assert compared(certificate, "additive") == pytest.approx(
        ensemble + 1 - comb(295, 30) / comb(300, 30)
    )


def test_a_majority_is_not_enough_among_three_classes(certify, here):
    rows = saved(noise_table(300).assign(label=np.arange(300) % 3), here / "t.csv")
    flags = ("--learner", "knn:k=5,scale=none", "--validation", 0.02, "--json")
    assert certify(rows, *flags).json["agreement"] == pytest.approx(comb(295, 6) / comb(300, 6))


def test_a_sweep_prices_its_points_as_it_prices_its_certificate(cli, table):
    flags = ("--learner", "knn:k=3", "--validation", "0.1,0.2", "--untracked", "--json")
    swept = cli("sweep", table, *flags).json
    assert min(point["bound"] for point in swept["runs"]) == swept["certificate"]["bound"]


def test_all_subsets_keep_one_of_eleven_learners(certified):
    learners = [flag for k in range(1, 12) for flag in ("--learner", f"knn:k={k}")]
    _, evidence = certified(
        *learners, "--scheme", "all-subsets", "--subject", "gibbs", "--select", 1 / 11
    )
    assert len(evidence["selected"]) == 1


@pytest.mark.parametrize("tau", [1, 0.7])
def test_unlabeled_rows_bound_the_shortfall(certified, here, tau):
    fresh = saved(signal_table(900, seed=1), here / "fresh.csv")
    certificate, evidence = certified(
        "--learner", "tree", "--splits", 6, "--unlabeled", fresh, "--tau", tau
    )
    seen, share = evidence["disagreement"], certificate["plan"]["disagreement_share"]
    level = log(1 / (0.05 * share)) / 900
    shortfall = brentq(lambda q: kl(seen["shortfall"], q) - level, seen["shortfall"], 1)
    assert 0 < seen["shortfall"] <= seen["mean"]
    assert certificate["bound"] == pytest.approx(
        gibbs(evidence, 0.05 * (1 - share)) / tau + shortfall
    )


def test_transductive_claim_allows_for_the_given_rows_own_luck(certified, here):
    given = saved(signal_table(400, seed=1), here / "given.csv")
    certificate, evidence = certified("--learner", "tree", "--splits", 6, "--transductive", given)
    share = certificate["plan"]["disagreement_share"]
    ensemble = gibbs(evidence, 0.05 * (1 - share))
    on_rows = brentq(lambda q: 400 * kl(q, ensemble) - log(1 / (0.05 * share)), ensemble, 1)
    assert certificate["bound"] == pytest.approx(on_rows + evidence["disagreement"]["mean"])
    assert certificate["classes"] == []


def test_disagreement_is_that_of_the_saved_models(certify, table, here):
    fresh = signal_table(500, seed=1)
    flags = (table, "--learner", "tree", "--splits", 4)
    certify(*flags, "--unlabeled", saved(fresh, here / "fresh.csv"), "--out", "full")
    certify(*flags, "--out", "gibbs")
    full, ensemble = load("full").predict(fresh), load("gibbs")
    drawn = np.mean([(ensemble.predict(fresh) != full).mean() for _ in range(40)])
    assert read_json("full/evidence.json")["disagreement"]["mean"] == pytest.approx(
        drawn, abs=0.012
    )


def test_first_order_vote_is_twice_the_ensemble(certified):
    certificate, evidence = certified(*KNN, "--subject", "vote", "--splits", 10)
    assert 0 <= certificate["bound"] - 2 * gibbs(evidence) < 1e-12


def test_tandem_pools_all_ordered_pairs(certified):
    certificate, evidence = certified(
        *KNN, "--subject", "vote", "--scheme", "bootstrap", "--splits", 8, "--select", 0.5
    )
    square = np.zeros((2, 4, 4))
    for matrix, key in zip(square, ("errors", "sizes"), strict=True):
        matrix[np.triu_indices(4)] = evidence["pairs"][key]
    errors, sizes = np.maximum(square, square.transpose(0, 2, 1)).reshape(2, -1)
    assert certificate["bound"] == pytest.approx(min(1, 4 * gibbs_bound(errors, sizes, 64).bound))
    assert 0 < sizes[1] < sizes[0]


def test_the_drawn_member_pays_for_selection(certified):
    certificate, evidence = certified(*KNN, "--subject", "member", "--splits", 20, "--select", 0.25)
    errors, size = evidence["holdout"]["errors"], evidence["holdout"]["size"]
    assert certificate["bound"] == pytest.approx(beta.ppf(1 - 0.05 / 4, errors + 1, size - errors))


def test_groups_are_counted_and_not_rows(certify, here):
    rows = noise_table(100).assign(case=range(100))
    uneven = rows.loc[rows.index.repeat(np.arange(100) % 7 + 1)]
    flags = (*KNN, "--group", "case", "--subject", "gibbs", "--splits", 5, "--validation", 0.2)
    certify(saved(uneven, here / "t.csv"), *flags, "--out", "b")
    members = read_json("b/evidence.json")["members"]
    assert members["sizes"] == [20] * 5
    assert members["errors"] == pytest.approx(np.round(members["errors"]))


@pytest.mark.parametrize(
    ("settings", "shares"),
    [
        ({}, 1),
        ({"attempts": 5}, 5),
        ({"select": [1, 0.5], "validation": [0.2, 0.3]}, 4),
        ({"learner": ["tree", "svm"], "each_learner": True}, 2),
        ({"subject": "member"}, 3),
        ({"method": "telescoping"}, 3),
        ({"subject": "vote", "route": "tandem"}, 3),
        ({"subject": "vote", "route": "unlabeled"}, 3),
    ],
)
def test_only_the_split_count_is_a_free_choice(settings, shares):
    plan = load_plan(sweep=True, splits=[1, 10, 100], **settings)
    shape = Shape(
        1_000, TWO_CLASSES, extra_rows="unlabeled" if settings.get("route") == "unlabeled" else None
    )
    assert [claim_delta(point) for point in resolve_plan(plan, shape)][:2] == pytest.approx(
        [0.05 / shares] * 2
    )


def worst_sweep_failure(bound_of, size=200, truth=0.3):
    """Each fraction in turn gets just enough members from the bottom of the binomial.

    The fractions' turns are disjoint, and an unlucky count c can only be used as often as
    the binomial has mass at or below c.
    """
    failure = mass_used = 0.0
    for fraction in (0.01, 0.1, 1.0):
        unlucky = max(c for c in range(size) if c == 0 or bound_of(fraction, c) < truth)
        mass = max(0.0, binom.cdf(unlucky, size, truth) - mass_used)
        failure, mass_used = failure + mass / fraction, mass_used + mass
    return failure


def test_a_sweeps_best_point_survives_the_worst_coupling():
    def bound_after(fractions):
        plan = load_plan(
            sweep=True, learner="tree", splits=[1, 100], select=fractions, validation=0.2
        )
        (point,) = [
            one for one in resolve_plan(plan, Shape(1_000, TWO_CLASSES)) if one.splits == 100
        ][:1]

        def bound_of(fraction, errors):
            own = point.model_copy(update={"select": fraction})
            members = Counts(errors=(errors,) * 100, sizes=(200,) * 100)
            evidence = Evidence(
                units=1_000,
                class_units=(),
                members=members,
                selected=select(own, members),
                by_class=(),
                holdout=Holdout(member=0, errors=errors, size=200),
                splits_sha256=None,
            )
            return overall_bound(own, evidence, TWO_CLASSES)[0] if errors < 60 else 1.0

        return bound_of

    divided = worst_sweep_failure(bound_after([0.01, 0.1, 1.0]))
    assert 0.005 < divided <= 0.05
    naive = worst_sweep_failure(
        lambda fraction, errors: gibbs_bound([errors], 200, round(1 / fraction)).bound
    )
    assert naive > 0.05
