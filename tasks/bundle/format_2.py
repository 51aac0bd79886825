"""Format 2, which version 0.2 wrote. It has format 1's keys, and a list of claims."""

from ..certificate.document import Certificate
from ..certificate.verdict import passes_gate
from ..claims.conclude import conclude
from ..claims.evidence import Evidence
from ..claims.guessing import baseline_check
from .claim_metrics import claim_metrics
from .formats import Format, Stored
from .v1 import mlflow_values


class Format2(Format):
    number = 2

    def certificate(self, content: Stored) -> Certificate:
        return Certificate.model_validate(content)

    def evidence(self, content: Stored) -> Evidence:
        return Evidence.model_validate(content)

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        run = self.certificate(certificate)
        found = conclude(run.plan, self.evidence(evidence), run.data.domain)
        checks = (*run.checks, baseline_check(found, run.plan, run.data.domain))
        return found.model_dump(mode="json") | {"meets_limit": passes_gate(found, run.plan, checks)}

    def params(self, certificate: Stored) -> dict[str, str]:
        return mlflow_values.params_of(certificate)

    def metrics(self, certificate: Stored) -> dict[str, float]:
        return mlflow_values.metrics_of(certificate) | claim_metrics(certificate["claims"])
