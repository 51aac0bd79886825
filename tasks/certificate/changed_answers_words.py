"""Say how often the certified model changes its answers, and how to avoid that."""

from .document import Certificate
from .wording import percent


def changed_answers_note(certificate: Certificate) -> str | None:
    """Return the sentence on an ensemble's changing answers, or None if there is no estimate."""
    if (share := certificate.changed_answers) is None:
        return None
    amount = f"about {percent(share)}" if share else "few or none"
    return (
        f"Between two calls on the same rows, this model changes {amount} of its answers (an "
        "estimate, not certified). --subject single certifies a model that never does."
    )
