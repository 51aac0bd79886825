"""Every claim as an MLflow metric, under a name that is the same in every run."""

from ...configs.record import digest
from .formats import Stored
from .v1.mlflow_values import as_key

_LONGEST_PART = 50


def claim_metrics(claims: list[Stored]) -> dict[str, float]:
    """Such as `bound_of/recall/Yes/by region/north`, and the same under `estimate_of`."""
    metrics = {}
    for claim in claims:
        label = [] if claim["label"] is None else [_part(claim["label"])]
        where = [
            f"by {_part(column)}/{_part(value)}" for column, value in (claim["slice"] or {}).items()
        ]
        name = "/".join([claim["measure"], *label, *where])
        for key in ("bound", "estimate"):
            if claim[key] is not None:
                metrics[f"{key}_of/{name}"] = claim[key]
    return metrics


def _part(text: str) -> str:
    """A text that MLflow would not take as it is keeps a digest, so that no two become one."""
    plain = as_key(text)[:_LONGEST_PART].strip()
    return text if text and plain == text else f"{plain} {digest(text)[:6]}".strip()
