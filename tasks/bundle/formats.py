"""What each version of the bundle's format must be able to do with its own files."""

from typing import Any

from ..certificate.document import Certificate
from ..claims.evidence import Evidence

Stored = dict[str, Any]
"""A JSON file as it is on disk."""


class Format:
    number: int
    unlisted_assumptions: tuple[str, ...] = ()
    """Those that its certificates make without saying so."""
    counts_every_claim = True
    """Its evidence goes beyond the errors overall and by class, and has each group's loss."""
    unseeded: str | None = None
    """Why an honest replay of a learner that is not built in may differ."""

    def certificate(self, content: Stored) -> Certificate:
        """As today's record. Raises pydantic's ValidationError."""
        raise NotImplementedError

    def evidence(self, content: Stored) -> Evidence:
        """As today's record. Raises pydantic's ValidationError."""
        raise NotImplementedError

    def recompute(self, certificate: Stored, evidence: Stored) -> Stored:
        """The certificate's keys that follow from its plan and the evidence, priced as then."""
        raise NotImplementedError

    def caveats(self, certificate: Certificate) -> dict[str, str]:
        """By name, what such a certificate seems to promise and does not."""
        return {}

    def params(self, certificate: Stored) -> dict[str, str]:
        """What MLflow is given, and what an audit expects to find there."""
        raise NotImplementedError

    def metrics(self, certificate: Stored) -> dict[str, float]:
        """Likewise."""
        raise NotImplementedError
