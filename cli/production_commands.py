"""The commands `compare` and `monitor`, which test certified models on new rows."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..configs.errors import InputError
from . import options
from .options import MODEL_HELP, Json, with_flags
from .output import Exit, print_json, say
from .watching import show_announced, watching, with_servers

if TYPE_CHECKING:
    from ..configs.job_plans import ComparePlan, MonitorPlan
    from ..tasks.production.contest import Contest
    from ..tasks.production.monitor import Looked

_RIVAL_HELP = "A bundle's folder, a run id, NAME@ALIAS, or a column of answers in DATA."
_OPERATION = {name: flag for name, flag in options.OPERATION.items() if name != "workers"}


@with_flags(options.COMPARE, options.COMPARE_COLUMNS, _OPERATION, options.FILE)
def compare(
    challenger: Annotated[str, typer.Argument(metavar="CHALLENGER|PLAN.yaml", help=_RIVAL_HELP)],
    champion: Annotated[str | None, typer.Argument(metavar="CHAMPION", help=_RIVAL_HELP)] = None,
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Bound how much better a challenger is, on rows that neither model has seen."""
    from ..configs.loading import load_compare_plan

    announced: list[str] = []
    contest = _compare(load_compare_plan(challenger, champion=champion, **flags), announced)
    if as_json:
        print_json(contest.model_dump(mode="json"))
    else:
        verdict, *claims = contest.in_brief
        say(f"\n{verdict}", f"bold {'green' if contest.better else 'red'}")
        for claim in claims:
            say(claim)
        for notice in contest.notices:
            say(f"Notice: {notice}")
        say(f"\nReport: {contest.report}")
    show_announced(announced, as_json=as_json)
    if not contest.better:
        raise typer.Exit(Exit.ABOVE_LIMIT)


@with_flags(options.MONITOR, _OPERATION, options.FILE)
def monitor(
    model: Annotated[str, typer.Argument(metavar="MODEL|PLAN.yaml", help=MODEL_HELP)],
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Watch a certificate's claims as labelled rows arrive. Exits with status 4 on an alarm."""
    from ..configs.loading import load_monitor_plan

    announced: list[str] = []
    looked = _look(load_monitor_plan(model, **flags), announced)
    watch = looked.watch
    if as_json:
        print_json(
            {
                "rows": watch.rows,
                "new_rows": looked.new_rows,
                "alarm": looked.is_refuted,
                "alarms": looked.alarms,
                "run_out": looked.has_run_out,
                "standing": looked.standing,
                "level": watch.level,
                "looks": [
                    look.model_dump(mode="json", exclude={"sha256", "span"}) for look in watch.looks
                ],
                "notices": looked.notices,
                "report": str(looked.page),
            }
        )
    else:
        _show(looked)
    show_announced(announced, as_json=as_json)
    if looked.is_refuted:
        raise typer.Exit(Exit.AUDIT_FAILED)


def _compare(plan: "ComparePlan", announced: list[str]) -> "Contest":
    _ = plan.source  # it raises if no data is named, before any server starts
    if plan.promote and plan.untracked:
        raise InputError("--promote needs MLflow. Leave out --untracked.")
    with watching() as watch:
        if plan.untracked:
            watch("Compare")
            from ..tasks.production.compare import Rivals, contest_on_new_rows
            from ..tasks.production.compare_columns import contest_of_columns, table_with_both
            from ..tasks.production.compare_page import report_path, with_report
            from ..tasks.tracking.entry import opened_bundle

            report = report_path(plan.out)
            if cells := table_with_both(plan):
                return with_report(contest_of_columns(cells, plan)[0], report)
            with (
                opened_bundle(plan.challenger, plan.experiment) as challenger,
                opened_bundle(plan.champion, plan.experiment) as champion,
            ):
                return with_report(contest_on_new_rows(Rivals(challenger, champion), plan), report)
        with with_servers("comparing", plan, watch, announced):
            from .. import flows

            return flows.compare(plan)


def _look(plan: "MonitorPlan", announced: list[str]) -> "Looked":
    _ = plan.source  # it raises if no data is named, before any server starts
    with watching() as watch:
        if plan.untracked:
            watch("Look")
            from ..tasks.production.monitor import look
            from ..tasks.tracking.entry import known_refutation, opened_bundle

            with opened_bundle(plan.monitor, plan.experiment) as bundle:
                return look(bundle, plan, known_refutation(plan.monitor, bundle, plan.experiment))
        with with_servers("monitoring", plan, watch, announced):
            from .. import flows

            try:
                return flows.monitor(plan)
            except flows.AlarmRaised as raised:
                return raised.looked


def _show(looked: "Looked") -> None:
    colour = "red" if looked.is_refuted else "yellow" if looked.has_run_out else "green"
    say(f"\n{looked.standing}", f"bold {colour}")
    if not looked.certificate.next_period:
        _show_bets(looked)
    for notice in looked.notices:
        say(f"Notice: {notice}")
    say(f"\nReport: {looked.page}")


def _show_bets(looked: "Looked") -> None:
    from ..bounds.rounding import bound_percent
    from ..configs.errors import counted
    from ..tasks.certificate.claim_words import value_text
    from ..tasks.production.monitor_page import MEANING, evidence_text

    watch, certificate = looked.watch, looked.certificate
    if watch.looks or looked.is_refuted:
        say(MEANING[looked.is_refuted])
    if not looked.new_rows:
        say("There is no new row, so nothing has changed.")
        return
    last = watch.looks[-1]
    reached = evidence_text(last.evidence)
    needed = evidence_text(-math.log10(watch.level))
    seen = f"There are {counted(last.new_rows, 'new row')}."
    if last.error is not None:
        seen = (
            f"On {counted(last.new_rows, 'new row')} the error is "
            f"{value_text(certificate.claims[0], last.error)}, against a bound of "
            f"{bound_percent(certificate.bound)}."
        )
    say(f"{seen} The evidence against the claims scores {reached}, and an alarm takes {needed}.")
