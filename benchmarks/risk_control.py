"""A searched threshold beside MAPIE's risk control, with the same model and the same rows.

    python benchmarks/risk_control.py TABLE --target Churn --positive Yes [--seeds 30]

It needs `pip install mapie`. Each seed certifies a random 75% of the table, and tests on the rest.
"""

import argparse
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from mapie.risk_control import BinaryClassificationController, FWERFixedSequenceTesting
from measuring import print_table

from gibbscert.configs import Plan
from gibbscert.tasks.data.cells import cells_from_frame
from gibbscert.tasks.pipeline.prepare import prepare_rows
from gibbscert.tasks.pipeline.run import certify_in_memory
from gibbscert.tasks.producers.labelled import read_labelled
from gibbscert.tasks.producers.training import Training, build_learners
from gibbscert.tasks.splits.splits import Splits

REQUIREMENTS = {"recall": 0.75, "precision": 0.6}
RIVALS = ("ours", "MAPIE's defaults", "MAPIE's fixed sequence", "the same, with 10 starts")


def thresholds(
    rows: pd.DataFrame, settings: dict[str, Any], measure: str
) -> tuple[Any, list[float | None]]:
    """Our model, and each rival's threshold for it, or None if it finds none."""
    plan = Plan.checked(settings | {"require": f"{measure}>={REQUIREMENTS[measure]}"})
    labelled = read_labelled(cells_from_frame(rows), plan, "table")
    prepared = prepare_rows(plan, Training(labelled, build_learners(plan.learner)))
    certified, table = certify_in_memory(prepared), labelled.table
    run = certified.certificate
    scores = certified.model.answer(table.features, scored=True).scores[:, run.rule.positive]
    withheld = Splits.of(run.plan, table.units, table.seed).copies(0) == 0
    positive = (table.labels == run.rule.positive).astype(int)

    def theirs(**options: Any) -> float | None:
        control = BinaryClassificationController(
            lambda own: np.column_stack([1 - own, own]),
            measure,
            REQUIREMENTS[measure],
            0.95,
            **options,
        )
        return control.calibrate(scores[withheld], positive[withheld]).best_predict_param

    found = [
        theirs(),
        theirs(fwer_method="fixed_sequence"),
        theirs(fwer_method=FWERFixedSequenceTesting(n_starts=10)),
    ]
    return certified.model, [run.rule.threshold if run.meets_limit else None, *found]


def trial(
    rows: pd.DataFrame, settings: dict[str, Any], measure: str, seed: int
) -> list[tuple[float, float]]:
    """Each rival's recall and precision on the test rows, or NaN."""
    shuffled, cut = rows.sample(frac=1, random_state=seed), round(0.75 * len(rows))
    with warnings.catch_warnings(action="ignore"):
        model, found = thresholds(shuffled[:cut], settings, measure)
    test = shuffled[cut:]
    scores = model.predict_proba(test)[:, model.rule.positive]
    is_positive = (test[settings["target"]] == settings["positive"]).to_numpy()
    flags = [None if threshold is None else scores >= threshold for threshold in found]
    return [
        (np.nan, np.nan) if own is None else (own[is_positive].mean(), is_positive[own].mean())
        for own in flags
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--positive", required=True)
    parser.add_argument("--learner", default="logistic")
    parser.add_argument("--seeds", type=int, default=30)
    given = parser.parse_args()
    rows = pd.read_csv(given.table, dtype=str)
    settings = {key: getattr(given, key) for key in ("target", "positive", "learner")}
    settings |= {"threshold": "auto", "workers": 1}
    lines = []
    for place, (measure, limit) in enumerate(REQUIREMENTS.items()):
        results = np.array(
            Parallel(-1)(
                delayed(trial)(rows, settings, measure, seed) for seed in range(given.seeds)
            )
        )
        for name, own in zip(RIVALS, results.transpose(1, 0, 2), strict=True):
            found = own[~np.isnan(own[:, 0])]
            means = [f"{mean:.3f}" for mean in found.mean(axis=0)] if len(found) else ["–", "–"]
            lines.append(
                [
                    f"{measure} ≥ {limit}",
                    name,
                    len(found),
                    *means,
                    int((found[:, place] < limit).sum()),
                ]
            )
    print_table(
        [
            "requirement",
            "method",
            "found a rule",
            "recall",
            "precision",
            "test rows under the limit",
        ],
        lines,
    )


if __name__ == "__main__":
    main()
