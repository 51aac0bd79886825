"""The checks that look at a table before any training. docs/checks.md describes each."""

from ...configs.plan import Recipe
from ..data.cells import Cells
from ..data.table import Table
from .blanks import blanks_check
from .check import Check, as_accepted_by, passed, warning
from .classes import class_mix_check, continuous_target_check, rare_classes_check
from .drift import drift_check
from .leaks import leak_check
from .missing_labels import missing_labels_check
from .probe import Mistakes
from .repeats import clumps_check, copies_check, stacked_rows_check
from .sources import find_sources


def run_checks(
    table: Table, recipe: Recipe, cells: Cells, mistakes: Mistakes | None = None
) -> list[Check]:
    """Return each check's outcome, in the order in which objections are best cured.

    `cells` also has the rows and columns that the table leaves out. `mistakes` are those of a
    model that already exists, on the table's first rows.
    """
    target = continuous_target_check(table)
    if target.outcome == "stop" and target.name not in recipe.accepted:
        return [target]  # the others would only find its symptoms
    repeats = copies_check(table, recipe)
    has_copies = repeats.outcome == "stop"
    sources, source_column = find_sources(table, recipe, cells, mistakes, has_copies=has_copies)
    if not has_copies and source_column is None:
        repeats = clumps_check(table, recipe) or repeats
    # A column of sources is the better cure for copies too, so its objection comes first.
    both = [sources, repeats] if sources.outcome == "stop" else [repeats, sources]
    dependence = as_accepted_by(recipe, both)
    # Among copies, any column that tells them apart predicts the label, and seems to leak it.
    is_independent = all(one.outcome != "stop" for one in dependence)
    others = [
        *([leak_check(table, source_column)] if is_independent else []),
        drift_check(table, cells, mistakes),
        missing_labels_check(table, cells),
        target,
        class_mix_check(table, recipe),
        rare_classes_check(table),
    ]
    return [*dependence, *as_accepted_by(recipe, others)]


def check_predictions(table: Table, recipe: Recipe) -> list[Check]:
    """Return the outcomes of those checks that need no features, for a table of predictions."""
    checks = [
        stacked_rows_check(table),
        blanks_check(table),
        continuous_target_check(table, has_features=False),
        class_mix_check(table, recipe),
        rare_classes_check(table),
    ]
    return list(as_accepted_by(recipe, checks))


def extra_rows_check(surprise: str | None, role: str) -> Check:
    """Members may agree on misread rows, and the bound on their disagreement is then too low."""
    if surprise is None:
        return passed("unlike-rows", f"The {role} rows look like the training rows.")
    return warning(
        "unlike-rows", f"The {role} rows may not come from the table's source. {surprise}"
    )
