"""Plans: their schema, and ready-made ones in YAML."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import GibbscertError, InputError

if TYPE_CHECKING:
    from .job_plans import AuditPlan, ComparePlan, MonitorPlan
    from .loading import load_audit_plan, load_plan
    from .plan import Plan

__all__ = [
    "AuditPlan",
    "ComparePlan",
    "GibbscertError",
    "InputError",
    "MonitorPlan",
    "Plan",
    "load_audit_plan",
    "load_plan",
]


def __getattr__(name: str) -> Any:
    """Import a public name late, so that `gibbscert --help` does not wait for pydantic."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(".loading", __name__), name)
