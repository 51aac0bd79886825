"""Flags that several commands share. Each is also a key of the plan, and overrides it."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from pathlib import Path
from typing import Annotated, Any, get_args

import typer

Flags = Mapping[str, Any]
NO_VALUE = " "
"""For a switch, beside which the help would otherwise print a type, as if it took a value."""


def option(
    kind: Any, help_text: str, *names: str, metavar: str | None = None, panel: str | None = None
) -> Any:
    """Return the annotation of a flag that is None unless given, which leaves the plan's value."""
    metavar = NO_VALUE if kind is bool else metavar
    settings = typer.Option(
        *names, help=help_text, metavar=metavar, rich_help_panel=panel, show_default=False
    )
    return Annotated[kind | None, settings]


def with_flags(*groups: Flags) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Return a decorator that gives a command these flags, which it receives as its **flags."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        signature = inspect.signature(command)
        declared = [
            parameter
            for parameter in signature.parameters.values()
            if parameter.kind != parameter.VAR_KEYWORD
        ]
        added = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
            for group in groups
            for name, kind in group.items()
        ]
        command.__signature__ = signature.replace(parameters=declared + added)  # pyright: ignore[reportFunctionMemberAccess]
        return command

    return decorate


def put_first(title: str, names: Sequence[str], *groups: Flags) -> Flags:
    """Return all of these flags, with the named ones moved to a panel at the top of the help."""
    flags = {name: flag for group in groups for name, flag in group.items()}
    first = {}
    for name in names:
        kind, settings = get_args(flags.pop(name))
        settings = copy(settings)  # other commands keep the flag in its usual panel
        settings.rich_help_panel = title
        first[name] = Annotated[kind, settings]
    return first | flags


def _panel(title: str, **flags: tuple[Any, ...]) -> Flags:
    """Return one panel of the help.

    Each flag is given as a type, a help text and, unless it is a switch, a word for its value.
    """
    return {
        name: option(kind, text, _flag(name), metavar=value[0] if value else None, panel=title)
        for name, (kind, text, *value) in flags.items()
    }


def _flag(name: str) -> str:
    flag = {"register_as": "register"}.get(name, name.replace("_", "-"))
    return "--header/--no-header" if name == "header" else f"--{flag}"


MODEL_HELP = "A bundle's folder, a run id or NAME@ALIAS."
Json = Annotated[
    bool, typer.Option("--json", metavar=NO_VALUE, help="Print one JSON object and nothing else.")
]

FILE = _panel(
    "Reading the rows",
    query=(str, "The SELECT that gives the rows, where DATA is a database's address.", "SQL"),
    sheet=(str, "The workbook's sheet.", "NAME"),
    separator=(str, "What separates cells.", "CHAR"),
    encoding=(str, "The text's encoding.", "NAME"),
    decimal=(str, "The decimal mark, . or ,", "CHAR"),
    header=(bool, "Whether a row names the columns."),
    skip_rows=(int, "Title rows to skip.", "N"),
)

COLUMNS = _panel(
    "Columns and rows",
    target=(str, "The column of labels, or its position from 1.", "COL"),
    group=(str, "Rows that share this value, such as a customer, stay together.", "COL"),
    group_repeats=(bool, "Treat copies and near copies as groups."),
    allow_repeats=(bool, "Repeated rows really recur in new data."),
    numeric=(list[str], "Read this column as numbers.", "COL"),
    categorical=(list[str], "Read this column as categories.", "COL"),
    text=(list[str], "Read this column as free text.", "COL"),
    drop=(list[str], "Leave this column out.", "COL"),
)

TIME = _panel(
    "Rows in time order, with --time",
    time=(
        str,
        "Certify the next period, from how the model did in past ones by this column.",
        "COL",
    ),
    period=(str, "Its length, as 1d, 1w or 1mo. By default it comes from the times.", "SPAN"),
    gap=(str, "How late labels are, as 7d. A model then serves that long after its rows.", "SPAN"),
    until=(str, "Use only rows whose labels are complete: up to a date, or a delay (30d).", "SPAN"),
    window=(
        str,
        "Validate on just the latest rows: a share (0.2), a duration (30d), or a first date.",
        "SPAN",
    ),
    block=(str, "Count the window in stretches of time, as 1d, if mistakes come in runs.", "SPAN"),
)

MEMBERS = _panel(
    "Splits and members",
    learner=(
        list[str],
        "knn, logistic, tree, random-forest, extra-trees, gradient-boosting, fourier, svm, "
        "naive-bayes, lightgbm, xgboost, catboost or an import path, with options as in "
        "knn:k=3,scale=none. Repeat it, or write a grid as in 'svm:C=1|10', to let several race. "
        "'blend(logistic + tree)' takes the mean of their probabilities. The default, auto, is a "
        "few that suit the table and store no rows, and their blend.",
        "NAME",
    ),
    scheme=(str, "random, kfold, bootstrap or all-subsets.", "NAME"),
    splits=(list[str], "How many splits.", "N"),
    validation=(list[str], "The share of rows that a split withholds.", "SHARE"),
    select=(list[str], "best-learner (the default), or a fraction of the members.", "RULE"),
    reserved=(int, "Rows in every training set, on which k-NN fits its scaling.", "N"),
    expected_error=(float, "A guess, from which k-NN's route and share are chosen.", "RATE"),
    seed=(int, "By default the seed comes from the data, where nobody can shop for it.", "N"),
)

REQUIREMENTS = _panel(
    "More limits, costs and abstention",
    require=(
        list[str],
        "Exit with status 3 unless this is certified, as 'recall(Yes)>=0.75', 'error by "
        "region<=0.2' or 'gap(recall(Yes)) by sex<=0.1'. Also ratio, precision, f1, accuracy, "
        "balanced-error, auc, cost, false-alarms, flagged, answered, sensitivity, specificity, ppv "
        "and npv.",
        "RULE",
    ),
    max_error=(float, "Short for --require 'error<=RATE'.", "RATE"),
    max_class_error=(float, "The same for each class's error.", "RATE"),
    fail_on=(
        list[str],
        "Exit with status 3 if one of these checks warns, as order-drift,label-leak.",
        "CHECK,...",
    ),
    accept=(
        list[str],
        "Go on although these checks object. The certificate records that you did.",
        "CHECK,...",
    ),
    by=(
        list[str],
        "Make claims for each value of this column, of two as 'sex*region', or for bands "
        "as age:30,50.",
        "COL",
    ),
    cost=(
        str,
        "The cost of missing a row of each class, as Yes=5,No=1, or of one answer, as "
        "'cat->dog=2'.",
        "COSTS",
    ),
    prevalence=(str, "The classes' real shares, as Yes=0.02, if the table has others.", "SHARES"),
    threshold=(
        str,
        "Flag the positive class from this score up; auto finds one that passes.",
        "SCORE",
    ),
    threshold_by=(str, "Find a threshold for each value of this column.", "COL"),
    positive=(str, "The class that the threshold or a sensitivity is for.", "CLASS"),
    abstain=(str, "Give no answer under this score; auto finds one that passes.", "SCORE"),
)

EXISTING = _panel(
    "A model that already exists",
    model=(
        str,
        "Certify this model's file, MLflow folder or models:/NAME@ALIAS on DATA.",
        "MODEL",
    ),
    trained_on=(str, "Its training rows, which DATA must not repeat.", "FILE"),
    predictions=(
        list[str],
        "In place of a model: the columns of DATA with its answers, or several models', as "
        "'judge_*'.",
        "COL",
    ),
    score=(str, "In place of a model: the column with its scores for the positive class.", "COL"),
    map=(str, "A model's answers in the labels' spelling, as 1=Yes,0=No.", "PAIRS"),
)

CLAIM = _panel(
    "How the bound is proved",
    subject=(
        str,
        "Which model: gibbs (an ensemble that draws a member for each row), single (one ordinary "
        "model), full (trained on all rows), vote or member.",
        "NAME",
    ),
    route=(str, "series, all-subsets, local, first-order, tandem or next-period.", "NAME"),
    unlabeled=(Path, "Fresh rows without labels, to certify the full classifier.", "FILE"),
    transductive=(Path, "Certify the error on just these rows.", "FILE"),
    confidence=(float, "0.95 unless given.", "LEVEL"),
    method=(str, "auto, pooled, telescoping, …; see `gibbscert bound --help`.", "NAME"),
    attempts=(int, "Divide the risk among this many plans, declared in advance.", "N"),
    tau=(float, "The share of members that is expected to agree with the model.", "SHARE"),
    disagreement_share=(float, "The share of the risk that unlabeled rows get.", "SHARE"),
)

RESULT = _panel(
    "Signing and shipping",
    out=(Path, "The bundle's folder; by default, one in the workspace.", "BUNDLE"),
    sign=(Path, "Sign the bundle with this private key.", "KEY"),
    register_as=(str, "On a pass, register the model in MLflow.", "NAME@ALIAS"),
    promote=(str, "With --time: move this alias only if the model beats its holder.", "NAME@ALIAS"),
    margin=(float, "For --promote: it will do to be no more than this much worse.", "RATE"),
)

RUNNING = _panel(
    "Running",
    data=(str, "The table, in place of the plan's.", "FILE"),
    dask=(str, "Train on Dask: local, or a scheduler's address.", "WHERE"),
)

OPERATION = _panel(
    "Running",
    experiment=(str, "The MLflow experiment; gibbscert unless given.", "NAME"),
    workers=(int, "Training processes; by default, one for each core.", "N"),
    allow_pickle=(bool, "Save or load a model as a pickle, which can run code."),
    notify=(
        list[str],
        "Send word of a failure, a miss, a promotion or an alarm: to an Apprise address, to the "
        "one in '$VARIABLE', or by a Prefect block.",
        "WHERE",
    ),
    untracked=(bool, "The same result, sooner, with no Prefect, nothing logged and no word sent."),
)

AUDIT = _panel(
    "Depth",
    all=(bool, "Audit every run of the experiment."),
    registry=(bool, "Audit every version that has an alias, or those whose name fits a glob."),
    key=(list[Path], "Require a signature by this public key, or by one of several.", "PUBLIC"),
    data=(str, "Check that these are the certified rows.", "FILE"),
    replay=(bool, "Train again, and compare the counts and the model."),
    sample=(int, "Replay only this many members, drawn at random.", "N"),
    unlabeled=(Path, "The run's unlabeled or transductive rows, for the replay.", "FILE"),
    allow_import=(bool, "Let the replay import a learner from outside scikit-learn."),
    fresh=(str, "Test the certificate on new labelled rows.", "DATA"),
)

COMPARE = _panel(
    "Comparing",
    data=(str, "Labelled rows that neither model has seen.", "DATA"),
    measure=(
        str,
        "error, accuracy, cost, 'recall(CLASS)', sensitivity, specificity, false-alarms, flagged "
        "or answered. By default cost, if there are costs, or else error.",
        "MEASURE",
    ),
    positive=(str, "The class that a sensitivity is for; by default the challenger's.", "CLASS"),
    by=(
        list[str],
        "It must be better overall, and within --margin for each value of this column, of two as "
        "'sex*region', or for bands as age:30,50.",
        "COL",
    ),
    margin=(float, "It will do to be no more than this much worse; with --by, in a slice.", "RATE"),
    promote=(str, "If it passes, give the challenger this alias.", "NAME@ALIAS"),
    out=(Path, "The report's file; by default, one in the workspace.", "FILE"),
    confidence=(float, "0.95 unless given.", "LEVEL"),
    attempts=(int, "Divide the risk among this many challengers on these rows.", "N"),
    growing=(bool, "The rows keep growing, and you will compare again: a wider bound."),
)

COMPARE_COLUMNS = _panel(
    "Two columns of answers",
    target=(str, "The column of labels.", "COL"),
    group=(str, "Rows that share this value, such as a query, count as one case.", "COL"),
    map=(str, "The answers in the labels' spelling, as 1=Yes,0=No.", "PAIRS"),
    cost=(str, "The cost of missing a row of each class, as Yes=5,No=1.", "COSTS"),
    accept=(list[str], "Go on although these checks object.", "CHECK,..."),
)
MONITOR = _panel(
    "Monitoring",
    data=(str, "Labelled rows: the latest batch, or all so far.", "DATA"),
    alarm=(float, "The chance of ever raising a false alarm; 0.01 unless given.", "LEVEL"),
    key=(str, "Identifiers, which tell a new row from one that was counted.", "COL"),
)
