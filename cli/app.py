"""The `gibbscert` program: its list of commands, and the exit status of each way to end."""

import atexit
import errno
import gc
import io
import os
import signal
import sys
from collections import Counter
from collections.abc import Callable
from importlib import metadata
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from ..configs.environment import redacted
from ..configs.errors import GibbscertError, InputError, ServerLost
from . import (
    calculator_commands,
    certify_commands,
    export_command,
    production_commands,
    review_commands,
    runs_command,
    size_command,
    table_commands,
    workspace_commands,
)
from .options import NO_VALUE
from .output import Exit, Stopped, complain, say


def _as_switch(help_option: Any) -> Any:
    """Return `--help` with no type beside it, since it takes no value."""
    help_option.metavar = NO_VALUE
    return help_option


class Program(TyperGroup):
    """The list of commands."""

    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx))


class Command(TyperCommand):
    """A command that says so when a flag that takes one value is given several times."""

    def get_help_option(self, ctx: Any) -> Any:
        return _as_switch(super().get_help_option(ctx))

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Print a notice for each such flag, and then parse as usual: the last value counts."""
        values, _, given = self.make_parser(ctx).parse_args(list(args))
        for flag, times in Counter(given).items():
            if times > 1 and not flag.multiple and not isinstance(values[flag.name], bool):
                complain(
                    f"Notice: {flag.opts[0]} was given {times} times. The last one counts.", ""
                )
        return super().parse_args(ctx, args)


app = typer.Typer(
    cls=Program,
    help="Train a classifier on a table, with proven bounds on how it will do on new data.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _show_version(is_asked: bool) -> None:
    if is_asked:
        say(f"gibbscert {metadata.version('gibbscert')}")
        raise typer.Exit


@app.callback()
def _before_any_command(
    version: Annotated[
        bool,
        typer.Option(
            "--version",
            metavar=NO_VALUE,
            callback=_show_version,
            is_eager=True,
            help="Print the version and exit.",
        ),
    ] = False,
) -> None:
    """Declare the program's own flags, whose callbacks do the work."""


_COMMANDS_BY_PANEL = {
    "Certify": [
        certify_commands.certify,
        certify_commands.sweep,
        table_commands.predict,
        table_commands.inspect,
    ],
    "Calculate": [calculator_commands.bound, size_command.size, calculator_commands.figures],
    "Review": [
        review_commands.audit,
        export_command.export,
        review_commands.keygen,
        runs_command.runs,
        workspace_commands.ui,
    ],
    "Operate": [
        production_commands.compare,
        production_commands.monitor,
        workspace_commands.schedule,
        workspace_commands.log,
    ],
}
for panel, commands in _COMMANDS_BY_PANEL.items():
    for command in commands:
        app.command(cls=Command, rich_help_panel=panel)(command)


def _on_stop_signal(handler: Callable[..., None]) -> None:
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, handler)


def _wind_up(*_: object) -> None:
    """Stop in good order at the first signal, and at once at the second."""
    _on_stop_signal(_leave)
    raise Stopped


def _leave(*_: object) -> None:
    """Exit at once, as an exception might go uncaught. Servers and workers end by themselves."""
    os._exit(Exit.OTHER)


def main() -> None:
    """Run the command in `sys.argv`, and exit with its status."""
    gc.set_threshold(100_000)  # the imports make millions of objects, and hardly any garbage
    # After an abrupt end, joblib's helper tidies up the workers' files, and need not say so.
    os.environ.setdefault("PYTHONWARNINGS", "ignore:resource_tracker")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a terminal may lack letters that a table has
            stream.reconfigure(errors="backslashreplace")
    _on_stop_signal(_wind_up)
    try:
        app(prog_name="gibbscert")
    except InputError as error:
        _fail(error, Exit.BAD_INPUT)
    except ServerLost as error:
        complain(redacted(error))
        os._exit(Exit.OTHER)  # at a normal exit, Prefect retries each unsent event for seconds
    except GibbscertError as error:
        _fail(error, Exit.OTHER)
    except Stopped:
        _fail("Stopped. A run that is started again resumes from its finished members.", Exit.OTHER)
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except MemoryError:
        _fail("Out of memory. Use fewer --workers, rows or splits.", Exit.OTHER)
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            cure = "Free some space, or set GIBBSCERT_HOME and --out to another disk."
            _fail(f"The disk is full, so nothing partial was kept. {cure}", Exit.OTHER)
        _fail(error, Exit.OTHER)
    finally:
        _on_stop_signal(_leave)
        atexit.register(gc.freeze)  # spares a last search for garbage among the imports


def _fail(message: object, status: Exit) -> None:
    complain(redacted(message))
    sys.exit(status)
