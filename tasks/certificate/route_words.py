"""What a certificate says of its subject and its route."""

from dataclasses import dataclass

from ...configs.learner import GIVEN
from ..claims.claim import Comparison
from ..claims.route_table import route_of
from ..knn.series_route import Series
from ..routes.selection import FULL_CLASSIFIER, GIBBS, MEMBER, SINGLE, SUBJECTS, VOTE
from ..splits.schemes import scheme_of
from .document import Certificate
from .period_words import certified_rows


@dataclass(frozen=True)
class SubjectWords:
    """How one kind of model is described."""

    phrase: str
    """Names one such model, from its {learner}, its {members} and the table's {rows}."""
    explanation: str = ""
    advice: str | None = None


SUBJECT_WORDS = {
    GIBBS.name: SubjectWords(
        "Gibbs ensemble of {members}",
        "Each prediction comes from one member, drawn at random.",
        "This model draws a member at random for each prediction. To certify a deterministic one, "
        "use --subject single, or add --unlabeled FILE or use --learner knn (the classifier "
        "trained on all rows).",
    ),
    FULL_CLASSIFIER.name: SubjectWords("{learner} classifier trained on all {rows} rows"),
    VOTE.name: SubjectWords(
        "majority vote of {members}", "Each prediction is the class that most members choose."
    ),
    MEMBER.name: SubjectWords("drawn {learner} member"),
    SINGLE.name: SubjectWords("{learner} model"),
}

_ESTIMATES = {
    Series.name: "mistakes on withheld rows, corrected for the neighbours that a member lacks"
}


_COMPARISONS = {
    "additive": "the paper's Gibbs bound plus disagreement",
    "gibbs": "the same method",
    "telescoping": "the paper's Eq. 11",
    "pac-bayes-kl": "PAC-Bayes-kl",
    "holdout": "a single holdout",
}


def model_name(certificate: Certificate) -> str:
    """Return the model's name, such as "Gibbs ensemble of 24 tree members"."""
    plan, count = certificate.plan, certificate.selected
    learner = certificate.leading_learner.removeprefix(GIVEN)
    if plan.is_of_predictions and count == 1:
        return f"{learner!r} model"
    if plan.is_of_predictions:
        return f"Gibbs ensemble of the best {count:,} of {len(plan.learner):,} models"
    is_ours = scheme_of(plan).is_ours
    if not scheme_of(plan).trains or (not is_ours and certificate.hypotheses == 1):
        return "model"
    one_kind = is_ours and (plan.select == "best-learner" or len(plan.learner) == 1)
    words = (
        f"{count:,}" if isinstance(count, int) else count,
        learner if one_kind else "",
        "member",
    )
    members = " ".join(filter(None, words)) + ("" if count == 1 else "s")
    rows = f"{certificate.data.rows:,}"
    return SUBJECT_WORDS[plan.subject].phrase.format(learner=learner, members=members, rows=rows)


def model_origin(certificate: Certificate) -> str | None:
    """Say which model was trained elsewhere. Return None for one that we trained."""
    if certificate.plan.is_of_predictions:
        return f"The {model_name(certificate)}, known here only by its answers in the table."
    record = certificate.learners.get(certificate.leading_learner)
    if record is None or (fingerprint := record.settings.get("fingerprint")) is None:
        return None
    origin = f"A {record.kind} that was trained elsewhere, with the fingerprint {fingerprint}."
    saved, asked = (record.settings.get(key, "").strip("'") for key in ("saved_with", "asked_with"))
    return f"{origin} It was saved with {saved}, and asked with {asked}." if saved else origin


def scope(certificate: Certificate) -> str:
    """Say which rows the claims are about."""
    route, plan = route_of(certificate.plan), certificate.plan
    if certificate.next_period:
        return certified_rows(certificate)
    if (period := certificate.data.period) and route.is_about_new_rows:
        rows = "the rows of a coming block, on average" if plan.grouped else "coming rows"
        return f"{rows}, if they are like those of {period.window}"
    if not route.is_about_new_rows:
        return "the given rows, averaged over their groups" if plan.grouped else "the given rows"
    rows = "the rows of a new group, on average" if plan.grouped else "new rows"
    return rows if plan.prevalence is None else f"{rows}, at the stated prevalence"


def named_terms(certificate: Certificate) -> list[tuple[str, float, str]]:
    """Return each term's name, size and meaning."""
    terms, route = certificate.terms, route_of(certificate.plan)
    if certificate.plan.is_of_predictions:
        return _terms_of_predictions(certificate)
    estimate = _ESTIMATES.get(route.name, "mistakes on rows withheld from training")
    named = [
        ("validation error", terms.validation_error, estimate),
        ("sampling margin", terms.sampling_margin, "for luck in which rows were withheld"),
    ]
    if not route.subject.is_tuned:
        named.append(
            ("price of selectivity", terms.selectivity_price, "for keeping only the best members")
        )
    if route.has_own_price:
        meaning = "for how far it can differ from the members"
        named.append((f"price of the {route.subject.title}", terms.subject_price, meaning))
    return named


def comparison_title(comparison: Comparison) -> str:
    """Say which model the comparison is about, and by which method it was bounded."""
    return f"{SUBJECTS[comparison.subject].title}, by {_COMPARISONS[comparison.name]}"


def subject_note(certificate: Certificate) -> str | None:
    """Return the advice that goes with the certificate's subject, if there is any."""
    if certificate.plan.is_of_predictions:
        return None
    return _words_of(certificate).advice


def subject_explanation(certificate: Certificate) -> str:
    """Say how the members' answers become the model's. It is empty if there is only one."""
    return _words_of(certificate).explanation


def _words_of(certificate: Certificate) -> SubjectWords:
    words = SUBJECT_WORDS[certificate.subject]
    return SubjectWords(words.phrase) if certificate.selected == 1 else words


def _terms_of_predictions(certificate: Certificate) -> list[tuple[str, float, str]]:
    terms = certificate.terms
    named = [
        ("measured error", terms.validation_error, "mistakes on the table's rows"),
        ("sampling margin", terms.sampling_margin, "for luck in which rows the table has"),
    ]
    if models := len(certificate.leaderboard):
        meaning = f"for having chosen among {models:,} models by these rows"
        named.append(("price of the choice", terms.selectivity_price, meaning))
    return named
