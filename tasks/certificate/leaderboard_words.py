"""A leaderboard in plain words, for the terminal and the report."""

from typing import NamedTuple

from ...bounds.rounding import confidence_percent
from ...configs.measures import COST, ERROR
from ..claims.claim import Claim
from ..claims.evidence import Evidence
from .claim_words import bound_text, value_text
from .document import Certificate


class Line(NamedTuple):
    """One model's line of the table."""

    name: str
    estimate: str
    bound: str
    may_be_best: str
    chosen: str


def header(certificate: Certificate) -> Line:
    """Return the table's headings."""
    return Line("model", ranking_claim(certificate).measure, "certified", "may be the best", "")


def lines(certificate: Certificate, evidence: Evidence) -> list[Line]:
    """Return a line for each model, the best first. A withheld certificate shows no bound."""
    claim = ranking_claim(certificate)
    chosen = {certificate.plan.predictions[number] for number in evidence.selected}
    if certificate.is_withheld:
        return [
            Line(standing.name, value_text(claim, standing.estimate), "nothing", "", "")
            for standing in certificate.leaderboard
        ]
    return [
        Line(
            standing.name,
            value_text(claim, standing.estimate),
            bound_text(claim.model_copy(update={"bound": standing.bound})),
            "yes" if standing.may_be_best else "no",
            "chosen" if standing.name in chosen else "",
        )
        for standing in certificate.leaderboard
    ]


def leaderboard_note(certificate: Certificate) -> str:
    """Say what the leaderboard proves, and what choosing from it cost."""
    if certificate.is_withheld:
        return "These estimates are for study."
    standings, sure = certificate.leaderboard, confidence_percent(certificate.confidence)
    left = [standing.name for standing in standings if standing.may_be_best]
    best = f"Again with {sure} confidence, the best model is one of the {len(left):,} marked."
    if len(left) == 1:
        best = f"Again with {sure} confidence, {left[0]} is the best."
    elif len(left) == len(standings):
        best = "No model was shown to be worse than another."
    price = 100 * certificate.terms.selectivity_price
    return (
        f"With {sure} confidence, all {len(standings):,} bounds hold together. {best} "
        f"Choosing by these same rows adds {price:.2f} points to the bound on the error."
    )


def ranking_claim(certificate: Certificate) -> Claim:
    """Return the overall claim on the measure that the models are ranked by."""
    measure = ERROR.name if certificate.plan.cost is None else COST.name
    return next(claim for claim in certificate.claims if claim.measure == measure)
