"""A default run on a table of text, against the holdout bound of a TF-IDF and linear SVM pipeline.

    python benchmarks/text.py TABLE

The table has the columns `text` and `label`. Both sides are given all of its rows.
"""

import argparse
import resource
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from measuring import gibbscert, print_table, scratch
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

from gibbscert.bounds import clopper_pearson

_SHARES = (0.2, 1 / 3)
_SEEDS = 5


def vectorisers() -> dict[str, Any]:
    """What a user would write first, and what a careful one would."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    characters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    return {"words": TfidfVectorizer(), "words and characters": make_union(words, characters)}


def holdout_bound(rows: pd.DataFrame, vectoriser: Any, share: float, seed: int) -> float:
    """Clopper-Pearson's at 95%, on a `share` of the rows."""
    training, holdout = map(
        pd.DataFrame, train_test_split(rows, test_size=share, random_state=seed)
    )
    model = make_pipeline(vectoriser, LinearSVC(random_state=seed))
    model.fit(training["text"], training["label"])
    is_wrong = model.predict(holdout["text"]) != holdout["label"]
    return clopper_pearson(int(is_wrong.sum()), len(holdout))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    table = parser.parse_args().table
    with scratch() as folder:
        run = gibbscert("certify", table, "--untracked", "--out", folder / "b")
        size = sum(file.stat().st_size for file in (folder / "b").rglob("*") if file.is_file())
    used, bound = resource.getrusage(resource.RUSAGE_CHILDREN), run.output["bound"]
    figures = (run.seconds, used.ru_utime + used.ru_stime, run.megabytes, size / 1e6)
    print_table(
        ["learner", "bound", "seconds", "processor seconds", "memory, MB", "bundle, MB"],
        [(run.output["leading_learner"], f"{bound:.2%}", *(f"{one:.0f}" for one in figures))],
    )
    rows = pd.read_csv(table, keep_default_na=False)
    means = (
        (name, share, np.mean([holdout_bound(rows, own, share, seed) for seed in range(_SEEDS)]))
        for name, own in vectorisers().items()
        for share in _SHARES
    )
    print_table(
        ["TF-IDF of", "held out", f"mean bound of {_SEEDS} splits", "ours / theirs"],
        (
            (name, f"{share:.0%}", f"{mean:.2%}", f"{bound / mean:.3f}")
            for name, share, mean in means
        ),
    )


if __name__ == "__main__":
    main()
