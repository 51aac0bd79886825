"""A certificate as GitHub's Markdown, for a pull request or a model card. It has no HTML."""

from collections.abc import Iterable, Iterator, Sequence

from ..certificate import leaderboard_words, period_words, wording
from ..certificate.advice import advice_lines
from ..certificate.claim_words import claim_name, limit_text, value_text
from .audited import Audited
from .escaping import inline_markdown

# A comment on a pull request has room for some 65,000 characters, and a run for 20,000 claims.
_MOST_ROWS = 100
_MOST_OTHER_CLAIMS = 30


def as_markdown(run: Audited) -> str:
    """Return the verdict and its warnings, then the claims, and then all that they rest on."""
    certificate, bundle = run.certificate, run.bundle
    opening = [run.headline, run.reason] if run.refutation is None else [run.reason, run.headline]
    blocks = [
        f"## Certificate: {run.verdict}",
        f"**{inline_markdown(opening[0].strip())}**",
        inline_markdown(opening[1]),
        _bullets(run.warnings),
        *_claims(run),
        *_leaderboard(run),
        "### What it is about",
        "\n".join(f"- **{title}:** {inline_markdown(text)}" for title, text in run.notes.items()),
        "### Taken on trust",
        _bullets(run.assumptions.values()),
        f"Issued on {bundle.manifest.created:%Y-%m-%d} by gibbscert "
        f"{inline_markdown(certificate.versions.get('gibbscert', 'of an unknown version'))}. "
        f"The SHA-256 of the bundle's manifest is `{bundle.sha256}`.",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _claims(run: Audited) -> Iterator[str]:
    certificate, plan = run.certificate, run.certificate.plan
    required = certificate.required[:_MOST_ROWS]
    others = [claim for claim in certificate.claims if claim.limit is None]
    if len(others) > _MOST_OTHER_CLAIMS:
        others = wording.leading_claims(certificate)
    rows = [
        (
            claim_name(claim, plan),
            value_text(claim, claim.estimate),
            run.certified(claim),
            limit_text(claim),
            wording.VERDICTS[run.meets_limit(claim)],
        )
        for claim in (*required, *others)
    ]
    header = ("claim", "estimate", _bound_title(run), "limit", "result")
    width = len(header) if required else header.index("limit")
    yield _table(header[:width], [row[:width] for row in rows], "<>>><"[:width])
    yield _left_out(len(certificate.claims) - len(rows))
    if run.refutation is None:
        yield inline_markdown(" ".join(advice_lines(certificate)))
        yield inline_markdown(wording.joint_note(certificate))
    if certificate.next_period and not certificate.is_withheld:
        yield inline_markdown(period_words.empty_bounds_note(certificate) or "")


def _leaderboard(run: Audited) -> Iterator[str]:
    certificate = run.certificate
    if not certificate.leaderboard:
        return
    lines = leaderboard_words.lines(certificate, run.bundle.evidence)
    header = leaderboard_words.header(certificate)._replace(bound=_bound_title(run))
    yield "### Leaderboard"
    yield _table(header, lines[:_MOST_ROWS], "<>><<")
    yield _left_out(len(lines) - _MOST_ROWS)
    if run.refutation is None:
        yield inline_markdown(leaderboard_words.leaderboard_note(certificate))


def _bound_title(run: Audited) -> str:
    return "certified" if run.refutation is None else "had claimed"


def _left_out(count: int) -> str:
    return f"The bundle's report has {count:,} more." if count > 0 else ""


def _bullets(lines: Iterable[str]) -> str:
    return "\n".join(f"- {inline_markdown(line)}" for line in lines)


def _table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str) -> str:
    """Return a table. `align` has `<` or `>` for each column."""
    # A bar ends a cell even inside code, unless it has a backslash.
    titles, *body = (
        [inline_markdown(cell).replace("|", r"\|") for cell in row] for row in (header, *rows)
    )
    rule = ["---" if side == "<" else "---:" for side in align]
    return "\n".join(f"| {' | '.join(row)} |" for row in (titles, rule, *body))
