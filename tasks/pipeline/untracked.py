"""A run with no Prefect and no MLflow."""

from ..bundle.folder import Bundle
from ..workspace import Progress
from .backtest import backtested
from .bundles import write_planned_bundle
from .prepare import Prepared
from .resuming import scratch_for
from .steps import certify_prepared, open_workshop


def run_untracked(prepared: Prepared, progress: Progress) -> Bundle:
    """The bundle that the flow would give, but that its attempts are not counted."""
    with scratch_for(prepared) as scratch, open_workshop(prepared, scratch, progress) as workshop:
        certified = backtested(certify_prepared(prepared, workshop), prepared, progress)
        progress("Write the bundle")
        return write_planned_bundle(certified, prepared.plan)
