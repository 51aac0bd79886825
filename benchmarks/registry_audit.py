"""Time `audit --registry` on 20 and on 200 versions that have an alias.

Ten runs are certified, and registered under ever more names. Each version is audited in full.
"""

from collections.abc import Iterator
from pathlib import Path

from measuring import Row, gibbscert, made_up, print_ratios

from gibbscert.configs import load_plan
from gibbscert.configs.environment import set_library_defaults

RUNS = 10


def versions(_: Path, folder: Path) -> Iterator[Row]:
    set_library_defaults()
    from gibbscert.tasks.pipeline.prepare import prepare
    from gibbscert.tasks.pipeline.run import certify_to_bundle
    from gibbscert.tasks.tracking.store import Store
    from gibbscert.tasks.tracking.tracker import log_bundle
    from gibbscert.tasks.workspace import Workspace, silent

    table, store = made_up(folder / "table.csv", 1_000, 5), Store.open(Workspace())
    plans = (
        load_plan(table, learner="logistic", splits=4, seed=seed, workers=1) for seed in range(RUNS)
    )
    bundles = [certify_to_bundle(prepare(plan), silent) for plan in plans]
    seconds, registered = {}, 0
    for count in (20, 200):
        for number in range(registered, count):
            log_bundle(store, bundles[number % RUNS], "gibbscert", f"model-{number}@prod")
        registered = count
        audited = gibbscert("audit", "--registry", "--data", table)
        assert [audit["level"] for audit in audited.output["audits"]] == [2] * count
        seconds[count] = audited.seconds
    yield "an audit of 200 versions / of 20", seconds[200], seconds[20], "s"


if __name__ == "__main__":
    print_ratios(__doc__, versions)
