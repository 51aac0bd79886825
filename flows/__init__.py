"""Prefect flows, which can be called from flows of your own.

Prefect is imported only when one of them is asked for, so that a server can start meanwhile.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ..configs.environment import set_library_defaults

if TYPE_CHECKING:
    from .auditing import AuditFailed, audit
    from .certification import LimitMissed, NotPromoted, certify, sweep
    from .comparing import compare
    from .monitoring import AlarmRaised, monitor
    from .scheduling import scheduled

__all__ = [
    "AlarmRaised",
    "AuditFailed",
    "LimitMissed",
    "NotPromoted",
    "audit",
    "certify",
    "compare",
    "monitor",
    "scheduled",
    "sweep",
]

_MODULES = {
    "AuditFailed": "auditing",
    "audit": "auditing",
    "compare": "comparing",
    "AlarmRaised": "monitoring",
    "monitor": "monitoring",
    "scheduled": "scheduling",
}

set_library_defaults()


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_MODULES.get(name, 'certification')}", __name__), name)
