"""Format 3, which runs write today. It adds the verdict to format 2."""

from ..certificate.verdict import decide
from ..claims.conclude import conclude
from ..claims.guessing import baseline_check
from .format_2 import Format2
from .formats import Stored

_NO_BOUNDS = ("validation_error", "baseline_error", "confidence", "attempts", "meets_limit")


class Format3(Format2):
    number = 3

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        run = self.certificate(certificate)
        found = conclude(run.plan, self.evidence(evidence), run.data.domain)
        baseline = baseline_check(found, run.plan, run.data.domain)
        checks = [*(one for one in run.checks if one.name != baseline.name), baseline]
        decided = run.model_copy(update=dict(found) | decide(found, run.plan, checks))
        return decided.model_dump(mode="json", include={*type(found).model_fields, "verdict"})

    def params(self, certificate: Stored) -> dict[str, str]:
        return super().params(certificate) | {"verdict": certificate["verdict"]}

    def metrics(self, certificate: Stored) -> dict[str, float]:
        metrics = super().metrics(certificate)
        if certificate["verdict"] != "withheld":
            return metrics
        # Whoever sorts runs by their bounds must not find one that is not certified.
        return {key: metrics[key] for key in _NO_BOUNDS}
