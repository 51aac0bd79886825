"""One reader for each format of a bundle. Each prices its bundles as their release did."""

from typing import Any

from ..certificate.document import Certificate
from ..certificate.next_period import next_period_of
from ..certificate.verdict import decide, passes_gate
from ..checks.after_training import against_guessing
from ..checks.check import Check
from ..checks.periods import checks_of_periods
from ..claims.claim import Conclusions
from ..claims.conclude import conclude
from ..claims.evidence import Evidence
from . import stored
from .mlflow_values import as_params, claim_metrics, leaderboard_metrics, metrics_of, params_of
from .v1 import records as records_1
from .v1.pricing import Pricing
from .v1.reader import upgraded_certificate

Stored = dict[str, Any]
"""A JSON file as it is on disk."""

_NO_BOUNDS = ("validation_error", "baseline_error", "confidence", "attempts", "meets_limit")


_CLASS_GATE = (
    "This bundle of format 1 tested each class at the whole risk. Each bound holds on its own, but "
    "a pass does not prove, at the stated confidence, that every class meets the limit."
)


_UNSEEDED = (
    "Bundles of format 1 did not seed a search's splitter or the estimators in its grid. If this "
    "learner has either, the run cannot be repeated: certify it again."
)


class Format:
    """Format 3, which runs write today. Each older reader overrides what differed then."""

    number = 3
    has_verdict = True
    """Its checks could stop a run or withhold a certificate."""
    keys_row_hashes = True
    may_end_at_a_mistyped_time = False
    counts_every_claim = True
    """Its evidence goes beyond the errors overall and by class, and has each group's loss."""
    unlisted_assumptions: tuple[str, ...] = ()
    """Those that its certificates make without saying so."""
    unseeded: str | None = None
    """Why an honest replay of a learner that is not built in may differ."""

    def certificate(self, content: Stored) -> Certificate:
        """Return certificate.json as today's type. Raises pydantic's ValidationError."""
        return Certificate.model_validate(stored.fields_of(stored.Certificate, content))

    def evidence(self, content: Stored) -> Evidence:
        """Return evidence.json as today's type. Raises pydantic's ValidationError."""
        return Evidence.model_validate(stored.fields_of(stored.Evidence, content))

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        """Return the certificate's keys that follow from its plan and the evidence."""
        run = self.certificate(certificate)
        found, guessing = self._concluded(run, evidence)
        counted = self.evidence(evidence)
        again = [guessing, *checks_of_periods(run.plan, counted, run.data)]
        checks = {check.name: check for check in (*run.checks, *again)}
        decided = dict(found) | decide(found, run.plan, list(checks.values()))
        decided["next_period"] = next_period_of(run.plan, run.data, counted)
        keys = {*type(found).model_fields, "verdict", "next_period"}
        return run.model_copy(update=decided).model_dump(
            mode="json", include=keys, exclude=_later_keys(certificate)
        )

    def caveats(self, certificate: Certificate) -> dict[str, str]:
        """Return, by name, what such a certificate seems to promise and does not."""
        return {}

    def params(self, certificate: Stored) -> dict[str, str]:
        """Return the params that MLflow is given, and that an audit expects to find there."""
        period = certificate.get("next_period") or {}
        ends = {f"next_period_{key}": period.get(key) for key in ("start", "end")}
        return params_of(certificate) | as_params(ends) | {"verdict": certificate["verdict"]}

    def metrics(self, certificate: Stored) -> dict[str, float]:
        """Return the metrics that MLflow is given, and that an audit expects to find there."""
        metrics = metrics_of(certificate) | claim_metrics(certificate["claims"])
        metrics |= leaderboard_metrics(certificate.get("leaderboard", []))
        if self.has_verdict and certificate["verdict"] == "withheld":
            # Whoever sorts runs by their bounds must not find one that is not certified.
            return {key: metrics[key] for key in _NO_BOUNDS}
        return metrics

    def _concluded(self, run: Certificate, evidence: Stored) -> tuple[Conclusions, Check]:
        found = conclude(run.plan, self.evidence(evidence), run.data.domain)
        return found, against_guessing(found, run.plan, run.data.domain).named("beats-guessing")


class Format2(Format):
    """Release 0.2 had no verdict, and did not key the rows' hashes or look for mistyped times."""

    number = 2
    has_verdict = False
    keys_row_hashes = False
    may_end_at_a_mistyped_time = True

    def certificate(self, content: Stored) -> Certificate:
        run = super().certificate(content)
        verdict = "missed" if run.meets_limit is False else "passed"
        return run.model_copy(update={"verdict": verdict})

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        run = self.certificate(certificate)
        found, guessing = self._concluded(run, evidence)
        meets_limit = passes_gate(found, run.plan, (*run.checks, guessing))
        return found.model_dump(mode="json", exclude=_later_keys(certificate)) | {
            "meets_limit": meets_limit
        }

    def params(self, certificate: Stored) -> dict[str, str]:
        return params_of(certificate)


class Format1(Format2):
    """Release 0.1 bounded only errors, in no order of time. It has its own records and pricing."""

    number = 1
    may_end_at_a_mistyped_time = False
    counts_every_claim = False
    unlisted_assumptions = ("row-by-row",)
    unseeded = _UNSEEDED

    def certificate(self, content: Stored) -> Certificate:
        return super().certificate(upgraded_certificate(content))

    def evidence(self, content: Stored) -> Evidence:
        return super().evidence(stored.fields_of(records_1.Evidence, content))

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        old = records_1.Certificate.model_validate(certificate)
        pricing = Pricing(old.plan, records_1.Evidence.model_validate(evidence))
        return pricing.conclusions(old.data["class_counts"])

    def caveats(self, certificate: Certificate) -> dict[str, str]:
        gated = certificate.plan.max_class_error is not None and certificate.subject != "member"
        return {"class-gate": _CLASS_GATE} if gated else {}

    def metrics(self, certificate: Stored) -> dict[str, float]:
        return metrics_of(certificate)


def _later_keys(certificate: Stored) -> dict[str, Any]:
    """Return the keys that only explain the claims, if the certificate is from before they came."""
    if any("rows" in claim for claim in certificate["claims"]):
        return {}
    return {"flagged": True, "claims": {"__all__": {"mistakes", "rows"}}}


FORMATS = {reader.number: reader() for reader in (Format1, Format2, Format)}
