"""A gate on every class passes wrongly no more often than δ, in a case built to make it."""

from bisect import bisect_left

import numpy as np
import pytest
from scipy.stats import binom
from support import read_json

from gibbscert.bounds import clopper_pearson, gibbs_bound
from gibbscert.configs import Plan
from gibbscert.tasks.bundle.v1 import records as stored
from gibbscert.tasks.bundle.v1.pricing import Pricing
from gibbscert.tasks.claims.agenda import other_topics
from gibbscert.tasks.claims.conclude import conclude
from gibbscert.tasks.claims.evidence import Evidence
from gibbscert.tasks.data.domain import Domain
from gibbscert.tasks.pipeline.resolve_plan import resolve_plan
from gibbscert.tasks.predictions.counts import Counts
from gibbscert.tasks.routes.defaults import Shape
from gibbscert.tasks.routes.member_evidence import Holdout, Tally
from gibbscert.tasks.routes.selection import select

CLASSES, ROWS, HARD = 10, 100_000, 0.3


def passes(luckiest, gate):
    """Nineteen members err on the hard rows of every small class, and ten more on those of one.

    Those ten also err on all of a large class, so only the luckiest of them is selected. Its own
    class then has a true error of exactly HARD, which is just over the limit: a pass is wrong.
    """
    hard = np.array([luckiest, *[round(HARD * ROWS)] * (CLASSES - 1)])
    large = CLASSES * ROWS
    errors = np.array([[*hard, 0]] * 19 + [[*own, large] for own in np.diag(hard)])
    sizes = np.array([ROWS] * CLASSES + [large])
    recipe = Plan(learner="tree", splits=29, select=20 / 29, max_class_error=HARD - 1e-9)
    domain = Domain({str(label): 2 * size for label, size in enumerate(sizes.tolist())})
    (plan,) = resolve_plan(recipe, Shape(4 * large, domain))
    nothing = Counts(errors=[0] * 20, sizes=[0] * 20)
    members = Counts(errors=errors.sum(axis=1).tolist(), sizes=[2 * large] * 29)
    evidence = Evidence(
        units=4 * large,
        class_units=(2 * sizes).tolist(),
        members=members,
        selected=select(plan, members),
        by_class=[
            Counts(errors=own[:20].tolist(), sizes=[n] * 20)
            for own, n in zip(errors.T, sizes, strict=True)
        ],
        holdout=Holdout(member=0, errors=members.errors[0], size=2 * large),
        others=[Tally(topic=one, counts=nothing, units=0) for one in other_topics(plan, domain)],
        splits_sha256=None,
    )
    return gate(plan, evidence, domain)


def chance_of_a_wrong_pass(gate):
    first_to_fail = bisect_left(
        range(round(HARD * ROWS)), True, 28_000, key=lambda k: not passes(k, gate)
    )
    return 1 - binom.sf(first_to_fail - 1, ROWS, HARD) ** CLASSES


def test_an_ensembles_classes_share_the_risk():
    assert 0.005 < chance_of_a_wrong_pass(lambda *run: conclude(*run).meets_limit) <= 0.05


def test_the_same_case_catches_format_1_which_did_not():
    def old_gate(plan, evidence, domain):
        old = stored.Evidence(**evidence.model_dump(include=set(stored.Evidence.model_fields)))
        return Pricing(plan, old).conclusions(domain.class_counts)["meets_limit"]

    assert chance_of_a_wrong_pass(old_gate) == pytest.approx(0.115, abs=0.01)


@pytest.mark.parametrize(
    ("limits", "overall", "of_class"),
    [
        ("--max-error 0.5", 1, 1),
        ("--max-class-error 0.5", 1, 2),
        ("--max-error 0.5 --max-class-error 0.5", 3, 3),
    ],
)
def test_only_required_claims_take_a_share(certify, table, limits, overall, of_class):
    flags = ("--learner", "tree", "--splits", 4, *limits.split(), "--out", "b", "--json")
    certificate, evidence = certify(table, *flags).json, read_json("b/evidence.json")
    for claim, counts, shares in (
        (certificate, evidence["members"], overall),
        (certificate["classes"][1], evidence["by_class"][1], of_class),
    ):
        assert claim["bound"] == pytest.approx(gibbs_bound(**counts, delta=0.05 / shares).bound)


def test_a_drawn_member_tests_each_class_at_the_whole_risk(certify, table):
    flags = ("--learner", "tree", "--subject", "member", "--splits", 1, "--max-class-error", 0.5)
    claim = certify(table, *flags, "--out", "b", "--json").json["classes"][0]
    counts = read_json("b/evidence.json")["by_class"][0]
    assert claim["bound"] == clopper_pearson(counts["errors"][0], counts["sizes"][0], 0.05)
