"""Prefect flows, which can be called from flows of your own.

Prefect is imported only when one of them is asked for, so that a server can start meanwhile.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..configs.environment import set_library_defaults

if TYPE_CHECKING:
    from .auditing import AuditFailed, audit
    from .certification import LimitMissed, certify, sweep
    from .scheduling import scheduled

__all__ = ["AuditFailed", "LimitMissed", "audit", "certify", "scheduled", "sweep"]

_MODULES = {"AuditFailed": "auditing", "audit": "auditing", "scheduled": "scheduling"}

set_library_defaults()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES.get(name, 'certification')}", __name__), name)
