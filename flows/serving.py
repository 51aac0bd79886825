"""Serve a plan on a schedule, as a Prefect deployment."""

import asyncio
import os
import re
import socket
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from prefect.schedules import Cron, Interval, Schedule
from prefect.server.schemas.schedules import CronSchedule, IntervalSchedule
from prefect.types.entrypoint import EntrypointType

from ..configs.errors import InputError
from ..configs.job_plans import Timing
from ..configs.record import digest
from ..tasks.workspace import Workspace
from .scheduling import scheduled

_A_MONDAY = datetime(2024, 1, 1)


def schedule_of(timing: Timing) -> tuple[Schedule, datetime]:
    """Return Prefect's schedule, and when it next fires. Raises InputError for a bad cron line."""
    zone = ZoneInfo(timing.timezone)
    try:
        if timing.cron:
            schedule = Cron(timing.cron, timezone=timing.timezone)
            clock = CronSchedule(cron=timing.cron, timezone=timing.timezone)
        else:
            # Prefect would count from now, so that each restart put the next firing off.
            anchor: Any = _A_MONDAY.replace(tzinfo=zone)
            every = timedelta(seconds=timing.seconds)
            schedule = Interval(every, anchor_date=anchor, timezone=timing.timezone)
            clock = IntervalSchedule(interval=every, anchor_date=anchor, timezone=timing.timezone)
        dates = asyncio.run(clock.get_dates(1))
    except ValueError as error:
        raise InputError(f'{error} A cron line has five fields, as in "0 6 * * MON".') from None
    return schedule, dates[0].astimezone(zone)


def serve(plan_file: Path, schedule: Schedule) -> None:
    """Serve the deployment until the process is stopped, which pauses its schedule."""
    path = str(plan_file.resolve())
    stem = re.sub(r"\W", "-", plan_file.stem)
    with _children_complain_to(Workspace().folder("prefect") / "firings.log"):
        scheduled.serve(
            # A deployment replaces any other of its name, from whichever folder or machine.
            name=f"{stem}-{digest(socket.gethostname(), path)[:8]}",
            schedule=schedule,
            parameters={"plan_file": path, "print_result": True},
            entrypoint_type=EntrypointType.MODULE_PATH,
            limit=2,  # the second finds the lock taken and skips, so no backlog builds up
            print_starting_message=False,
        )


@contextmanager
def _children_complain_to(log: Path) -> Iterator[None]:
    """Send the standard error of child processes to the log, and keep our own where it is.

    Each firing is a process of Prefect's, which prints a traceback when it is stopped.
    """
    with log.open("ab") as file, os.fdopen(os.dup(2), "w") as stderr, redirect_stderr(stderr):
        os.dup2(file.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr.fileno(), 2)
