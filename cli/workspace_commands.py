"""The commands `runs`, `log`, `schedule` and `ui`, which work on the workspace."""

import signal
import sys
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..configs.errors import InputError
from .options import NO_VALUE, Json
from .output import Exit, Stopped, plain, print_json, print_table, say

if TYPE_CHECKING:
    from ..tasks.tracking.history import PastRun

Experiment = Annotated[str, typer.Option(help="The MLflow experiment.")]
_BAR_CHARACTERS = 20
_COMPARED_METRICS = (
    "bound",
    "validation_error",
    "sampling_margin",
    "selectivity_price",
    "subject_price",
)


def runs(
    compared: Annotated[
        list[str] | None, typer.Argument(metavar="[RUN RUN]", help="Two runs to compare.")
    ] = None,
    experiment: Experiment = "gibbscert",
    as_json: Json = False,
) -> None:
    """List earlier runs with their bounds, or compare two of them."""
    if compared and len(compared) != 2:
        raise InputError("Name two runs to compare them, or none to list all.")
    from ..tasks.tracking.history import PastRun, certified_runs, find_run
    from ..tasks.tracking.store import Store
    from ..tasks.workspace import Workspace

    store = Store.open(Workspace())
    found = [find_run(store, name, experiment)[0] for name in compared or ()]
    past = [PastRun.of(run) for run in found or certified_runs(store, experiment)]
    if as_json:
        print_json({"runs": [run.model_dump(mode="json") for run in past]})
    elif compared:
        _compare(*past)
    elif past:
        _list(past)
    else:
        say(f"The experiment {experiment!r} has no certified run yet.")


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
    from ..configs.plan import Plan
    from ..flows.session import session
    from ..tasks.audit.levels import check_audit_plan
    from ..tasks.tracking.entry import prepare_plan

    timing = Timing.checked({"cron": cron, "interval": interval, "timezone": timezone})
    job = load_job(plan)
    if job.untracked or getattr(job, "out", None):
        raise InputError(
            "Every firing is tracked and gets its own bundle. Remove `untracked` and `out`."
        )
    if isinstance(job, Plan):
        prepare_plan(job)
    elif isinstance(job, AuditPlan):
        check_audit_plan(job)
    else:
        _ = job.source  # it raises if no data is named
    with suppress(Stopped), session(preload=".scheduling") as address:
        from ..flows.scheduling import serve

        say(f"Serving {plan} {f'at {cron}' if cron else f'every {interval}'} ({timezone}).", "bold")
        say(f"Watch it at {address}, or with `gibbscert runs` and `gibbscert ui`. Ctrl-C stops it.")
        _say_where_the_password_is()
        serve(plan, timing)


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


def _list(past: list["PastRun"]) -> None:
    from ..bounds.rounding import confidence_percent
    from ..tasks.certificate.wording import history_note

    highest = max(run.metrics.get("bound", 0) for run in past) or 1
    rows = (
        (
            run.run_id[:8],
            f"{run.started.astimezone():%Y-%m-%d %H:%M}",
            run.params["data"],
            run.params["subject"],
            confidence_percent(run.metrics["confidence"]),
            run.bound_text,
            _limit_text(run),
            "█" * round(_BAR_CHARACTERS * run.metrics.get("bound", 0) / highest),
            plain(", ".join(run.warnings), "yellow"),
        )
        for run in past
    )
    print_table(
        rows,
        "<<<<>><<<",
        ("run", "started", "data", "subject", "confidence", "bound", "limit", "", "warnings"),
    )
    say(f"\n{history_note([run.metrics['confidence'] for run in past])}", "dim")


def _limit_text(run: "PastRun") -> str:
    if "bound" not in run.metrics or "meets_limit" not in run.metrics:
        return ""
    return "met" if run.metrics["meets_limit"] else "missed"


def _compare(first: "PastRun", second: "PastRun") -> None:
    from ..bounds.rounding import bound_percent
    from ..tasks.certificate.wording import percent

    pair = (first, second)
    rows = []
    for key in _COMPARED_METRICS:
        as_text = bound_percent if key == "bound" else percent
        values = [as_text(run.metrics[key]) if key in run.metrics else "" for run in pair]
        rows.append((key.replace("_", " "), *values))
    for key in sorted(first.params.keys() | second.params.keys()):
        values = [run.params.get(key, "") for run in pair]
        if values[0] != values[1] or key == "subject":
            rows.append((key.replace("_", " "), *(value[:40] for value in values)))
    rows.append(("warnings", *(", ".join(run.warnings) or "none" for run in pair)))
    print_table(rows, "<<<", ("", first.run_id[:8], second.run_id[:8]))
    say(
        "\nA lower bound need not mean a better model, and preferring it is another attempt.", "dim"
    )
