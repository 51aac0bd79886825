"""The commands `predict` and `inspect`, which read a table and certify nothing."""

import warnings
from typing import Annotated, Any

import typer

from . import options
from .options import Json, with_flags
from .output import complain, print_json, print_table, say

_MOST_CLASSES = 30
_MOST_COLUMNS = 200


@with_flags({key: options.OPERATION[key] for key in ("allow_pickle", "experiment")}, options.FILE)
def predict(
    name: Annotated[str, typer.Argument(metavar="MODEL", help=options.MODEL_HELP)],
    data: Annotated[str, typer.Argument(metavar="DATA", help="Rows with the same columns.")],
    scores: Annotated[
        bool,
        typer.Option(
            "--scores",
            metavar=options.NO_VALUE,
            help="Add each class's score, which is not certified.",
        ),
    ] = False,
    key: Annotated[
        str | None,
        typer.Option(
            metavar="COL",
            help="Identifiers, which are printed as the last column. For each of them, an "
            "ensemble always draws the same member.",
        ),
    ] = None,
    **flags: Any,
) -> None:
    """Apply a certified model to a table, and print the predictions as CSV."""
    from ..configs.errors import GibbscertError
    from ..configs.reading import RowsToPredict
    from ..configs.source import require_query_is_used, source_of
    from ..tasks.certificate.wording import SCORES_NOTE, refuted_text
    from ..tasks.data.readers.files import read_cells
    from ..tasks.pipeline.bundles import load_bundled_model
    from ..tasks.tracking.entry import known_refutation, opened_bundle
    from .prediction_csv import KeyColumn, print_predictions

    require_query_is_used(query := flags.pop("query"), data)
    notices: list[str] = []
    experiment = flags.pop("experiment") or "gibbscert"
    with opened_bundle(name, experiment) as bundle:
        try:
            if reason := known_refutation(name, bundle, experiment):
                notices.append(f"{name} needs replacing. {refuted_text(reason)}")
        except GibbscertError as error:  # a damaged record must not stop the predictions
            notices.append(f"Cannot tell whether {name} was refuted. {error}")
        if bundle.certificate.is_withheld:
            notices.append(
                f"The certificate of {name} is withheld, so no bound covers these answers."
            )
        model = load_bundled_model(bundle, allow_pickle=bool(flags.pop("allow_pickle")))
        source = source_of(data, query)
        cells = read_cells(source, RowsToPredict.checked(flags, "option"), model.schema)
        notices += cells.notices
        read = model.read(cells, key)
        key_column = None if key is None else KeyColumn.of(cells, key)
        del cells  # twice as large as the features
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as raised:
            answers = model.answer_watchfully(*read, scored=scores)
    notices += dict.fromkeys(str(warning.message) for warning in raised)
    if answers.scores is not None:
        notices.append(SCORES_NOTE)
    for notice in notices:
        complain(f"Notice: {notice}", "")
    print_predictions(model.schema.classes, answers.labels, answers.scores, key_column)


@with_flags(options.COLUMNS, options.TIME, options.FILE)
def inspect(
    data: Annotated[str, typer.Argument(metavar="DATA|PLAN.yaml", help="A table, or a plan.")],
    as_json: Json = False,
    **flags: Any,
) -> None:
    """Show how a file is read, and what looks wrong with it."""
    from ..configs.loading import is_plan_file, load_plan
    from ..tasks.pipeline.inspection import inspect_table
    from .showing import show_checks

    found = inspect_table(load_plan(data, sweep=is_plan_file(data), **flags))
    if as_json:
        print_json(found.model_dump(mode="json"))
        return
    say(f"{found.name}: {found.format}", "bold")
    say(f"{found.rows:,} labelled rows, {len(found.classes):,} classes in {found.target!r}\n")
    commonest = sorted(found.classes.items(), key=lambda pair: -pair[1])[:_MOST_CLASSES]
    print_table(((name, f"{count:,}") for name, count in commonest), "<>", ("class", "rows"))
    say()
    roles = {
        "numeric": found.numeric,
        "categorical": found.categorical,
        "free text": found.free_text,
    }
    columns = [
        (name, kind, f"{found.missing[name]:,}" if name in found.missing else "")
        for kind, names in roles.items()
        for name in names
    ]
    left_out = [(name, f"left out: {kind}", "") for name, kind in found.left_out.items()]
    print_table(
        [*columns[:_MOST_COLUMNS], *left_out[:_MOST_COLUMNS]],
        "<<>",
        ("column", "read as", "missing"),
    )
    if len(columns) > _MOST_COLUMNS:
        say(f"  … and {len(columns) - _MOST_COLUMNS:,} more; --json lists all.")
    say()
    show_checks(found.notices, found.checks)
    if passed := [check.name for check in found.checks if check.outcome == "passed"]:
        say(f"Passed: {', '.join(passed)}.", "dim")
