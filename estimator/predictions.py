"""`certify_predictions`: a certificate from a table of labels and models' answers."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from ..configs.errors import InputError
from ..configs.plan import Plan
from ..configs.reading import Reading
from ..tasks.data.cells import Cells, cells_from_frame
from ..tasks.data.frames import as_pandas
from ..tasks.data.readers.files import read_cells
from ..tasks.pipeline.prepare import prepare_rows
from ..tasks.pipeline.run import certify_in_memory
from ..tasks.pipeline.steps import Certified
from ..tasks.producers.answer_columns import AnswerColumns
from ..tasks.producers.external_splits import ExternalSplits
from .in_memory import plan_in_memory, warn_of
from .savable import HoldoutCertificate


def certify_predictions(
    predictions: pd.DataFrame | str | Path,
    target: str,
    *,
    select: float | None = None,
    confidence: float = 0.95,
    max_error: float | None = None,
    accept: str | Sequence[str] = (),
    options: dict[str, Any] | None = None,
) -> tuple[HoldoutCertificate, list[str]]:
    """Certify models by their columns in a table, and return the certificate and the chosen ones.

    With `options`, which has other keys of a plan, it does what `--predictions` does. The models
    were fixed before these rows, and an empty answer is wrong. The best one is certified, or the
    Gibbs ensemble of the best share `select`. The certificate can be saved as a bundle.

    Without `options`, the columns are members that you trained on splits of this table. Each is
    empty on its own training rows. Their Gibbs ensemble is certified, and there is no bundle.

    Fix `select` before you see the errors. Raises InputError if a check objects that `accept` does
    not name.

    >>> table = pd.DataFrame({"label": ["a", "b"] * 50, "x": ["a", "b"] * 50, "y": ["a"] * 100})
    >>> certificate, chosen = certify_predictions(table, "label", options={"predictions": "*"})
    >>> chosen, [model.may_be_best for model in certificate.leaderboard]
    (['x'], [True, False])
    """
    settings = {"confidence": confidence, "max_error": max_error, "accept": accept}
    if options is None:
        reading = Reading(target=target, categorical=(target,))
        plan = Plan.checked(settings | {"select": 1.0 if select is None else select}, "argument")
        producer = ExternalSplits.of(_cells_of(predictions, reading), reading)
    else:
        settings |= {"select": "best-learner" if select is None else select}
        if "score" not in options:
            settings["predictions"] = "*"
        plan = plan_in_memory(settings | options, target)
        producer = AnswerColumns.of(_cells_of(predictions, plan), "predictions", plan)
    certified = certify_in_memory(prepare_rows(plan, producer))
    warn_of(certified.certificate)
    schema = producer.labelled.table.schema
    names = schema.named("categorical") or schema.features
    chosen = [names[number] for number in certified.evidence.selected]
    source = _no_bundle if options is None else partial(replace, certified)
    return HoldoutCertificate.of(certified.certificate, source), chosen


def _cells_of(table: Any, reading: Reading) -> Cells:
    table = as_pandas(table)
    return (
        cells_from_frame(table) if isinstance(table, pd.DataFrame) else read_cells(table, reading)
    )


def _no_bundle() -> Certified:
    raise InputError(
        "No audit could check splits that were made elsewhere, so they get no bundle. If the "
        "models never saw these rows, pass options={'predictions': '*'}."
    )
