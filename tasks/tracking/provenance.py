"""Where a run and its table came from, in MLflow's own terms."""

import json
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag

from ...configs.plan import ResolvedPlan
from ...configs.source import Query, Source
from ..certificate.document import Certificate
from ..data.readers.files import SAMPLE_PREFIX
from ..splits.schemes import scheme_of

_DIGEST_CHARACTERS = 32  # MLflow's column holds no whole SHA-256; the params have that


def dataset_of(certificate: Certificate, source: Source | None) -> DatasetInput:
    """The table's name, digest, size and place. None of its values."""
    data = certificate.data
    place = {"uri": data.name}
    if isinstance(source, Query):
        place = {"uri": source.address, "query": source.text}
    elif source is not None and not str(source).startswith(SAMPLE_PREFIX):
        place = {"uri": str(Path(source).expanduser().resolve())}
    dataset = Dataset(
        name=data.name,
        digest=data.sha256[:_DIGEST_CHARACTERS],
        source_type="local",
        source=json.dumps(place),
        profile=json.dumps(
            {"num_rows": data.rows, "num_elements": data.rows * len(data.columns.features)}
        ),
    )
    use = "training" if scheme_of(certificate.plan).trains else "eval"
    return DatasetInput(dataset, [InputTag("mlflow.data.context", use)])


def source_tags(plan: ResolvedPlan) -> dict[str, str]:
    """What MLflow shows as the run's source."""
    command = "sweep" if plan.sweep else "certify"
    return {"mlflow.source.name": f"gibbscert {command}", "mlflow.source.type": "LOCAL"}
