"""What a workspace knows against a certificate, with or without MLflow."""

import os

from ..audit.findings import Audit, note
from ..bundle.folder import Bundle
from ..workspace import Workspace
from .monitor_memory import Memory, standing


def local_refutation(bundle: Bundle) -> str | None:
    """Return why a monitor or an audit of this workspace, or of a neighbour, refuted the bundle."""
    for workspace in Workspace().with_neighbours(bundle.path):
        if (watch := Memory.of(bundle, workspace).watch()) and watch.alarms:
            return standing(watch)
        if os.access(file := workspace.refutation_file(bundle.sha256), os.R_OK):
            return file.read_text(encoding="utf-8")
    return None


def refuted_text(reason: str) -> str:
    """Return the sentences that tell a user of a refutation."""
    return f"Later rows refuted its certificate. {reason}"


def noting_refutation(audit: Audit, reason: str | None) -> Audit:
    """Return the audit with a note of any refutation, which does not change its verdict."""
    if reason is None:
        return audit
    findings = (*audit.findings, note("refuted", refuted_text(reason)))
    return audit.model_copy(update={"findings": findings})
