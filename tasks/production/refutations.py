"""What a workspace knows against a certificate, with or without MLflow."""

import os

from ..bundle.folder import Bundle
from ..workspace import Workspace
from .alarm_words import standing
from .monitor_memory import Memory


def local_refutation(bundle: Bundle) -> str | None:
    """Return why a monitor or an audit of this workspace, or of a neighbour, refuted the bundle."""
    for workspace in Workspace().with_neighbours(bundle.path):
        if (watch := Memory.of(bundle, workspace).watch()) and watch.alarms:
            return standing(bundle.certificate, watch)
        if os.access(file := workspace.refutation_file(bundle.sha256), os.R_OK):
            return file.read_text(encoding="utf-8")
    return None
