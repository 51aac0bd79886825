"""One look of a monitor: count the rows that are new, and hold them against the claims."""

from dataclasses import dataclass
from pathlib import Path

from ...configs.errors import InputError
from ...configs.job_plans import MonitorPlan
from ..bundle.folder import Bundle
from ..certificate.document import Certificate
from ..certificate.wording import refuted_text
from ..claims.route_table import route_of
from ..models.served import Model
from ..pipeline.bundles import model_for_new_rows
from ..workspace import Workspace
from .alarm_words import standing, worst_first
from .arrivals import Miscounted
from .batch import batch_of, later_rows, read_labelled_cells
from .bets import bet_on, watched_claims
from .blind_spots import require_no_monitor_nearby
from .monitor_memory import Memory, Watch, memory_of
from .monitor_page import write_page, write_period_page
from .period_monitor import count_in_period, has_run_out, period_standing

USUAL_LEVEL = 0.01


@dataclass(frozen=True)
class Looked:
    """The result of one look of a monitor."""

    certificate: Certificate
    watch: Watch
    new_rows: int
    notices: list[str]
    page: Path
    refutation: str | None
    """Why an audit, or a monitor in another workspace, has refuted the certificate."""

    @property
    def is_refuted(self) -> bool:
        """Whether this monitor, another, or an audit has refuted the certificate."""
        return bool(self.watch.alarms or self.refutation)

    @property
    def standing(self) -> str:
        """The monitor's verdict in words."""
        if self.certificate.next_period:
            return period_standing(self.certificate, self.watch, self.refutation)
        return standing(self.certificate, self.watch, self.refutation)

    @property
    def alarms(self) -> list[str]:
        """The claims for which this monitor has raised the alarm, the worst first."""
        return list(worst_first(self.certificate, self.watch))

    @property
    def has_run_out(self) -> bool:
        """Whether the rows have reached the end of the period that the certificate is for."""
        return has_run_out(self.certificate, self.watch)


def look(bundle: Bundle, plan: MonitorPlan, refutation: str | None) -> Looked:
    """Count the plan's new rows, if it has any. `refutation` is one that is known already."""
    certificate = bundle.certificate
    if certificate.is_withheld:
        raise InputError(
            "This certificate is withheld, so it has no claim to watch. Its report says what to "
            "change before you certify again."
        )
    if not route_of(certificate.plan).is_about_new_rows:
        raise InputError(
            "A transductive certificate is about its own rows, and no later ones. Test it on "
            "those with `gibbscert audit --fresh`."
        )
    if certificate.next_period and plan.alarm is not None:
        raise InputError(
            "This certificate is for one period, whose rate is simply held against its bound. So "
            "the chance of a false alarm is the certificate's own. Leave out --alarm."
        )
    require_no_monitor_nearby(bundle)
    model = model_for_new_rows(bundle, allow_pickle=plan.allow_pickle)
    with memory_of(bundle) as memory:
        before = watch = _continued(memory.watch(), plan)
        try:
            watch, notices = _count(bundle, model, plan, watch, memory)
        except Miscounted as error:
            raise InputError(f"{error} {_how_to_recount(watch, memory)}") from None
        if before.alarms and not watch.alarms:  # it was this monitor's own, and is taken back
            refutation = None
        if certificate.next_period:
            page = write_period_page(memory.folder, plan.monitor, certificate, watch, refutation)
        else:
            claims = watched_claims(certificate)
            page = write_page(memory.folder, plan.monitor, certificate, watch, claims, refutation)
    if certificate.plan.combines_rates:
        notices.append("Gaps, ratios and claims at another prevalence cannot be watched.")
    if refutation and not watch.alarms:
        notices.append(refuted_text(refutation))
    if len(watch.looks) <= 1:
        notices.append(
            f"This monitor is new in the workspace {Workspace().home}, and starts afresh. If you "
            "have monitored this model in another workspace, set GIBBSCERT_HOME to that one."
        )
    return Looked(certificate, watch, watch.rows - before.rows, notices, page, refutation)


def _count(
    bundle: Bundle, model: Model, plan: MonitorPlan, watch: Watch, memory: Memory
) -> tuple[Watch, list[str]]:
    """Count the plan's new rows, and return the watch with what the user should know of them."""
    if (read := read_labelled_cells(bundle.certificate, plan)) is None:
        return watch, [f"{plan.data} has no rows."]
    cells, has_label = read
    if bundle.certificate.next_period:
        watch, notices = count_in_period(cells, has_label, bundle, model, watch, memory)
        return watch, [*cells.notices, *notices]
    usable, left_out = later_rows(cells, has_label, bundle)
    if not len(usable):
        return watch, [*cells.notices, *left_out]
    batch, of_rows = batch_of(cells, has_label, usable, bundle, model, watch.key)
    watch, of_bets = bet_on(batch, bundle, watch, memory)
    return watch, [*cells.notices, *left_out, *of_rows, *of_bets]


def _how_to_recount(watch: Watch, memory: Memory) -> str:
    cure = (
        "Nothing of this batch was counted. To go on, leave those rows out. To count them, begin "
        f"again: delete {memory.file}, and give all the rows so far."
    )
    if not watch.alarms:
        return cure
    return (
        f"{cure} The monitor's alarm rests on the rows as they first came, so it may be false. If "
        "it does not come back, remove any tag gibbscert.refuted in MLflow."
    )


def _continued(watch: Watch | None, plan: MonitorPlan) -> Watch:
    if watch is None:
        return Watch(level=plan.alarm or USUAL_LEVEL, key=plan.key)
    for flag, given, fixed in (("alarm", plan.alarm, watch.level), ("key", plan.key, watch.key)):
        if given not in (None, fixed):
            began = f"with --{flag} {fixed}" if fixed else f"with no --{flag}"
            raise InputError(
                f"This model's monitor began {began}, which cannot change. Leave the flag out, or "
                "begin again in another workspace (GIBBSCERT_HOME)."
            )
    return watch
