"""Print a certificate, its checks and a sweep in the terminal."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path

from ..tasks.bundle.folder import REPORT, Bundle
from ..tasks.certificate import (
    leaderboard_words,
    period_words,
    route_words,
    sweep_tables,
    sweep_words,
    wording,
)
from ..tasks.certificate.advice import advice_lines
from ..tasks.certificate.assumption_words import trust_note
from ..tasks.certificate.changed_answers_words import changed_answers_note
from ..tasks.certificate.claim_words import (
    bound_text,
    claim_name,
    counts_text,
    limit_text,
    value_text,
)
from ..tasks.certificate.document import Certificate, Sweep
from ..tasks.certificate.slice_tables import slice_tables
from ..tasks.checks.check import Check
from .output import plain, print_table, say

_MOST_CLAIMS = 24
_MOST_SLICES = 24
_MOST_MODELS = 10


def show_certificate(bundle: Bundle) -> None:
    """Print one screen: the verdict, the claims, what they assume, and what to do next.

    How the bound is made, and the figures of other methods, are left to the report.
    """
    certificate = bundle.certificate
    say()
    if not wording.verdict_reason(certificate):
        say("Certified. No limit was set.", "yellow" if certificate.warnings else "green")
    show_verdict(certificate)
    say(wording.headline(certificate), "bold")
    show_claims(certificate)
    if certificate.leaderboard:
        _show_leaderboard(bundle)
    say()
    for note in filter(None, _notes_on(certificate)):
        say(note)
    not_yet_shown = (check for check in certificate.checks if not check.warns)
    show_checks(certificate.data.notices, not_yet_shown)
    if certificate.attempts.count > 1:
        say(wording.attempts_note(certificate), "yellow")
    say(f"\nBundle: {bundle.path}\nReport: {bundle.path / REPORT}")
    say(f"Next:   {_next_step(bundle)}")


def _notes_on(certificate: Certificate) -> Iterator[str | None]:
    """Yield what the claims assume, and what a user must know of the model."""
    if not certificate.is_withheld:
        yield trust_note(certificate)
    yield wording.period_note(certificate)
    if certificate.next_period:
        yield period_words.rates_note(certificate)
        yield None if certificate.is_withheld else period_words.empty_bounds_note(certificate)
    yield sweep_words.sweep_note(certificate)
    yield changed_answers_note(certificate) or route_words.subject_note(certificate)
    if certificate.contains_training_rows:
        yield "The model contains training rows, so guard the bundle as you do the table."


def _next_step(bundle: Bundle) -> str:
    certificate = bundle.certificate
    if certificate.is_withheld:
        return "cure what the check found, as it says above, and certify again."
    if certificate.verdict == "missed":
        return (
            "get a better model or more rows, going by any advice above. To plan how many rows, "
            "see `gibbscert size --help`."
        )
    here = Path.cwd()
    folder = bundle.path.relative_to(here) if bundle.path.is_relative_to(here) else bundle.path
    if certificate.plan.is_of_predictions:
        return f"gibbscert monitor {shlex.quote(str(folder))} --data NEW.csv"
    return f"gibbscert predict {shlex.quote(str(folder))} NEW.csv"


def _show_leaderboard(bundle: Bundle) -> None:
    certificate = bundle.certificate
    lines = leaderboard_words.lines(certificate, bundle.evidence)
    say()
    print_table(lines[:_MOST_MODELS], "<>><<", leaderboard_words.header(certificate))
    if (hidden := len(lines) - _MOST_MODELS) > 0:
        say(f"  … and {hidden:,} more, in the report and with --json.", "dim")
    say(leaderboard_words.leaderboard_note(certificate))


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
    tables = slice_tables(certificate)
    others = [own for own in certificate.claims if own.limit is None and own.slice is None]
    if len(others) > _MOST_CLAIMS // 2:
        others = wording.leading_claims(certificate)
    shown = [*certificate.required[:_MOST_CLAIMS], *others[:_MOST_CLAIMS]]
    rows = (
        (
            claim_name(claim, certificate.plan),
            value_text(claim, claim.estimate),
            "nothing" if certificate.is_withheld else bound_text(claim),
            limit_text(claim),
            plain(wording.VERDICTS[claim.meets_limit], "green" if claim.meets_limit else "red"),
            plain(counts_text(claim), "dim"),
        )
        for claim in shown
    )
    say()
    counts = "counts" if any(map(counts_text, shown)) else ""
    header = ("", "estimate", "certified", "limit" if certificate.required else "", "", counts)
    print_table(rows, "<>>><>", header)
    for titles, lines in tables:
        say()
        print_table(
            (line.cells for line in lines[:_MOST_SLICES]), "<" + ">" * (len(titles) - 1), titles
        )
        if (hidden := len(lines) - _MOST_SLICES) > 0:
            say(f"  … and {hidden:,} better slices.", "dim")
    if tables or len(shown) < len(certificate.claims):
        say(f"  The report and --json have all {len(certificate.claims):,} claims.", "dim")
    for line in advice_lines(certificate):
        say(line)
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


def show_sweep(certificate: Certificate, sweep: Sweep) -> None:
    """Print what the sweep's bounds are made of, what its models take, and which one to ship."""
    _show_points(sweep_tables.terms_table(sweep))
    say()
    for note in (sweep_words.enough_note(sweep), sweep_words.selectivity_note(sweep)):
        if note:
            say(note)
    say(sweep_words.SWEEP_LESSON, "dim")
    _show_points(sweep_tables.models_table(sweep))
    say(sweep_tables.models_note(sweep), "dim")
    say(f"\n{sweep_words.recommendation(certificate, sweep)}", "bold")
    say(sweep_words.shipping_note(sweep))


def _show_points(columns: list[sweep_tables.Column]) -> None:
    say()
    print_table(
        zip(*(column.cells for column in columns), strict=True),
        "".join(">" if column.is_number else "<" for column in columns),
        [column.title for column in columns],
    )
