"""What an MLflow run shows of a bundle: its tags, params, metrics, note and data set.

Logging writes these, and an audit computes them again to find edits.
"""

import json
import re
from pathlib import Path

from mlflow.entities import Dataset, DatasetInput, InputTag, Run

from ...configs.plan import ResolvedPlan
from ...configs.record import Record
from ...configs.source import Query, Source
from ..bundle.folder import CERTIFICATE, Bundle
from ..bundle.mlflow_values import as_key, as_params
from ..certificate.document import Certificate, SweepPoint
from ..certificate.sweep_words import curve_name
from ..certificate.wording import verdict_reason
from ..data.readers.files import SAMPLE_PREFIX
from ..splits.schemes import scheme_of

# The names of tags. Stored runs have them, so they cannot change.
KIND = "gibbscert.kind"
"""One of certificate, sweep, sweep point, audit, comparison, monitor, record and failure."""
TABLE = "gibbscert.table"  # the table's fingerprint, by which attempts are counted
ATTEMPT = "gibbscert.attempt"  # with VARIANT, this tells the plans that were tried apart
VARIANT = "gibbscert.variant"
RISK = "gibbscert.risk"  # the δ that the attempt spent
OWNER = "gibbscert.owner"  # the command that has the run open
BUNDLE = "gibbscert.bundle"  # the bundle's SHA-256
MODEL_ID = "gibbscert.model"
AUDITED = "gibbscert.audited"  # the id of the run that an audit is about
VERDICT = "gibbscert.verdict"
REASON = "gibbscert.reason"
WARNINGS = "gibbscert.warnings"
ACCEPTED = "gibbscert.accepted"
REFUTED = "gibbscert.refuted"
SERIES = "gibbscert.series"  # the plan and the source that a next period's certificate renews
OUTCOME = "gibbscert.outcome"  # how its period turned out
TARGET = "gibbscert.target"  # the model that the job was about, as its plan named it
DECISION = "gibbscert.decision"  # whether the run's model was promoted, or the champion kept
FAILURE = "gibbscert.failure"  # why the job could not finish
JOB = "gibbscert.job"  # which job it was, on a run that records only its failure
UNCHANGED = "gibbscert.unchanged"  # when a firing last found nothing to add to this run
LEARNER = "gibbscert.learner"
DATA_FROM = "gibbscert.data_from"
DATA_UNTIL = "gibbscert.data_until"
NOTE = "mlflow.note.content"
PARENT = "mlflow.parentRunId"

UNKNOWN_OUTCOME = "unknown"
MAX_TAG_CHARACTERS = 5000
_DIGEST_CHARACTERS = 32  # MLflow's column holds no whole SHA-256; the params have that


def values_of(bundle: Bundle) -> tuple[dict[str, str], dict[str, float]]:
    """Return the run's params and metrics, as the bundle's own format defines them."""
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


def timeline_tags(certificate: Certificate) -> dict[str, str]:
    """Return what a timeline shows of a run that its params lack."""
    tags = {LEARNER: certificate.leading_learner}
    if period := certificate.data.period:
        tags |= {DATA_FROM: period.text(period.start), DATA_UNTIL: period.text(period.window_until)}
    return tags


def series_of(bundle: Bundle) -> dict[str, list[tuple[int, float]]]:
    """Return the metrics that have steps, as pairs of a step and a value.

    They are each learner's validation errors by split, and a sweep's bounds by split count.
    """
    learners = bundle.certificate.plan.learner
    rates = bundle.evidence.members.rates.tolist()
    race = bundle.evidence.race
    series = {
        f"member_error/{place + 1} {as_key(learner)}": list(
            enumerate(rates[place :: len(learners)], 1)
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
    """Return the params of a sweep point's run, which say where it is in the grid."""
    axes = {"number", "splits", "select", "validation", "learner"}
    return as_params(point.model_dump(mode="json", include=axes))


def point_metrics(point: SweepPoint) -> dict[str, float]:
    """Return a sweep point's metrics. They repeat its axes, as MLflow cannot plot params."""
    share = point.selected / point.hypotheses
    axes = {
        "splits": point.splits,
        "selected_fraction": share,
        "validation_share": point.validation,
    }
    papers = {f"papers_bound/{method}": bound for method, bound in point.papers_bounds.items()}
    ends = dict(zip(("spread_low", "spread_high"), point.spread or (), strict=False))
    metrics = {"bound": point.bound, **point.terms.model_dump(), **axes, **papers, **ends}
    for name, bound in point.uncertified.model_dump(exclude_none=True).items():
        metrics[f"uncertified/{name}"] = bound
    if point.footprint:
        metrics |= point.footprint.model_dump() | {"recommended": float(point.recommended)}
    return metrics


def as_markdown(text: str) -> str:
    """Escape the text, so that a class's name stays text where a server shows it as Markdown.

    >>> as_markdown("*vip*")
    '&#42;vip&#42;'
    """
    return re.sub(r"[\\`*_\[\]<>#|!&~$:@]", lambda mark: f"&#{ord(mark[0])};", text)


def as_note(*paragraphs: str) -> str:
    """Return the paragraphs as the description of a run or a version, cut to MLflow's limit."""
    return as_markdown("\n\n".join(paragraphs))[:MAX_TAG_CHARACTERS]


def dataset_of(certificate: Certificate, source: Source | None) -> DatasetInput:
    """Return MLflow's record of the table: its name, digest, size and place, but no values."""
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
    """Return the tags that make MLflow show our command as the run's source."""
    command = "sweep" if plan.sweep else "certify"
    return {"mlflow.source.name": f"gibbscert {command}", "mlflow.source.type": "LOCAL"}


class Settled(Record, frozen=True):
    """How one certificate's period turned out, as its run's tag has it."""

    held: bool
    """Whether the error and every requirement were within their bounds."""
    bound: float
    outcome: float | None
    """Those of the first such claim."""
    account: str


def settled_in(run: Run) -> Settled | None:
    """Return how the run's period turned out, if that is known."""
    tag = run.data.tags.get(OUTCOME, UNKNOWN_OUTCOME)
    return None if tag == UNKNOWN_OUTCOME else Settled.model_validate_json(tag)
