"""Format 1, read with its own records and shown to the rest of the program as today's."""

from typing import Any

from ....bounds.rounding import complement
from ...certificate.document import Certificate
from ...claims.evidence import Evidence
from ..formats import Format, Stored
from . import mlflow_values, stored
from .pricing import Pricing
from .replay_defaults import learner_records

_CLASS_GATE = (
    "This bundle of format 1 tested each class at the whole risk. Each bound holds on its own, but "
    "a pass does not prove, at the stated confidence, that every class meets the limit."
)
_UNSEEDED = (
    "Bundles of format 1 did not seed a search's splitter or the estimators in its grid. If this "
    "learner has either, the run cannot be repeated: certify it again."
)


class Format1(Format):
    number = 1
    unlisted_assumptions = ("row-by-row",)
    counts_every_claim = False
    unseeded = _UNSEEDED

    def certificate(self, content: Stored) -> Certificate:
        old = stored.Certificate.model_validate(content)
        added = {"claims": _claims(old), "learners": learner_records(old.plan.learner)}
        return Certificate.model_validate(old.model_dump() | added)

    def evidence(self, content: Stored) -> Evidence:
        return Evidence.model_validate(stored.Evidence.model_validate(content).model_dump())

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        old = stored.Certificate.model_validate(certificate)
        pricing = Pricing(old.plan, stored.Evidence.model_validate(evidence))
        return pricing.conclusions(old.data["class_counts"])

    def caveats(self, certificate: Certificate) -> dict[str, str]:
        gated = certificate.plan.max_class_error is not None and certificate.subject != "member"
        return {"class-gate": _CLASS_GATE} if gated else {}

    def params(self, certificate: Stored) -> dict[str, str]:
        return mlflow_values.params_of(certificate)

    def metrics(self, certificate: Stored) -> dict[str, float]:
        return mlflow_values.metrics_of(certificate)


def _claims(old: stored.Certificate) -> list[dict[str, Any]]:
    def claim(bound: float, limit: float | None, **own: Any) -> dict[str, Any]:
        meets_limit = None if limit is None else bound <= limit
        return {
            "slice": None,
            "route": old.route,
            "delta": old.delta,
            "meets_limit": meets_limit,
        } | own

    overall, of_class = old.plan.max_error, old.plan.max_class_error
    claims = [
        claim(old.bound, overall, measure="error", label=None, side="upper")
        | {"estimate": old.validation_error, "bound": old.bound, "limit": overall}
    ]
    for one in old.classes:
        claims.append(
            claim(one.bound, of_class, measure="recall", label=one.label, side="lower")
            | {
                "estimate": None if one.validation_error is None else 1 - one.validation_error,
                "bound": complement(one.bound),
                "limit": None if of_class is None else round(1 - of_class, 15),
            }
        )
    return claims
