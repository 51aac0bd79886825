"""Print a certificate, its checks and a sweep in the terminal."""

from collections.abc import Iterable

from ..bounds.rounding import bound_percent
from ..tasks.bundle.folder import REPORT, Bundle
from ..tasks.certificate import leaderboard_words, route_words, sweep_words, wording
from ..tasks.certificate.claim_words import bound_text, claim_name, limit_text, value_text
from ..tasks.certificate.document import Certificate, Sweep
from ..tasks.certificate.race_words import race_note
from ..tasks.certificate.wording import percent
from ..tasks.checks.check import Check
from .output import plain, print_table, say

_MOST_CLAIMS = 24
_MOST_MODELS = 10


def show_certificate(bundle: Bundle) -> None:
    """Print the claims and the verdict, and then what explains and qualifies them."""
    certificate = bundle.certificate
    say()
    say(wording.headline(certificate), "bold")
    show_verdict(certificate)
    show_claims(certificate)
    if certificate.leaderboard:
        _show_leaderboard(bundle)
    if not certificate.is_withheld:
        _show_how_the_bound_is_made(certificate)
    if certificate.backtest:
        say("\nThe same run at earlier cuts, not certified:")
        header = ("window", "estimate", "bound", "error in the next window", "refuted")
        print_table(wording.backtest_rows(certificate), "<>>><", header)

    say()
    if period := wording.period_note(certificate):
        say(period)
    show_checks(
        certificate.data.notices, (check for check in certificate.checks if not check.warns)
    )
    if certificate.plan.is_of_predictions:
        say(f"Taken on trust: {wording.ASSUMPTIONS['models-fixed-in-advance']}")
    if race := bundle.evidence.race:
        say(race_note(certificate, race))
    if certificate.contains_training_rows:
        say("The model contains training rows, so guard the bundle as you do the table.")
    say(wording.attempts_note(certificate), "yellow" if certificate.attempts.count > 1 else "dim")
    for note in (sweep_words.sweep_note(certificate), route_words.subject_note(certificate)):
        if note:
            say(note, "dim")
    say(f"\nBundle: {bundle.path}\nReport: {bundle.path / REPORT}")


def _show_leaderboard(bundle: Bundle) -> None:
    certificate = bundle.certificate
    lines = leaderboard_words.lines(certificate, bundle.evidence)
    say()
    print_table(lines[:_MOST_MODELS], "<>><<", leaderboard_words.header(certificate))
    if (hidden := len(lines) - _MOST_MODELS) > 0:
        say(f"  … and {hidden:,} more, in the report and with --json.", "dim")
    say(leaderboard_words.leaderboard_note(certificate))


def _show_how_the_bound_is_made(certificate: Certificate) -> None:
    say("\nThe bound on the error is made of:")
    terms = route_words.named_terms(certificate)
    print_table(((name, percent(size), plain(why, "dim")) for name, size, why in terms), "<><")

    say("\nFor comparison, not certified:")
    compared = [
        (route_words.comparison_title(other), bound_percent(other.bound))
        for other in certificate.comparisons
    ]
    guessing = ("always guessing the commonest class", percent(certificate.baseline_error))
    print_table([*compared, guessing], "<>")


def show_verdict(certificate: Certificate) -> None:
    """Print whether the run passed its gate, always together with its warnings."""
    if verdict := wording.verdict_reason(certificate):
        passed = "yellow" if certificate.warnings else "green"
        say(
            f"{wording.standing(certificate)} {verdict}",
            passed if certificate.verdict == "passed" else "red",
        )
    for line in wording.warning_lines(certificate):
        say(line, "yellow")


def show_claims(certificate: Certificate) -> None:
    """Print the requirements, as many other claims as are easy to read, and notes on them."""
    others = [claim for claim in certificate.claims if claim.limit is None]
    if len(others) > _MOST_CLAIMS // 2:
        of_slices = [claim for claim in others if claim.slice and claim.label is None]
        others = [*wording.leading_claims(certificate), *of_slices]
    shown = [*certificate.required[:_MOST_CLAIMS], *others[:_MOST_CLAIMS]]
    rows = (
        (
            claim_name(claim, certificate.plan),
            value_text(claim, claim.estimate),
            "nothing" if certificate.is_withheld else bound_text(claim),
            limit_text(claim),
            plain(wording.VERDICTS[claim.meets_limit], "green" if claim.meets_limit else "red"),
        )
        for claim in shown
    )
    say()
    print_table(
        rows, "<>>><", ("", "estimate", "certified", "limit" if certificate.required else "", "")
    )
    if hidden := len(certificate.claims) - len(shown):
        say(f"  … and {hidden:,} more, in the report and with --json.", "dim")
    say(wording.joint_note(certificate), "dim")
    say(wording.class_mix_note(certificate))
    if rule := wording.rule_note(certificate):
        say(rule)
    if certificate.plan.cost and (costs := wording.costs_note(certificate)):
        say(costs)


def show_checks(notices: Iterable[str], checks: Iterable[Check]) -> None:
    """Print the notices, and the advice of each check that did not pass."""
    for notice in notices:
        say(f"Notice: {notice}")
    for check in checks:
        if check.outcome != "passed":
            style = {"notice": "", "stop": "red"}.get(check.outcome, "yellow")
            say(f"{check.outcome.capitalize()} ({check.name}): {check.advice}", style)


def show_sweep(sweep: Sweep) -> None:
    """Print a line for each point of the sweep, and what can be learnt from them."""
    header = (
        "",
        "splits",
        "selected",
        "validation error",
        "margin",
        "selectivity",
        "bound",
        "with other splits",
        "",
    )
    rows = (
        (
            sweep_words.curve_name(sweep, point),
            f"{point.splits:,}",
            f"{point.selected:,} of {point.hypotheses:,}",
            percent(point.validation_error),
            percent(point.terms.sampling_margin),
            percent(point.terms.selectivity_price),
            bound_percent(point.bound),
            " to ".join(map(percent, point.spread or ())),
            "best" if point.chosen else "",
        )
        for point in sweep.runs
    )
    say()
    print_table(rows, "<>>>>>>><", header)
    if enough := sweep_words.enough_note(sweep):
        say(f"\n{enough}")
    say(f"\n{sweep_words.SWEEP_LESSON}", "dim")
