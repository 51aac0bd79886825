"""Does the promise hold? Count false certificates where the true error is known exactly.

python benchmarks/validity.py [--tables 200]
"""

import argparse
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import checks
import claim_validity
import next_period
import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from measuring import print_table
from scipy.stats import binom
from sklearn.model_selection import KFold, ShuffleSplit
from sklearn.tree import DecisionTreeClassifier
from worlds import HUB_ROWS, WORLDS, World, labelled_rows, no_checks

from gibbscert.bounds import clopper_pearson
from gibbscert.configs import InputError, Plan
from gibbscert.tasks.certificate.document import Certificate
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.data.table import Unlabeled
from gibbscert.tasks.models.served import Model
from gibbscert.tasks.pipeline.prepare import prepare_rows
from gibbscert.tasks.pipeline.steps import certify_once
from gibbscert.tasks.producers.producer import Workplace
from gibbscert.tasks.producers.training import Training, build_learners

DELTA = 0.05
KNN, MEMORISER = "knn:scale=none", "tree:prepare=none"


@dataclass(frozen=True)
class Case:
    world: str
    rows: int
    plan: dict[str, Any] = field(default_factory=dict)
    extra_rows: str | None = None
    extra_count: int = 500


def _knn(**settings: Any) -> dict[str, Any]:
    return {"learner": KNN, **settings}


_SWEEP = {"splits": [1, 4, 16], "select": [1, 0.25]}
CASES = {
    "gibbs, 50 rows": Case("signal", 50, _knn(subject="gibbs", splits=10)),
    "gibbs, label-sorted": Case(
        "label-sorted", 200, _knn(subject="gibbs", splits=2, scheme="random")
    ),
    "gibbs, a learner that memorises": Case("noise", 200, {"learner": MEMORISER, "splits": 4}),
    "gibbs, groups": Case("grouped noise", 100, _knn(subject="gibbs", splits=10, group="case")),
    "gibbs, a sweep's chosen point": Case("noise", 200, _knn(subject="gibbs", sweep=_SWEEP)),
    "member, one holdout": Case("label-sorted", 200, _knn(subject="member", splits=1)),
    "full, local, heavy ties": Case("ties", 300, _knn(scheme="kfold", splits=10)),
    "full, local, groups": Case(
        "grouped noise", 200, _knn(scheme="kfold", splits=10, group="case")
    ),
    "full, all subsets, heavy ties": Case("ties", 300, _knn(route="all-subsets")),
    "full, series, heavy ties": Case("ties", 300, _knn(route="series")),
    "full, series, k of 1 or 3": Case("signal", 300, {"learner": "knn:k=1|3", "route": "series"}),
    "full, unlabeled, a learner that memorises": Case(
        "signal", 300, {"learner": MEMORISER, "splits": 5, "validation": 0.2}, "unlabeled"
    ),
}


def _hub(extra_rows: str | None = None, world: str = "one hub", **settings: Any) -> Case:
    return Case(world, HUB_ROWS, _knn(allow_repeats=True, **settings), extra_rows)


_HALVES = {"scheme": "kfold", "splits": 2}
_MANY = {"splits": 200, "scheme": "random", "validation": 0.25}
_DEPTHS = "|".join(map(str, range(11, 51)))
_RACE = {
    "learner": f"{MEMORISER},splitter=random,max_features=1,max_depth={_DEPTHS}",
    "splits": 2,
    "validation": 0.9,
}
TIGHT_CASES = {
    "gibbs, 1 of 200 selected": Case("noise", 200, _knn(subject="gibbs", select=0.005, **_MANY)),
    "gibbs, 4 of 200 selected": Case("noise", 200, _knn(subject="gibbs", select=0.02, **_MANY)),
    "member, 4 of 200 selected": Case("noise", 200, _knn(subject="member", select=0.02, **_MANY)),
    "member, a race of 40": Case(
        "wide noise", 1_200, {"subject": "member", "allow_repeats": True, **_RACE}
    ),
    "full, local": _hub(subject="full", **_HALVES),
    "full, all subsets": _hub(subject="full", validation=0.4),
    "full, all subsets, k = 3": _hub(
        world="two hubs", subject="full", validation=0.3, learner=f"{KNN},k=3"
    ),
    "full, series": _hub(route="series", validation=0.35),
    "full, series, k = 3": _hub(
        world="two hubs", route="series", validation=0.25, learner=f"{KNN},k=3"
    ),
    "full, unlabeled": _hub("unlabeled", **_HALVES),
    "full, transductive": _hub("transductive", **_HALVES),
    "full, transductive, 5 rows": Case(
        "signal",
        1_000,
        {"learner": "naive-bayes:prepare=none", "allow_repeats": True, **_HALVES},
        "transductive",
        5,
    ),
    "vote, first order": _hub(subject="vote", **_HALVES),
    "vote, tandem": _hub(subject="vote", scheme="bootstrap", validation=0.45, splits=16),
    "vote, unlabeled": _hub("unlabeled", subject="vote", **_HALVES),
    "vote, transductive": _hub("transductive", subject="vote", **_HALVES),
}
"""Each route's price is needed here: without it, far more than δ of the certificates are false."""


def trial(case: Case, seed: int) -> tuple[float, float, float] | None:
    """The bound, the bound less its route's price, and the true error. None if refused."""
    world, random = WORLDS[case.world], np.random.default_rng(seed)
    plan = Plan.checked({"target": "label", "workers": 1, **case.plan})
    table, extra = world.draw(case.rows, random), world.draw(case.extra_count, random)
    inputs = extra[world.points.columns].astype(float)
    with tempfile.TemporaryDirectory() as scratch:
        try:
            labelled = labelled_rows(cells_from_frame(table), plan)
            unlabeled = Unlabeled.of(inputs) if case.extra_rows else None
            learners = build_learners(plan.learner)
            producer = Training(labelled, learners, extra_rows=unlabeled, extra_key=case.extra_rows)
            prepared = prepare_rows(plan, producer, no_checks)
        except InputError:
            return None
        certified = certify_once(prepared, Workplace(Path(scratch), workers=1, in_memory=True))
        if case.extra_rows == "transductive":
            truth = float((certified.model.answer(inputs).labels != extra["label"]).mean())
        else:
            truth = true_error(certified.model, world)
    return certified.certificate.bound, unpriced(certified.certificate), truth


def unpriced(certificate: Certificate) -> float:
    """For the series, whose price is in its losses, it is the bound on the members' own errors."""
    if certificate.route == "series":
        return next(one.bound for one in certificate.comparisons if one.name == "gibbs")
    terms, is_direct = certificate.terms, certificate.route == "direct"
    return certificate.bound - (terms.selectivity_price if is_direct else terms.subject_price)


def true_error(model: Model, world: World) -> float:
    points = world.points.astype(float)
    if model.subject != "gibbs":
        return world.error(model.answer(points).labels)
    answers = {name: members.answer(points) for name, members in model.members.items()}
    rows = np.arange(len(points))
    return float(
        np.mean([world.error(answers[name](split, rows).labels) for name, split in model.choices])
    )


def habits(world_name: str, rows: int, seed: int) -> tuple[bool, bool]:
    """Whether two common habits put their "95% bound" under a tree's true error."""
    world = WORLDS[world_name]
    table = world.draw(rows, np.random.default_rng(seed))
    X, y = table[world.points.columns].to_numpy(), table["label"].to_numpy()

    def tried(training: np.ndarray, withheld: np.ndarray) -> tuple[int, int, float]:
        tree = DecisionTreeClassifier(random_state=seed).fit(X[training], y[training])
        errors = int((tree.predict(X[withheld]) != y[withheld]).sum())
        return errors, len(withheld), world.error(tree.predict(world.points.to_numpy()))

    folds = pd.Series(
        k / n
        for k, n, _ in map(
            tried, *zip(*KFold(10, shuffle=True, random_state=seed).split(X), strict=True)
        )
    )
    full_error = tried(np.arange(len(y)), np.arange(len(y)))[2]
    holdouts = ShuffleSplit(20, test_size=0.2, random_state=seed).split(X)
    errors, size, best_error = min((tried(*split) for split in holdouts), key=lambda one: one[0])
    return folds.mean() + 1.645 * folds.sem() < full_error, clopper_pearson(
        errors, size
    ) < best_error


def most_failures(tables: int) -> int:
    """A valid method exceeds this count with a chance under one in a thousand."""
    return int(binom.ppf(0.999, tables, DELTA))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=200, help="data sets for each case")
    tables, broken = parser.parse_args().tables, []
    parallel = Parallel(-1, max_nbytes=None)  # joblib can delete a mapped world that is in use

    def certificates(name: str, case: Case) -> list[object]:
        results = parallel(delayed(trial)(case, seed) for seed in range(tables))
        bounds, unpriced, truths = np.array([result for result in results if result]).T
        false = int((bounds < truths).sum())
        broken.extend([name] * (false > most_failures(tables)))
        return [
            name,
            case.rows,
            len(bounds),
            f"{false / tables:.1%}",
            f"{(unpriced < truths).sum() / tables:.1%}",
            f"{truths.mean():.3f}",
            f"{bounds.mean():.3f}",
        ]

    def naive(world: str, rows: int) -> list[object]:
        shares = np.mean(
            parallel(delayed(habits)(world, rows, seed) for seed in range(tables)), axis=0
        )
        return [world, rows, *(f"{share:.1%}" for share in shares)]

    header = [
        "case",
        "rows",
        "certified",
        "false",
        "false with no price",
        "mean true error",
        "mean bound",
    ]
    print_table(header, (certificates(*pair) for pair in (CASES | TIGHT_CASES).items()))
    broken += claim_validity.report(tables, parallel, most_failures(tables))
    broken += next_period.report(tables, parallel)
    if not checks.report(max(tables // 16, 1), parallel):
        broken.append("false stops of honest tables")
    worlds = (
        ("signal", 50),
        ("signal", 300),
        ("noise", 200),
        ("ties", 300),
        ("grouped noise", 100),
    )
    header = ["data", "rows", "cross-validation mean + 1.645 SE", "best of 20 holdouts"]
    print_table(header, (naive(*pair) for pair in worlds))
    if broken:
        raise SystemExit(f"Too many false certificates: {', '.join(broken)}")


if __name__ == "__main__":
    main()
