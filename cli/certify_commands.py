"""certify and sweep."""

import re
import shlex
import sys
from contextlib import ExitStack, nullcontext
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ..configs.errors import InputError
from . import options
from .options import Json, option, put_first, with_flags
from .output import Exit, print_json
from .watching import head_start, show_announced, watching, with_servers

if TYPE_CHECKING:
    from ..configs.plan import Plan
    from ..flows.servers import Server
    from ..tasks.bundle.folder import Bundle
    from ..tasks.checks.check import Objection
    from ..tasks.workspace import Progress

Source = Annotated[
    str,
    typer.Argument(metavar="DATA|PLAN.yaml", help="A table, sklearn:iris or the like, or a plan."),
]

_FLAGS = (
    options.REQUIREMENTS,
    options.TIME,
    options.EXISTING,
    options.RESULT,
    options.COLUMNS,
    options.FILE,
    options.MEMBERS,
    options.CLAIM,
    options.RUNNING,
    options.OPERATION,
    # Only so that the refusal can give its reason.
    {"stratified": Annotated[bool | None, typer.Option("--stratified", "--stratify", hidden=True)]},
)
_MAY_HOLD_A_SECRET = re.compile(r"^(--[\w-]+=)?(?!sqlite:///[^?]*$).*://.*", re.DOTALL)
_FIRST = "Start here"
_OF_CERTIFY = ("target", "require", "threshold", "by", "group", "time", "subject", "learner", "out")
_OF_SWEEP = ("target", "learner", "splits", "select", "validation", "each_learner", "ship", "out")
_SWEEP_FLAGS = {
    "each_learner": option(bool, "Try each learner alone.", "--each-learner"),
    "ship": option(int, "Certify this point, and not that with the least bound.", metavar="POINT"),
}


@with_flags(put_first(_FIRST, _OF_CERTIFY, *_FLAGS))
def certify(source: Source, as_json: Json = False, **flags: Any) -> None:
    """Train on a table, or take a model, and bound how it will do on new rows.

    For example: gibbscert certify customers.csv --target Churn --require 'error<=0.25'
    """
    from ..configs.loading import load_plan
    from .showing import show_certificate

    bundle, announced, passes = _run(load_plan(source, **_listed(flags)))
    if as_json:
        print_json(bundle.certificate.model_dump(mode="json") | {"bundle": str(bundle.path)})
    else:
        show_certificate(bundle)
    _finish(announced, passes, as_json=as_json)


@with_flags(put_first(_FIRST, _OF_SWEEP, *_FLAGS, _SWEEP_FLAGS))
def sweep(source: Source, as_json: Json = False, **flags: Any) -> None:
    """Compare lists of --splits, --select and --validation, and recommend a model to ship."""
    from ..configs.loading import load_plan
    from ..tasks.certificate.sweep_words import recommendation
    from .showing import show_certificate, show_sweep

    bundle, announced, passes = _run(load_plan(source, sweep=True, **_listed(flags)))
    assert bundle.sweep is not None
    if as_json:
        best = {
            "recommendation": recommendation(bundle.certificate, bundle.sweep),
            "certificate": bundle.certificate.model_dump(mode="json"),
            "bundle": str(bundle.path),
        }
        print_json(bundle.sweep.model_dump(mode="json") | best)
    else:
        if not bundle.certificate.is_withheld:
            show_sweep(bundle.certificate, bundle.sweep)
        show_certificate(bundle)
    _finish(announced, passes, as_json=as_json)


def _listed(flags: dict[str, Any]) -> dict[str, Any]:
    """Return the flags with each axis of a sweep as one value or one list.

    An axis may be given with commas, or several times.
    """
    given = (axis for axis in ("splits", "select", "validation") if flags[axis])
    axes = {axis: ",".join(flags[axis]).replace(" ", "").split(",") for axis in given}
    return flags | {axis: items if len(items) > 1 else items[0] for axis, items in axes.items()}


def _run(plan: "Plan") -> tuple["Bundle", list[str], bool]:
    """Return the bundle, what became of it in the registry, and whether it passed every gate."""
    with watching() as watch, head_start(untracked=plan.untracked) as started:
        watch("Read and check the table")
        from ..tasks.checks.check import Objection

        try:
            return _certify(plan, watch, started)
        except Objection as objection:
            raise InputError(f"{objection}\n\n{_command_to_run_instead(objection)}") from None


def _certify(
    plan: "Plan", watch: "Progress", started: "Server | None"
) -> tuple["Bundle", list[str], bool]:
    from ..tasks.pipeline.run import certify_to_bundle
    from ..tasks.tracking.entry import prepare_plan

    if plan.untracked:
        bundle = certify_to_bundle(prepare_plan(plan), watch)
        return bundle, [], bundle.certificate.verdict == "passed"
    # A mistake in the table is reported before any server is waited for, unless word of it is due.
    prepared = None if plan.notify else prepare_plan(plan)
    announced: list[str] = []
    with ExitStack() as servers:
        # The servers stay for the whole run. The workers start while we wait for them.
        with prepared.starting_workers() if prepared else nullcontext():
            servers.enter_context(with_servers("certification", plan, watch, announced, started))
        from .. import flows
        from ..flows.certification import already_read

        try:
            with already_read(prepared):
                return (flows.sweep if plan.sweep else flows.certify)(plan), announced, True
        except flows.LimitMissed as missed:
            return missed.bundle, announced, False


def _command_to_run_instead(objection: "Objection") -> str:
    """Return this command with the first objection's cure, which often answers the others too."""
    command = [
        "gibbscert",
        *(_MAY_HOLD_A_SECRET.sub(r"\1ADDRESS", argument) for argument in sys.argv[1:]),
    ]
    if flags := objection.checks[0].flags:
        return f"Nothing was certified. Run instead:\n  {shlex.join([*command, *flags])}"
    accepted = ",".join(check.name for check in objection.checks)
    again = shlex.join([*command, "--accept", accepted])
    return f"Nothing was certified. Mend the table, or only if all is well, run:\n  {again}"


def _finish(announced: list[str], passes: bool, *, as_json: bool) -> None:
    show_announced(announced, as_json=as_json)
    if not passes:
        raise typer.Exit(Exit.ABOVE_LIMIT)
