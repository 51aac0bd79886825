"""How tight and how steady? Certify 80% of each table in a folder, and test on the rest.

    python benchmarks/tightness.py FOLDER [--only defaults|neighbours|vote|seeds|single|k]

Each table is a CSV file, gzipped or not, whose labels are in the column `label`.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import Measured, cut, error_on, gibbscert, name_of, print_table, scratch
from tuned_holdout import tuned_holdout_bound

from gibbscert.bounds import clopper_pearson, round_up
from gibbscert.tasks.data.schema import Schema

PLANS = {
    "defaults": [],
    "neighbours": ["--learner", "knn:scale=none"],
    "vote": ["--learner", "tree:max_features=sqrt", "--subject", "vote", "--scheme", "bootstrap"],
}
COMPARED = ("telescoping", "pac-bayes-kl", "holdout")
NEIGHBOURS = (1, 3, 5, 15)
Cuts = dict[str, tuple[Path, pd.DataFrame]]


def certify(training: Path, bundle: Path, *flags: object) -> tuple[Measured, dict[str, float]]:
    shutil.rmtree(bundle, ignore_errors=True)
    run = gibbscert("certify", training, *flags, "--allow-repeats", "--untracked", "--out", bundle)
    compared = {one["name"]: one["bound"] for one in run.output["comparisons"]}
    return run, {"ours": run.output["bound"]} | compared


def single_runs(cuts: Cuts, bundle: Path, flags: list[str]) -> Iterator[list[object]]:
    for name, (training, test) in cuts.items():
        run, bounds = certify(training, bundle, *flags)
        size = sum(file.stat().st_size for file in bundle.rglob("*")) / 1e6
        shown = (f"{round_up(bounds[key], 4):.4f}" for key in ("ours", *COMPARED))
        costs = (f"{value:.0f}" for value in (run.seconds, run.megabytes, size))
        yield [name, run.output["leading_learner"], f"{error_on(bundle, test):.4f}", *shown, *costs]


def over_seeds(cuts: Cuts, bundle: Path, learner: str, seeds: int) -> Iterator[list[object]]:
    """Every member of every run is a holdout of the same size."""
    for name, (training, _) in cuts.items():
        runs, holdouts = [], []
        for seed in range(seeds):
            runs.append(
                certify(
                    training, bundle, "--learner", learner, "--subject", "gibbs", "--seed", seed
                )[1]
            )
            members = json.loads((bundle / "evidence.json").read_text())["members"]
            holdouts += map(clopper_pearson, map(int, members["errors"]), members["sizes"])
        series = [*([run[key] for run in runs] for key in ("ours", *COMPARED[:2])), holdouts]
        means, spreads = [np.mean(one) for one in series], [np.std(one, ddof=1) for one in series]
        shown = (f"{mean:.4f} ± {spread:.5f}" for mean, spread in zip(means, spreads, strict=True))
        yield [name, *shown, f"{means[0] / means[-1]:.2f}", f"{spreads[0] / spreads[-1]:.2f}"]


def single_models(cuts: Cuts, bundle: Path, seeds: int = 5) -> Iterator[list[str]]:
    """Ours, and a tuned model's with as large a holdout."""
    for name, (training, _) in cuts.items():
        runs = [
            certify(training, bundle, "--subject", "single", "--seed", seed)[0].output
            for seed in range(seeds)
        ]
        used = Schema.model_validate(runs[0]["data"]["columns"]).features
        rows = pd.read_parquet(training, columns=[*used, "label"])
        share = runs[0]["plan"]["validation"]
        ours = [run["bound"] for run in runs]
        tuned = [tuned_holdout_bound(rows, share, seed) for seed in range(seeds)]
        yield [name, *(f"{np.mean(one):.4f} ± {np.std(one, ddof=1):.4f}" for one in (ours, tuned))]


def both_routes(cuts: Cuts, bundle: Path) -> Iterator[list[str]]:
    """The series, and in brackets G/ρ."""
    for name, (training, _) in cuts.items():
        plans = (("--learner", f"knn:k={k},scale=none", "--route") for k in NEIGHBOURS)
        pairs = (
            [
                certify(training, bundle, *flags, route)[1]["ours"]
                for route in ("series", "all-subsets")
            ]
            for flags in plans
        )
        yield [
            name,
            *(f"{round_up(ours, 4):.4f} ({round_up(plain, 4):.4f})" for ours, plain in pairs),
        ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=[*PLANS, "seeds", "single", "k"], action="append")
    parser.add_argument("--learner", default="tree", help="for the spread over seeds")
    parser.add_argument("--seeds", type=int, default=8)
    options = parser.parse_args()
    parts = options.only or [*PLANS, "seeds", "single", "k"]
    with scratch() as folder:
        cuts = {
            name_of(table): cut(table, folder) for table in sorted(options.folder.glob("*.csv*"))
        }
        bundle, others = folder / "bundle", ["Eq. 11", "PAC-Bayes-kl", "holdout"]
        for part in (part for part in parts if part in PLANS):
            header = [
                part,
                "learner",
                "test error",
                "certificate",
                *others,
                "seconds",
                "peak MB",
                "bundle MB",
            ]
            print_table(header, single_runs(cuts, bundle, PLANS[part]))
        if "single" in parts:
            print_table(
                ["single, over 5 seeds", "certificate", "tuned holdout"],
                single_models(cuts, bundle),
            )
        if "k" in parts:
            print_table(["k", *map(str, NEIGHBOURS)], both_routes(cuts, bundle))
        if "seeds" in parts:
            header = ["seeds", "certificate", *others, "mean ratio", "spread ratio"]
            print_table(header, over_seeds(cuts, bundle, options.learner, options.seeds))


if __name__ == "__main__":
    main()
