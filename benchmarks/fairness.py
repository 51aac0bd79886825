"""Our bound on a gap in recall beside fairlearn's bootstrap interval, on adult by sex.

    python benchmarks/fairness.py TABLE [--trials 200]

It needs `pip install fairlearn`. One model is trained on 10,000 rows. The other rows stand for the
population, so its true gap is known, and each trial draws a sample from them with replacement.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame
from joblib import Parallel, delayed
from measuring import print_table
from sklearn.ensemble import HistGradientBoostingClassifier

from gibbscert.bounds import gap_bound

TRAINING_ROWS, RESAMPLES = 10_000, 100
SIZES = (100, 300, 3_000)


def population(path: Path) -> pd.DataFrame:
    """Each other row's sex, whether it earns over 50K, and whether the model says so."""
    rows = pd.read_csv(path).sample(frac=1, random_state=0)
    truth = rows.pop("label") == ">50K"
    rows = rows.astype(dict.fromkeys(rows.select_dtypes(exclude="number"), "category"))
    model = HistGradientBoostingClassifier(random_state=0)
    model.fit(rows[:TRAINING_ROWS], truth[:TRAINING_ROWS])
    answered = {"sex": rows["sex"].astype(str), "truth": truth, "answer": model.predict(rows)}
    return pd.DataFrame(answered)[TRAINING_ROWS:]


def recall(truth: np.ndarray, answer: np.ndarray) -> float:
    """As scikit-learn's, which is 0 with no row of the class, but many times quicker."""
    return float((truth & answer).sum() / max(truth.sum(), 1))


def trial(rows: pd.DataFrame, size: int, seed: int) -> tuple[int, float, float, float]:
    """The smaller slice's rows that count, our bound, and the ends of fairlearn's 90% interval."""
    sample = rows.sample(size, replace=True, random_state=seed)
    earners = sample[sample["truth"]].groupby("sex")["answer"].agg(["sum", "size"])
    hits, sizes = earners.reindex(["Female", "Male"], fill_value=0).to_numpy().T
    theirs = MetricFrame(
        metrics=recall,
        y_true=sample["truth"],
        y_pred=sample["answer"],
        sensitive_features=sample["sex"],
        n_boot=RESAMPLES,
        ci_quantiles=[0.05, 0.95],
        random_state=seed,
    )
    return sizes.min(), gap_bound(hits, sizes), *theirs.difference_ci()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--trials", type=int, default=200)
    arguments = parser.parse_args()
    rows = population(arguments.table)
    true_gap = np.ptp(rows[rows["truth"]].groupby("sex")["answer"].mean())
    print(f"The true gap is {true_gap:.4f}.")

    def line(size: int) -> list[object]:
        trials = (delayed(trial)(rows, size, seed) for seed in range(arguments.trials))
        smaller, ours, low, high = np.array(Parallel(-1)(trials)).T
        return [
            size,
            f"{smaller.mean():.0f}",
            f"{np.median(ours):.3f}",
            f"{(ours >= true_gap).mean():.1%}",
            f"{np.median(low):.3f} to {np.median(high):.3f}",
            f"{(high >= true_gap).mean():.1%}",
            f"{((low <= true_gap) & (true_gap <= high)).mean():.1%}",
        ]

    header = ["rows", "women who earn over 50K", "our bound", "covers"]
    header += ["fairlearn's interval", "its upper end covers", "the interval covers"]
    print_table(header, map(line, SIZES))


if __name__ == "__main__":
    main()
