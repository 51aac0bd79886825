"""A bundle as MLflow params and metrics. Logging writes these, and an audit compares them."""

import json
import re
from typing import Any

from ..bundle.folder import Bundle
from ..certificate.document import Certificate, SweepPoint
from ..certificate.selection import rates
from ..certificate.wording import curve_name

KIND, TABLE, ATTEMPT, RISK = (f"gibbscert.{name}" for name in ("kind", "table", "attempt", "risk"))
BUNDLE, OWNER, MODEL_ID = "gibbscert.bundle", "gibbscert.owner", "gibbscert.model"
AUDITED, VERDICT, VARIANT = "gibbscert.audited", "gibbscert.verdict", "gibbscert.variant"
WARNINGS = "gibbscert.warnings"
NOTE = "mlflow.note.content"

_LONGEST_PARAM = 6_000
_MOST_CLASS_METRICS = 50


def params_of(certificate: Certificate) -> dict[str, str]:
    data = certificate.data
    params = certificate.plan.model_dump(mode="json") | {
        "data": data.name,
        "target": data.columns.target,
        "rows": data.rows,
        "data_sha256": data.sha256,
        "seed": certificate.seed.value,
        "seed_source": certificate.seed.source,
        "method": certificate.method,
        "hypotheses": certificate.hypotheses,
        "selected": certificate.selected,
    }
    return as_params(params)


def as_params(values: dict[str, Any]) -> dict[str, str]:
    return {key: _text(value) for key, value in values.items() if value not in (None, [])}


def warning_tags(certificate: Certificate) -> dict[str, str]:
    names = ", ".join(check.name for check in certificate.warnings)
    return {WARNINGS: names} if names else {}


def metrics_of(certificate: Certificate) -> dict[str, float]:
    metrics = {
        "bound": certificate.bound,
        "confidence": certificate.confidence,
        **_terms(certificate),
        "baseline_error": certificate.baseline_error,
        "attempts": certificate.attempts.count,
        "confidence_over_attempts": certificate.attempts.joint_confidence,
    }
    if certificate.meets_limit is not None:
        metrics["meets_limit"] = float(certificate.meets_limit)
    for comparison in certificate.comparisons:
        metrics[f"comparison/{comparison.subject} {comparison.name}"] = comparison.bound
    if certificate.classes:
        metrics["worst_class_bound"] = max(claim.bound for claim in certificate.classes)
    for place, claim in enumerate(certificate.classes[:_MOST_CLASS_METRICS]):
        plain = _key(claim.label)
        metrics[
            f"class_bound/{plain if plain == claim.label else f'{plain} no.{place + 1}'.strip()}"
        ] = claim.bound
    return metrics


def series_of(bundle: Bundle) -> dict[str, list[tuple[int, float]]]:
    """Metrics with steps: each learner's members by split, and a sweep's bounds by split count."""
    learners, rate = bundle.certificate.plan.learner, rates(bundle.evidence.members).tolist()
    series = {
        f"member_error/{place + 1} {_key(learner)}": list(
            enumerate(rate[place :: len(learners)], 1)
        )
        for place, learner in enumerate(learners)
    }
    if sweep := bundle.sweep:
        for point in sweep.runs:
            key = f"bound_by_splits/{_key(curve_name(sweep, point))}".rstrip("/")
            series.setdefault(key, []).append((point.splits, point.bound))
    return series


def point_params(point: SweepPoint) -> dict[str, str]:
    axes = point.model_dump(mode="json", include={"splits", "select", "validation", "learner"})
    return {key: _text(value) for key, value in axes.items()}


def point_metrics(point: SweepPoint) -> dict[str, float]:
    """The axes too, since MLflow cannot plot or filter params as numbers."""
    share = point.selected / point.hypotheses
    axes = {
        "splits": point.splits,
        "selected_fraction": share,
        "validation_share": point.validation,
    }
    return {"bound": point.bound, **_terms(point), **axes}


def as_markdown(text: str) -> str:
    """Both servers show notes as Markdown, in which a class's name must stay text."""
    return re.sub(r"[\\`*_\[\]<>#|!&~$:@]", lambda mark: f"&#{ord(mark[0])};", text)


def _terms(priced: Certificate | SweepPoint) -> dict[str, float]:
    return priced.terms.model_dump()


def _text(value: Any) -> str:
    if isinstance(value, list):
        value = "; ".join(value)
    return (value if isinstance(value, str) else json.dumps(value))[:_LONGEST_PARAM]


def _key(name: str) -> str:
    """MLflow allows few characters in a key."""
    words = re.findall(r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*", name.replace("%", " percent"))
    return " ".join(words)[:180].strip()
