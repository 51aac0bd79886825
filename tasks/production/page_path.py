"""Where a page that is no part of a bundle is written."""

import os
import re
from pathlib import Path

from ...configs.errors import InputError
from ..bundle.folder import CERTIFICATE, MANIFEST
from ..workspace import Workspace


def page_path(out: Path | None, folder: str, name: str) -> Path:
    """Return `out`, or else a file of about this name in a folder of the workspace.

    Raises InputError if the page cannot go there.
    """
    if out is None:
        stem = re.sub(r"[^\w-]+", "-", name).strip("-")[:60]
        return Workspace().folder(folder) / f"{stem or folder}.html"
    path = out.expanduser().resolve()
    if path.is_dir() or (path.exists() and path.suffix.lower() not in (".html", ".htm")):
        raise InputError(f"{out} exists, and is no page. Give --out a name such as report.html.")
    if (path.parent / MANIFEST).exists() and (path.parent / CERTIFICATE).exists():
        raise InputError(f"{out} is in a bundle, which must not change. Give --out another folder.")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(
            f"Cannot write {out}. Give --out a file in a folder that exists and is writable."
        )
    return path
