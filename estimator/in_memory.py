"""A run that leaves no file behind."""

import tempfile
import warnings
from pathlib import Path

from ..tasks.certificate.document import Certificate
from ..tasks.model.members import FittedMembers
from ..tasks.model.packing import Packed
from ..tasks.steps.backtesting import backtested
from ..tasks.steps.certifying import Certified, certify_prepared, open_workshop
from ..tasks.steps.preparing import Prepared


def certify_in_memory(prepared: Prepared) -> Certified:
    """The result's model holds its members itself."""
    with (
        tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch,
        open_workshop(prepared, Path(scratch), in_memory=True) as workshop,
    ):
        certified = backtested(certify_prepared(prepared, workshop), prepared, workshop.progress)
        for members in certified.model.members.values():
            if isinstance(members, FittedMembers):
                members.packed = {
                    at: Packed(one.format, one.read()) for at, one in members.packed.items()
                }
    return certified


def warn_of(certificate: Certificate) -> None:
    """The checks' warnings, as Python's, at the line that called our caller."""
    for check in certificate.checks:
        if check.outcome == "warning":
            warnings.warn(f"{check.name}: {check.message}", stacklevel=3)
