"""The part of validity.py that counts false claims of every measure, and false passes of a gate.

True values are worked out here from their definitions, with none of the product's measures.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import print_table
from scipy.stats import multinomial
from sklearn.metrics import roc_auc_score
from worlds import HUB_ROWS, WORLDS, World, labelled_rows, no_checks

from gibbscert.configs import Plan
from gibbscert.tasks.checks.check_table import CHECKS
from gibbscert.tasks.claims.claim import Claim
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.models.served import Model
from gibbscert.tasks.pipeline.prepare import prepare_rows
from gibbscert.tasks.pipeline.run import certify_in_memory
from gibbscert.tasks.producers.existing_model import ExistingModel
from gibbscert.tasks.producers.model_file import FittedModel
from gibbscert.tasks.producers.training import Training, build_learners

COSTS = {"0": 1, "1": 5}
ANY = ["f1(1)>=0", "balanced-error<=1"]  # a limit that is always met only asks for the claim
KNN, BAYES = "knn:k=5,scale=none", "naive-bayes:prepare=none"


@dataclass(frozen=True)
class Case:
    world: str
    rows: int
    plan: dict[str, Any] = field(default_factory=dict)
    existing: bool = False
    columns: tuple[str, ...] = ("region", "side")
    """Those of `slices_of` that its tables have."""


class Logistic:
    """A model that already exists. It knows column a, and not b."""

    classes_ = np.array([0, 1])

    def predict_proba(self, rows: pd.DataFrame) -> np.ndarray:
        chance = 1 / (1 + np.exp(-2 * rows["a"].to_numpy()))
        return np.column_stack([1 - chance, chance])

    def predict(self, rows: pd.DataFrame) -> np.ndarray:
        return (rows["a"].to_numpy() > 0).astype(int)


def _single(world: str, rows: int, **plan: Any) -> Case:
    return Case(world, rows, {"subject": "single", "learner": BAYES} | plan)


_SELECTED = {"learner": "knn:scale=none", "splits": 100, "scheme": "random", "select": 0.04}
_HALVES = {"learner": "knn:scale=none", "scheme": "kfold", "splits": 2}
CASES = {
    "single, small and empty slices": _single("signal", 600, by="region", cost=COSTS, require=ANY),
    "single, a rare class": _single(
        "rare", 1_000, threshold=0.2, cost=COSTS, require=[*ANY, "auc>=0"]
    ),
    "single, tied scores": _single("ties", 400, learner=KNN, require="auc>=0", abstain=0.7),
    "single, three learners race": _single("noise", 200, learner=[BAYES, KNN, "knn"]),
    "single, groups": _single("uneven groups", 150, group="case", cost=COSTS, require=ANY),
    "gibbs, 4 of 100 selected": Case(
        "noise", 200, {"subject": "gibbs", "cost": COSTS, **_SELECTED}
    ),
    "gibbs, one split twice, slices": Case(
        "signal",
        600,
        {
            "subject": "gibbs",
            "by": "region",
            "abstain": 0.7,
            "require": ANY,
            **_HALVES,
            "learner": KNN,
        },
    ),
    "gibbs, groups": Case("uneven groups", 150, {"subject": "gibbs", "group": "case", **_HALVES}),
    "full, local, costs": Case(
        "one hub",
        HUB_ROWS,
        {"subject": "full", "cost": COSTS, "threshold": 0.5, "require": ANY[1], **_HALVES},
    ),
    "full, all subsets, slices": Case(
        "one hub", HUB_ROWS, {"learner": "knn:scale=none", "validation": 0.4, "by": "region"}
    ),
    "full, series, slices": Case(
        "one hub", HUB_ROWS, {"learner": "knn:scale=none", "route": "series", "by": "side"}
    ),
    "vote, slices": Case(
        "one hub", HUB_ROWS, {"subject": "vote", "by": "region", "require": ANY[1], **_HALVES}
    ),
}


def _on_wards(world: str, rows: int, **plan: Any) -> Case:
    return Case(
        world, rows, {"subject": "single", "learner": BAYES} | plan, columns=("ward", "side")
    )


def _across(column: str) -> list[str]:
    measures = ("error", "recall(1)", "precision(1)", "false-alarms(1)", "flagged(1)")
    return [f"{own}({name}) by {column}{limit}" for name in measures for own, limit in _ANY_GAP]


_ANY_GAP = (("gap", "<=1"), ("ratio", ">=0"))
_RARE = {"prevalence": {"1": 0.1}, "require": ["f1(1)>=0", "flagged(1)<=1"]}
_GIBBS = {**_HALVES, "subject": "gibbs", "learner": BAYES}
COMBINED = {
    "gaps, slices that differ": _on_wards("signal", 1_200, require=_across("ward")),
    "gaps, three equal slices": _on_wards("noise", 1_200, require=_across("side")),
    "gaps, groups": _on_wards("grouped signal", 600, group="case", require=_across("ward")),
    "gaps, gibbs": _on_wards("signal", 1_200, require=_across("ward"), **_GIBBS),
    "prevalence, slices with their own": _on_wards("signal", 1_200, by="ward", cost=COSTS, **_RARE),
    "prevalence, groups": _on_wards(
        "grouped signal", 600, group="case", cost=COSTS, prevalence={"1": 0.1}
    ),
    "prevalence, gibbs": _on_wards("signal", 1_200, cost=COSTS, **_RARE, **_GIBBS),
}
"""Claims that are a function of several rates."""
GATES = {
    "searched threshold, recall": _single(
        "signal", 900, threshold="auto", require="recall(1)>=0.8"
    ),
    "searched threshold, precision": _single(
        "rare", 3_000, threshold="auto", require="precision(1)>=0.3"
    ),
    "searched threshold, tied scores": _single(
        "signal", 600, learner="knn:k=15,scale=none", threshold="auto", require="recall(1)>=0.8"
    ),
    "searched threshold, each slice": _single(
        "signal", 1_500, threshold="auto", require="recall(1) by side>=0.8"
    ),
    "a threshold for each slice": _on_wards(
        "signal", 3_000, threshold="auto", threshold_by="ward", require="recall(1) by ward>=0.8"
    ),
    "searched threshold, precision at a prevalence": _on_wards(
        "signal", 1_500, threshold="auto", prevalence={"1": 0.1}, require="precision(1)>=0.5"
    ),
    "searched abstention": _single(
        "signal", 1_500, abstain="auto", require=["error<=0.05", "answered>=0.5"]
    ),
    "searched threshold, a model that exists": Case(
        "signal", 900, {"threshold": "auto", "require": "recall(1)>=0.8"}, existing=True
    ),
    # Its true recall of class 1 is 0.72208, and it meets the others.
    "four requirements, one just false": Case(
        "signal",
        900,
        {"require": ["recall(1)>=0.7221", "recall(0)>=0.6", "auc>=0.7", "error<=0.4"]},
        existing=True,
    ),
}


def slices_of(world: World) -> pd.DataFrame:
    """Of every 1,000 points, 20 are small, and 2 so rare that a split may validate none.

    The sides are alike. The wards go by a feature, so each has its own mix of classes.
    """
    place = np.arange(len(world.points))
    region = np.select([place % 500 == 7, place % 50 == 3], ["rare", "small"], "large")
    ward = np.where(world.points.iloc[:, 0] > 0, "east", "west")
    return pd.DataFrame({"region": region, "side": place % 3, "ward": ward})


def run(case: Case, seed: int, confidence: float = 0.95) -> list[tuple[Claim, float]]:
    """Each claim of one table's certificate, with the truth."""
    world = WORLDS[case.world]
    table = world.draw(case.rows, np.random.default_rng(seed), slices_of(world)[[*case.columns]])
    settings = {"target": "label", "workers": 1, "accept": CHECKS, "drop": case.columns}
    plan, cells = (
        Plan.checked(settings | case.plan | {"confidence": confidence}),
        cells_from_frame(table),
    )
    if case.existing:
        producer = ExistingModel.on(cells, "table", plan, FittedModel.of(Logistic(), ""))
    else:
        producer = Training(labelled_rows(cells, plan), build_learners(plan.learner))
    prepared = prepare_rows(plan, producer, no_checks)
    certified = certify_in_memory(prepared)
    answers, scores = behaviour(certified.model, world)
    truth = Truth(world, answers, scores, plan.prevalence and plan.prevalence["1"])
    return [(claim, truth.of(claim)) for claim in certified.certificate.claims]


def behaviour(model: Model, world: World) -> tuple[np.ndarray, np.ndarray]:
    """At each point, the chance of answering 0 and 1; and one model's score for 1."""
    points = world.points.astype(float)
    slicing = model.slicing_in(cells_from_frame(slices_of(world)))
    labels, scores = model.answer(points, None, slicing, scored=True)
    each = [labels]
    if model.subject == "gibbs":
        ask = {name: own.answer(points, scored=True) for name, own in model.members.items()}
        rows = np.arange(len(points))
        each = [model.rule.answers(*ask[name](split, rows)) for name, split in model.choices]
    return (np.array(each)[:, :, None] == [0, 1]).mean(axis=0), scores[:, 1]


@dataclass(frozen=True)
class Truth:
    """A model's true measures in a world, from its `behaviour`."""

    world: World
    answers: np.ndarray
    scores: np.ndarray
    prevalence: float | None
    """The share of class 1 among new rows, if that is not the world's own."""

    @cached_property
    def slices(self) -> pd.DataFrame:
        return slices_of(self.world).astype(str)

    def of(self, claim: Claim) -> float:
        label, inside = int(claim.label or 0), np.ones(len(self.answers), bool)
        across, _, measure = claim.measure.rstrip(")").rpartition("(")
        for column, value in (claim.slice or {}).items():
            if across:
                values = self.slices[column].to_numpy()
                each = [self.within(values == own, measure, label) for own in set(values)]
                return max(each) - min(each) if across == "gap" else min(each) / (max(each) or 1)
            inside = (self.slices[column] == value).to_numpy()
        return self.within(inside, measure, label)

    def within(self, inside: np.ndarray, measure: str, c: int) -> float:
        world, scores = self.world, self.scores
        mass = np.column_stack([1 - world.chance, world.chance])
        mass *= 1 if world.weights is None else world.weights[:, None]
        if self.prevalence:
            mass *= [1 - self.prevalence, self.prevalence] / mass.sum(axis=0)
        mass *= inside[:, None] / mass[inside].sum()
        joint, of_class = mass.T @ self.answers, mass.sum(axis=0)
        right = np.diag(joint)
        missed = of_class[c] + joint[:, c].sum() - 2 * right[c]
        with np.errstate(invalid="ignore"):  # with an empty base, no claim can be false
            return {
                "error": lambda: 1 - right.sum() / joint.sum(),
                "recall": lambda: right[c] / of_class[c],
                "precision": lambda: right[c] / joint[:, c].sum(),
                "false-alarms": lambda: joint[1 - c, c] / of_class[1 - c],
                "flagged": joint[:, c].sum,
                "f1": lambda: f1(right[c], missed, world.copies),
                "balanced-error": lambda: 1 - (right / of_class).mean(),
                "cost": lambda: (of_class - right) @ list(COSTS.values()),
                "answered": joint.sum,
                "auc": lambda: roc_auc_score(
                    np.repeat([0, 1], len(scores)), np.tile(scores, 2), sample_weight=mass.T.ravel()
                ),
            }[measure]()


def f1(hit: float, miss: float, largest_group: int) -> float:
    """From a row's chances. With groups of independent rows, the mean of the groups' own F1."""
    if largest_group == 1:
        return 2 * hit / (2 * hit + miss)
    counts = np.array(list(product(range(largest_group + 1), repeat=3)))
    counts = counts[(counts.sum(axis=1) <= largest_group) & (counts[:, :2].sum(axis=1) > 0)]
    chances = multinomial.pmf(counts, counts.sum(axis=1), [hit, miss, 1 - hit - miss])
    hits, misses, _ = counts.T
    return float(np.average(2 * hits / (2 * hits + misses), weights=chances))


def is_false(claim: Claim, true: float, margin: float = 1.0) -> bool:
    """With only this share of the claim's margin between its estimate and its bound."""
    estimate = claim.bound if claim.estimate is None else claim.estimate
    excess = true - (estimate + margin * (claim.bound - estimate))
    return bool((excess if claim.side == "upper" else -excess) > 1e-12)


def failures(runs: list[list[tuple[Claim, float]]], margin: float = 1.0) -> dict[str, int]:
    """For each measure, the number of tables in which its most often false claim was false."""
    found: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
    for claim, true in (pair for run in runs for pair in run):
        found[claim.measure][f"{claim.label} {claim.slice}"] += is_false(claim, true, margin)
    return {measure: max(own.values()) for measure, own in found.items()}


def passes(runs: list[list[tuple[Claim, float]]]) -> tuple[int, int]:
    """How many gates passed, and how many of those with some requirement truly unmet."""
    required = [[pair for pair in run if pair[0].limit is not None] for run in runs]
    passed = [own for own in required if all(claim.meets_limit for claim, _ in own)]
    at_limits = [
        [(claim.model_copy(update={"bound": claim.limit}), true) for claim, true in own]
        for own in passed
    ]
    return len(passed), sum(any(is_false(*pair) for pair in own) for own in at_limits)


def report(tables: int, parallel: Parallel, most_failures: int) -> list[str]:
    """Print both tables, and return the cases with too many false claims or passes."""
    broken = []

    def runs_of(case: Case, confidence: float = 0.95, count: int = tables) -> list:
        return list(parallel(delayed(run)(case, seed, confidence) for seed in range(count)))

    def of_claims(name: str, case: Case) -> list[object]:
        runs = runs_of(case)
        whole, halved = failures(runs), failures(runs, 0.5)
        broken.extend([name] * (max(whole.values()) > most_failures))
        each = ", ".join(f"{measure} {count / tables:.1%}" for measure, count in whole.items())
        return [name, case.rows, each, f"{max(halved.values()) / tables:.1%}"]

    def of_gate(name: str, case: Case) -> list[object]:
        runs = runs_of(case)
        (passed, wrongly), worst = passes(runs), max(failures(runs).values())
        broken.extend([name] * (max(wrongly, worst) > most_failures))
        fewer = max(1, tables // 5)
        rates = (passed, wrongly, worst, passes(runs_of(case, 0.5, fewer))[1] * tables / fewer)
        return [name, case.rows, *(f"{count / tables:.1%}" for count in rates)]

    header = ["case", "rows", "false, for each measure's worst claim", "worst with half the margin"]
    print_table(header, (of_claims(*pair) for pair in (CASES | COMBINED).items()))
    header = [
        "gate",
        "rows",
        "passes",
        "passes wrongly",
        "worst claim false",
        "passes wrongly at δ = ½",
    ]
    print_table(header, (of_gate(*pair) for pair in GATES.items()))
    return broken
