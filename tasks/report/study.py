"""What a paper reports: two-sided intervals, precision against prevalence, and the methods."""

from typing import NamedTuple

import numpy as np

from ...bounds.rounding import confidence_percent
from ...configs.measures import PRECISION, Topic
from ..certificate.claim_words import bound_text
from ..certificate.document import Certificate
from ..certificate.route_words import model_name
from ..certificate.slice_tables import flagged_class
from ..claims.agenda import claim_delta, topic_of
from ..claims.claim import Claim
from ..claims.combined import at_mix
from ..claims.evidence import Evidence
from ..claims.pricing import Pricing
from ..claims.route_table import route_of
from ..routes.one_model import rule_of
from ..routes.selection import subject_of
from ..splits.schemes import scheme_of

_MOST_INTERVALS = 60  # An ensemble's takes a tenth of a second.
_CURVE_POINTS = 25


class PrecisionCurve(NamedTuple):
    """A class's precision at each of some shares of that class."""

    claim: Claim
    stated: float
    """The plan's share, which that claim is for."""
    shares: list[float]
    estimates: list[float]
    bounds: list[float]


def intervals(certificate: Certificate, evidence: Evidence) -> list[str]:
    """Return a two-sided interval for each claim, or nothing where none is proved.

    Each side takes half of the risk. The requirements and the claims about all rows come first.
    """
    plan, domain, claims = certificate.plan, certificate.data.domain, certificate.claims
    found = [""] * len(claims)
    if (pricing := _pricing(certificate, evidence)) is None:
        return found
    delta, top = _risk(certificate, evidence) / 2, domain.highest_cost(plan.cost)
    wanted = sorted(
        range(len(claims)), key=lambda at: (claims[at].limit is None, bool(claims[at].slice))
    )
    for place in wanted[:_MOST_INTERVALS]:
        claim = claims[place]
        topic = topic_of(claim, plan, domain)
        if (least := pricing.lower_bound(topic, delta)) is None:
            continue
        losses = (max(least, 0.0), pricing.bound(topic, delta))
        ends = sorted(topic.kind.estimate(loss, top) or 0.0 for loss in losses)
        low, high = (
            bound_text(claim.model_copy(update={"side": side, "bound": end})).rpartition(" ")[2]
            for side, end in zip(("lower", "upper"), ends, strict=True)
        )
        found[place] = f"{low} to {high}"
    return found


def precision_curve(certificate: Certificate, evidence: Evidence) -> PrecisionCurve | None:
    """Return the flagged class's precision at other shares of it, if the plan has a prevalence.

    The other classes keep their proportions.
    """
    plan, domain, label = certificate.plan, certificate.data.domain, flagged_class(certificate)
    about = (PRECISION.name, label, None)
    claim = next(
        (own for own in certificate.claims if (own.measure, own.label, own.slice) == about), None
    )
    if plan.prevalence is None or claim is None or not (pricing := _pricing(certificate, evidence)):
        return None
    place, stated = domain.classes.index(str(label)), domain.mix(plan.prevalence)
    topic, delta = Topic(measure=PRECISION.name, label=place), _risk(certificate, evidence)
    shares = np.geomspace(min(stated[place] / 10, 0.01), max(stated[place], 0.6), _CURVE_POINTS)
    curve = PrecisionCurve(claim, stated[place], sorted([*shares.tolist(), stated[place]]), [], [])
    for share in curve.shares:
        mix = stated * (1 - share) / (1 - stated[place])
        mix[place] = share
        found = at_mix(topic, mix, domain.costs(None))
        loss = pricing.estimate_of(found)
        curve.estimates.append(np.nan if loss is None else 1 - loss)
        curve.bounds.append(1 - pricing.bound_of(found, delta))
    return curve


def methods_paragraph(certificate: Certificate, evidence: Evidence) -> str | None:
    """Return a paragraph of methods, for a subject whose bounds come straight from its counts."""
    if _pricing(certificate, evidence) is None:
        return None
    plan, data = certificate.plan, certificate.data
    classes = ", ".join(f"{count:,} {label!r}" for label, count in data.class_counts.items())
    rows = f"{data.rows:,} labelled rows" + (f" ({classes})" if len(data.class_counts) <= 5 else "")
    unit = "groups" if plan.grouped else "rows"
    if plan.grouped:
        rows += f" in {data.units:,} groups, each of which counted as one case"
    confidence, version = confidence_percent(plan.confidence), certificate.versions.get("gibbscert")
    sentences = [
        f"We evaluated the {model_name(certificate)} with gibbscert {version}, on {rows}.",
        _design(certificate, evidence, unit),
        *_choices(certificate, evidence),
        f"One-sided {confidence} bounds, and two-sided intervals with half of the risk on each "
        f"side, are {_method(certificate)}.",
    ]
    combined = (
        "Fisher's method"
        if subject_of(plan).is_one_member and not plan.grouped
        else "a union bound"
    )
    if plan.prevalence is not None:
        shares = " and ".join(
            f"{100 * own:.6g}% for {label!r}" for label, own in plan.prevalence.items()
        )
        sentences.append(
            "Measures that depend on the mix of classes were restated for a prevalence of "
            f"{shares}, taken as exact, and bounded over the classes' own rates by {combined}."
        )
    if any(claim.kind.of_slices for claim in certificate.claims):
        sentences.append(
            f"Gaps and ratios between subgroups were bounded for the worst pair, by {combined}."
        )
    sentences.append("The intervals are not adjusted for the number of measures that are reported.")
    return " ".join(sentences)


def _design(certificate: Certificate, evidence: Evidence, unit: str) -> str:
    plan, validated = certificate.plan, evidence.holdout.size
    which = "the latest" if certificate.data.period else "a random"
    if not scheme_of(plan).trains:
        part = "all of them" if validated == evidence.units else f"{which} {validated:,} {unit}"
        return f"The model was fixed beforehand, and was tested on {part}."
    if subject_of(plan).is_tuned:
        return (
            f"It was tested on {which} {validated:,} {unit}, which had no part in training it or "
            "in choosing its learner."
        )
    return (
        f"Each of {plan.splits:,} splits withheld about {validated:,} {unit} to test its members."
    )


def _choices(certificate: Certificate, evidence: Evidence) -> list[str]:
    plan, said = certificate.plan, []
    if (rules := rule_of(plan, evidence, certificate.data.domain)[1]) > 1:
        said.append(
            f"Its rule was chosen from {rules:,} by fixed-sequence testing against the required "
            "limits, and every other figure holds for all of those rules at once."
        )
    if certificate.hypotheses != certificate.selected:
        said.append(
            f"The bounds allow for selecting {certificate.selected:,} of "
            f"{certificate.hypotheses:,} models."
        )
    if plan.attempts > 1:
        said.append(f"The risk was divided among {plan.attempts:,} planned analyses.")
    return said


def _method(certificate: Certificate) -> str:
    if not subject_of(certificate.plan).is_one_member:
        return "pooled over the members' exact tail probabilities, which has had no outside review"
    if certificate.plan.grouped:
        return "Gaffke's, on the groups' own rates"
    others = ", and Gaffke's for costs" if certificate.plan.cost else ""
    if any(claim.kind.ranks or claim.kind.averages_classes for claim in certificate.claims):
        others += ", and pooled binomial bounds for AUC and balanced error"
    return f"exact binomial (Clopper-Pearson){others}"


def _pricing(certificate: Certificate, evidence: Evidence) -> Pricing | None:
    """Return None unless the subject's rates can be bounded from both sides."""
    plan, route = certificate.plan, route_of(certificate.plan)
    if certificate.is_withheld or not route.combines_rates or scheme_of(plan).is_exhaustive:
        return None
    return Pricing.of(route.ensemble(plan, evidence), certificate.data.domain)


def _risk(certificate: Certificate, evidence: Evidence) -> float:
    """Return the level at which a figure holds whichever rule a search kept."""
    plan = certificate.plan
    return claim_delta(plan) / rule_of(plan, evidence, certificate.data.domain)[1]
