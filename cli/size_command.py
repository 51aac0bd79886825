"""size, which says what a number of rows can certify."""

from typing import Annotated

import typer

from ..configs.errors import InputError, counted
from ..configs.limits import MAX_ROWS, MAX_SPLITS
from .calculator_commands import Confidence, delta_of
from .options import Json
from .output import print_json, print_table, say


def size(
    expect: Annotated[
        float,
        typer.Option("--expect", "--error", help="The error, or other measure, that you expect."),
    ],
    max_error: Annotated[
        float | None, typer.Option(help="How many rows certify this error?")
    ] = None,
    require: Annotated[
        str | None, typer.Option(help="How many rows certify this, as 'recall>=0.75'?")
    ] = None,
    rows: Annotated[int | None, typer.Option(min=5, help="What can these rows certify?")] = None,
    measure: Annotated[str, typer.Option(help="With --rows: which measure.")] = "error",
    share: Annotated[
        float | None,
        typer.Option(help="The share of rows that count: the class, the slice, or those flagged."),
    ] = None,
    cost: Annotated[str | None, typer.Option(help="The costs, as Yes=5,No=1.")] = None,
    learners: Annotated[
        int | None,
        typer.Option(min=1, max=MAX_SPLITS, help="How many learners compete, if you name them."),
    ] = None,
    validation: Annotated[float | None, typer.Option(help="The share withheld.")] = None,
    confidence: Confidence = 0.95,
    as_json: Json = False,
) -> None:
    """Say how many rows a bound needs, or what bound some rows can give. Nothing is trained."""
    from ..configs.by_class import costs_of
    from ..configs.requirement import Requirement, measure_named
    from ..tasks.pipeline.sizing import Question, rows_needed

    if [rows, max_error, require].count(None) != 2:
        raise InputError(
            "Ask one question: --max-error RATE or --require (how many rows?), or --rows N."
        )
    for flag, rate in (
        ("--max-error", max_error),
        ("--validation", validation),
        ("--share", share),
    ):
        if rate is not None and not (0 < rate < 1 or (flag, rate) == ("--share", 1)):
            raise InputError(f"{flag} is a rate between 0 and 1, such as 0.03, not {rate:g}.")
    if rows is not None and rows > MAX_ROWS:
        raise InputError(f"A table may have up to {MAX_ROWS:,} rows. Lower --rows.")
    asked = (
        Requirement.parse(require)
        if require
        else Requirement(measure_named(measure), None, None, max_error or 0)
    )
    kind = asked.kind
    if asked.across:
        raise InputError(
            f"The rows that a {asked.across} needs depend on every slice. Certify on those that "
            "you have: after a miss, the run says about how many would do."
        )
    if kind.is_costed and cost is None:
        raise InputError("Give the costs too, as in --cost Yes=5,No=1.")
    if share is None and (kind.needs_class or kind.averages_classes or asked.label or asked.column):
        raise InputError(
            f"Only some rows count for {asked.measure} here. Give their --share: that of the "
            "class or slice, of those flagged, or for auc and balanced-error of the smallest class."
        )
    top = max(
        [1e-9, *(own for own in (costs_of(cost) or {"": 1.0}).values() if isinstance(own, float))]
    )
    if not 0 <= expect <= (top if kind.is_costed else 1) or kind.loss_at(expect, top) == 1:
        raise InputError(
            f"The {asked.measure} cannot be expected to be {expect:g}. Write 3% as 0.03."
        )
    loss, allowed = kind.loss_at(expect, top), kind.loss_at(asked.limit, top)
    if rows is None and allowed <= loss:
        raise InputError(
            "No number of rows certifies better than what you expect. Loosen the limit."
        )

    subjects = Question(
        kind, loss, share or 1, delta_of(confidence), learners, validation
    ).subjects()
    if rows is None:
        answers = {name: rows_needed(bound_at, allowed) for name, bound_at in subjects.items()}
        title = f"To certify {asked}, if {expect:g} is measured:"
        shown = [
            f"about {count:,} rows" if count else f"over {MAX_ROWS:,} rows"
            for count in answers.values()
        ]
    else:
        answers = {name: kind.bound(bound_at(rows), top) for name, bound_at in subjects.items()}
        title = f"{rows:,} rows, if {expect:g} is measured, certify {asked.measure} of:"
        shown = [
            f"about {bound:.4g}" if kind.is_costed else f"about {bound:.2%}"
            for bound in answers.values()
        ]
    if as_json:
        print_json({"rows" if rows is None else "bound": answers})
        return
    members = f"best of {counted(learners, 'learner')}" if learners else "default blend"
    names = {
        "gibbs": f"Gibbs ensemble of the {members}",
        "full": "1-NN trained on all rows",
        "single": "single model",
    }
    say(title, "bold")
    print_table(zip(map(names.get, answers), shown, strict=True), "<>")
    say("What you measure is worse about half the time, so allow some more rows.", "dim")
