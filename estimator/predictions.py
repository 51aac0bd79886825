"""`certify_predictions`: a certificate for members that were trained elsewhere."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from ..configs.plan import Plan
from ..configs.reading import Reading
from ..tasks.certificate.document import Certificate
from ..tasks.data.cells import cells_from_frame
from ..tasks.data.frames import as_pandas
from ..tasks.data.readers.files import read_cells
from ..tasks.pipeline.prepare import prepare_rows
from ..tasks.pipeline.run import certify_in_memory
from ..tasks.producers.prediction_columns import PredictionColumns
from .in_memory import warn_of


def certify_predictions(
    predictions: pd.DataFrame | str | Path,
    target: str,
    *,
    select: float = 1.0,
    confidence: float = 0.95,
    max_error: float | None = None,
    accept: str | Sequence[str] = (),
) -> tuple[Certificate, list[str]]:
    """Certify the Gibbs ensemble of the best members, and name them.

    The table has the true labels in `target`, and a column for every member that was tried, with
    its predictions on its validation rows and nothing on the rows that it was trained on.
    `select` is the fraction to keep, and must be fixed before the errors are seen.
    Raises InputError if a check objects that `accept` does not name.
    """
    reading = Reading(target=target, categorical=(target,))
    predictions = as_pandas(predictions)
    is_frame = isinstance(predictions, pd.DataFrame)
    cells = cells_from_frame(predictions) if is_frame else read_cells(predictions, reading)
    settings = {
        "select": select,
        "confidence": confidence,
        "max_error": max_error,
        "accept": accept,
    }
    producer = PredictionColumns.of(cells, reading)
    certified = certify_in_memory(prepare_rows(Plan.checked(settings, "argument"), producer))
    warn_of(certified.certificate)
    return certified.certificate, [producer.names[number] for number in certified.evidence.selected]
