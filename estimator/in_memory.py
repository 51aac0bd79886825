"""The plan and the warnings of a run whose rows are in memory."""

import warnings
from typing import Any

from ..configs.errors import InputError
from ..configs.plan import Plan
from ..configs.record import as_tuple
from ..tasks.certificate.document import Certificate

_NOT_IN_MEMORY = {
    "data": "Pass the rows themselves.",
    "query": "Pass the rows themselves.",
    "unlabeled": "Pass the rows to CertifiedClassifier.fit, as `unlabeled`.",
    "transductive": "Pass the rows to CertifiedClassifier.fit, as `transductive`.",
    "model": "A model that is already fitted goes to certify_holdout.",
    "trained_on": "Pass the rows to certify_holdout, as `trained_on`.",
    "out": "Call `save` with that folder.",
    "sign": "Call `save` with `sign`.",
    "register_as": "Call `save`, and then run `gibbscert log BUNDLE --register NAME`.",
    "experiment": "Call `save`, and then run `gibbscert log BUNDLE --experiment NAME`.",
    "notify": "Use `gibbscert.flows`, or the command line, which send word.",
    "promote": "Call `save`, and then run `gibbscert compare` with --promote.",
    "margin": "Call `save`, and then run `gibbscert compare` with --margin.",
}


def plan_in_memory(settings: dict[str, Any], target: str) -> Plan:
    """Return the plan for rows in memory. Raises InputError for a key that would have no effect."""
    for key, cure in _NOT_IN_MEMORY.items():
        if settings.get(key) is not None:
            raise InputError(f"The option {key!r} has no effect here. {cure}")
    # As categorical, every label is a class, even one that is spelt NA.
    categorical = (*as_tuple(settings.get("categorical", ())), target)
    return Plan.checked(settings | {"target": target, "categorical": categorical}, "option")


def warn_of(certificate: Certificate) -> None:
    """Issue the checks' warnings as Python's, at the line that called our caller."""
    for check in certificate.checks:
        if check.outcome == "warning":
            warnings.warn(f"{check.name}: {check.message}", stacklevel=3)
