"""A bundle as MLflow params and metrics. Logging writes these, and an audit compares them."""

import re

from ..bundle.folder import CERTIFICATE, Bundle
from ..bundle.mlflow_values import as_key, as_params
from ..certificate.document import Certificate, SweepPoint
from ..certificate.sweep_words import curve_name
from ..certificate.wording import verdict_reason

KIND, TABLE, ATTEMPT, RISK = (f"gibbscert.{name}" for name in ("kind", "table", "attempt", "risk"))
BUNDLE, OWNER, MODEL_ID = "gibbscert.bundle", "gibbscert.owner", "gibbscert.model"
AUDITED, VERDICT, VARIANT = "gibbscert.audited", "gibbscert.verdict", "gibbscert.variant"
WARNINGS, REFUTED = "gibbscert.warnings", "gibbscert.refuted"
REASON, ACCEPTED = "gibbscert.reason", "gibbscert.accepted"
NOTE = "mlflow.note.content"


def values_of(bundle: Bundle) -> tuple[dict[str, str], dict[str, float]]:
    """The params and the metrics, as the bundle's own format has them."""
    stored = bundle.stored(CERTIFICATE)
    return bundle.format.params(stored), bundle.format.metrics(stored)


def verdict_tags(certificate: Certificate) -> dict[str, str]:
    """Return the verdict and all that qualifies it, for a run and for its model's versions."""
    tags = {
        VERDICT: certificate.verdict,
        REASON: verdict_reason(certificate),
        WARNINGS: ", ".join(check.name for check in certificate.warnings),
        ACCEPTED: ", ".join(sorted(certificate.plan.accepted)),
    }
    return {key: text for key, text in tags.items() if text}


def series_of(bundle: Bundle) -> dict[str, list[tuple[int, float]]]:
    """Metrics with steps: each learner's members by split, and a sweep's bounds by split count."""
    learners, rate = bundle.certificate.plan.learner, bundle.evidence.members.rates.tolist()
    race = bundle.evidence.race
    series = {
        f"member_error/{place + 1} {as_key(learner)}": list(
            enumerate(rate[place :: len(learners)], 1)
        )
        for place, learner in enumerate(learners)
        if not race or learner == race.winner
    }
    if (sweep := bundle.sweep) and not bundle.certificate.is_withheld:
        for point in sweep.runs:
            key = f"bound_by_splits/{as_key(curve_name(sweep, point))}".rstrip("/")
            series.setdefault(key, []).append((point.splits, point.bound))
    return series


def point_params(point: SweepPoint) -> dict[str, str]:
    """The point's place in the grid."""
    axes = point.model_dump(mode="json", include={"splits", "select", "validation", "learner"})
    return as_params(axes)


def point_metrics(point: SweepPoint) -> dict[str, float]:
    """The axes too, since MLflow cannot plot or filter params as numbers."""
    share = point.selected / point.hypotheses
    axes = {
        "splits": point.splits,
        "selected_fraction": share,
        "validation_share": point.validation,
    }
    papers = {f"papers_bound/{method}": bound for method, bound in point.papers_bounds.items()}
    ends = dict(zip(("spread_low", "spread_high"), point.spread or (), strict=False))
    return {"bound": point.bound, **point.terms.model_dump(), **axes, **papers, **ends}


def as_markdown(text: str) -> str:
    """Both servers show notes as Markdown, in which a class's name must stay text."""
    return re.sub(r"[\\`*_\[\]<>#|!&~$:@]", lambda mark: f"&#{ord(mark[0])};", text)
