"""A certificate in the terminal."""

from collections.abc import Iterable

from ..tasks.bundle.folder import REPORT, Bundle
from ..tasks.certificate import wording
from ..tasks.certificate.document import Certificate, Sweep
from ..tasks.certificate.wording import bound_percent, percent
from ..tasks.checks.check import Check
from .output import plain, print_table, say

_WORST_CLASSES = 5


def show_certificate(bundle: Bundle) -> None:
    """The claims and the verdict, then what explains and qualifies them."""
    certificate = bundle.certificate
    say()
    say(wording.sentence(certificate), "bold")
    show_verdict(certificate)
    say()
    terms = wording.named_terms(certificate)
    print_table(((name, percent(size), plain(why, "dim")) for name, size, why in terms), "<><")

    say("\nFor comparison, not certified:")
    compared = [
        (wording.comparison_title(one), bound_percent(one.bound)) for one in certificate.comparisons
    ]
    guessing = ("always guessing the commonest class", percent(certificate.baseline_error))
    print_table([*compared, guessing], "<>")

    if worst := sorted(certificate.classes, key=lambda claim: -claim.bound)[:_WORST_CLASSES]:
        which = "each class" if len(worst) == len(certificate.classes) else "the hardest classes"
        say(f"\nError on {which}, at most ({wording.classes_note(certificate)}):")
        print_table(((claim.label, bound_percent(claim.bound)) for claim in worst), "<>")

    say()
    show_checks(certificate.data.notices, (one for one in certificate.checks if not one.warns))
    say(wording.attempts_note(certificate), "yellow" if certificate.attempts.count > 1 else "dim")
    for note in filter(None, (wording.sweep_note(certificate), wording.subject_note(certificate))):
        say(note, "dim")
    say(f"\nBundle: {bundle.path}\nReport: {bundle.path / REPORT}")


def show_verdict(certificate: Certificate) -> None:
    """The gate's result, never without the run's warnings."""
    if verdict := wording.verdict(certificate):
        passed = "yellow" if certificate.warnings else "green"
        say(
            f"{wording.standing(certificate)} {verdict}",
            passed if certificate.meets_limit else "red",
        )
    for line in wording.warning_lines(certificate):
        say(line, "yellow")


def show_checks(notices: Iterable[str], checks: Iterable[Check]) -> None:
    """All but the checks that passed."""
    for notice in notices:
        say(f"Notice: {notice}")
    for check in checks:
        if check.outcome != "passed":
            style = {"notice": "", "stop": "red"}.get(check.outcome, "yellow")
            say(f"{check.outcome.capitalize()} ({check.name}): {check.message}", style)


def show_sweep(sweep: Sweep) -> None:
    """A line for each point."""
    header = ("", "splits", "selected", "validation error", "margin", "selectivity", "bound", "")
    rows = (
        (
            wording.curve_name(sweep, point),
            f"{point.splits:,}",
            f"{point.selected:,} of {point.hypotheses:,}",
            percent(point.validation_error),
            percent(point.terms.sampling_margin),
            percent(point.terms.selectivity_price),
            bound_percent(point.bound),
            "best" * point.chosen,
        )
        for point in sweep.runs
    )
    say()
    print_table(rows, "<>>>>>><", header)
    say(f"\n{wording.SWEEP_LESSON}", "dim")
