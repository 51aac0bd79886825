"""The commands `log`, `schedule` and `ui`, which work on the workspace."""

import signal
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from ..configs.errors import InputError
from .options import NO_VALUE
from .output import Exit, Stopped, say

Experiment = Annotated[str, typer.Option(help="The MLflow experiment.")]


def log(
    bundle: Annotated[Path, typer.Argument(metavar="BUNDLE", help="A run's folder.")],
    experiment: Experiment = "gibbscert",
    register: Annotated[
        str | None, typer.Option(metavar="NAME@ALIAS", help="On a pass, register the model.")
    ] = None,
) -> None:
    """Log a bundle that was made untracked, or while MLflow was away."""
    from ..tasks.bundle.folder import Bundle

    opened = Bundle.open(bundle)  # a wrong path is reported before MLflow's slow import
    from ..tasks.tracking.store import Store
    from ..tasks.tracking.tracker import log_bundle
    from ..tasks.workspace import Workspace
    from .showing import show_verdict

    run_id, registration = log_bundle(Store.open(Workspace()), opened, experiment, register)
    say(f"Logged as the run {run_id}.")
    show_verdict(opened.certificate)
    if registration:
        say(registration, "bold")
    if register and opened.certificate.verdict != "passed":
        say("It does not pass, so it was not registered.", "red")
        raise typer.Exit(Exit.ABOVE_LIMIT)


def schedule(
    plan: Annotated[
        Path,
        typer.Argument(
            metavar="PLAN.yaml", help="A certification, sweep, audit, comparison or monitor."
        ),
    ],
    cron: Annotated[str | None, typer.Option(help='When to fire, as "0 6 * * MON".')] = None,
    interval: Annotated[str | None, typer.Option(help="How often, as 15m, 6h or 7d.")] = None,
    timezone: Annotated[str, typer.Option(help="Such as Europe/Oslo.")] = "UTC",
) -> None:
    """Serve a plan as a Prefect deployment, until you stop this command."""
    from ..configs.job_plans import AuditPlan, Timing
    from ..configs.loading import load_job
    from ..configs.notify import is_block
    from ..configs.plan import Plan
    from ..flows.session import session
    from ..tasks.audit.levels import check_audit_plan
    from ..tasks.tracking.entry import prepare_plan
    from ..tasks.unattended.outbox import require_usable

    timing = Timing.checked({"cron": cron, "interval": interval, "timezone": timezone})
    job = load_job(plan)
    if job.untracked or getattr(job, "out", None):
        raise InputError(
            "Every firing is tracked and gets its own bundle. Remove `untracked` and `out`."
        )
    require_usable(job.notify)
    if isinstance(job, Plan):
        prepare_plan(job)
    elif isinstance(job, AuditPlan):
        check_audit_plan(job)
    else:
        _ = job.source  # it raises if no data is named
    with suppress(Stopped), session(preload=".serving") as address:
        from ..flows.reporting import block_sender
        from ..flows.serving import schedule_of, serve

        when, first = schedule_of(timing)
        for block in filter(is_block, job.notify):
            block_sender(block)  # it raises if there is none
        often = f"at {cron}" if cron else f"every {interval}"
        say(
            f"Serving {plan} {often} ({timezone}). It next fires at {first:%Y-%m-%d %H:%M:%S}.",
            "bold",
        )
        say(f"Watch it at {address}, or with `gibbscert runs` and `gibbscert ui`. Ctrl-C stops it.")
        _say_where_the_password_is()
        serve(plan, when)


def ui(
    experiment: Experiment = "gibbscert",
    browser: Annotated[
        bool, typer.Option(metavar=NO_VALUE, help="Open both pages in a browser.")
    ] = True,
) -> None:
    """Open the workspace in MLflow and in Prefect, until you stop this command."""
    from ..flows.servers import mlflow_pages
    from ..flows.session import session
    from ..tasks.workspace import Workspace

    workspace = Workspace()
    say("Starting both servers …", "dim")
    with suppress(Stopped), session() as prefect, mlflow_pages(workspace, experiment) as mlflow:
        say(f"MLflow:  {mlflow}\nPrefect: {prefect}", "bold")
        _say_where_the_password_is()
        say("Ctrl-C stops both.")
        if browser and sys.stdout.isatty():
            webbrowser.open(mlflow)
            webbrowser.open(prefect)
        while True:
            signal.pause()


def _say_where_the_password_is() -> None:
    from ..tasks.workspace import Workspace

    if (secret := Workspace().home / "prefect" / "secret").exists():
        say(f"The workspace's Prefect asks for a password: the text in {secret}")
