"""A certificate in plain words, for the terminal, the report and the notebook alike."""

import math
from collections.abc import Mapping

from ...bounds.rounding import bound_percent, confidence_percent
from ..checks.check import Check, objections_among
from ..claims.claim import Claim
from ..routes.selection import subject_of
from ..splits.schemes import scheme_of
from .claim_words import bound_text, claim_name, together_note, value_text
from .document import Certificate
from .period_words import missed_gate_note, walk_note
from .route_words import model_name, scope
from .verdict import failed_checks

VERDICTS = {True: "met", False: "missed", None: ""}
SCORES_NOTE = "Scores are not certified, and need not be calibrated probabilities."
_HARDEST = 3
_MOST_CLASSES_NAMED = 10


def percent(rate: float) -> str:
    """Return an estimate as a percentage. A bound needs `bound_percent`, which rounds up."""
    return f"{rate:.2%}"


def period_note(certificate: Certificate) -> str | None:
    """Say which rows trained and which validated. Return None unless they are in time order."""
    if (period := certificate.data.period) is None:
        return None
    if certificate.next_period:
        return walk_note(certificate)
    plan, data = certificate.plan, certificate.data
    why = ""
    if reason := data.why_window:
        why = f"This is the window's certificate, and not the next period's, because {reason}. "
    blocks = f", in {data.units - plan.reserved:,} blocks of {plan.block}" if plan.grouped else ""
    return (
        f"{why}By {data.columns.time!r}, {data.rows - period.window_rows:,} rows from "
        f"{period.text(period.start)} to {period.text(period.trained_until)} "
        f"{'only train' if scheme_of(plan).trains else 'do not validate'}. The window is the "
        f"{period.window_rows:,} rows from {period.window}{blocks}."
    )


def backtest_rows(certificate: Certificate) -> list[tuple[str, ...]]:
    """Return each earlier cut's window, estimate and bound, the later error, and what failed."""
    first = certificate.claims[0]
    return [
        (
            cut.period.window,
            value_text(first, cut.estimate),
            bound_percent(cut.bound),
            value_text(first, cut.later_error),
            "; ".join(cut.refuted[:_HARDEST]),
        )
        for cut in certificate.backtest
    ]


def sentence(certificate: Certificate) -> str:
    """Return the claim about the overall error as one sentence."""
    among = "" if certificate.plan.abstain is None else ", among those that it answers"
    return (
        f"With {confidence_percent(certificate.confidence)} confidence, the "
        f"{model_name(certificate)} misclassifies at most {bound_percent(certificate.bound)} "
        f"of {scope(certificate)}{among}."
    )


def headline(certificate: Certificate) -> str:
    """Return what a reader came for: the plan's requirements, or with none the overall error."""
    required = certificate.required
    model = model_name(certificate)
    if certificate.is_withheld:
        return f"Nothing is certified about the {model}: the certificate is withheld."
    if not certificate.plan.require:
        return sentence(certificate)
    if not required[0].meets_limit:
        return f"The {model} could not be shown to meet its requirements."
    if certificate.verdict == "missed":
        return f"The {model} does not pass, because a check of --fail-on warns."
    sure = f"With {confidence_percent(certificate.confidence)} confidence, the {model}"
    rows = scope(certificate)
    if len(required) > 1:
        return f"{sure} meets {_all_of(len(required))} requirements on {rows}."
    name = claim_name(required[0], certificate.plan)
    bound = bound_text(required[0])
    possessive = "'" if model.endswith(("members", "models")) else "'s"
    return f"{sure}{possessive} {name} is {bound} on {rows}."


def verdict_reason(certificate: Certificate) -> str | None:
    """Say which checks object, or whether the bounds, and never the estimates, meet the limits."""
    plan, parts = certificate.plan, []
    if certificate.is_withheld:
        names = ", ".join(check.name for check in objections_among(certificate.checks))
        return f"The rows contradict an assumption of the bounds, as found by {names}."
    if plan.searched and any(claim.meets_limit is False for claim in certificate.claims):
        parts.append(f"No value of --{plan.searched} could be shown to meet the requirements.")
    if plan.max_error is not None:
        side = "meets" if certificate.bound <= plan.max_error else "is above"
        bound = bound_percent(certificate.bound)
        parts.append(f"The bound of {bound} {side} the limit of {100 * plan.max_error:g}%.")
    if plan.max_class_error is not None and certificate.classes:
        worst = max(certificate.classes, key=lambda claim: claim.bound)
        side = "meets" if round(worst.bound, 14) <= plan.max_class_error else "is above"
        parts.append(
            f"The highest bound of a class, {bound_percent(worst.bound)} for {worst.label!r}, "
            f"{side} the limit of {100 * plan.max_class_error:g}%."
        )
    missed = [claim for claim in certificate.required if not claim.meets_limit]
    if certificate.next_period and len(missed) > 1:
        parts.append(missed_gate_note(certificate))
    elif plan.require:
        parts.append(_of_requirements(certificate))
    if failed := failed_checks(plan, certificate.checks):
        parts.append(f"The plan fails on a warning of {', '.join(failed)}.")
    elif plan.fail_on:
        parts.append(f"There is no warning of {', '.join(plan.fail_on)}.")
    return " ".join(parts) or None


def standing(certificate: Certificate) -> str | None:
    """Return the gate's result in a word, which never hides that there are warnings."""
    count = len(certificate.warnings)
    if certificate.is_withheld:
        return "Withheld."
    if certificate.meets_limit and count:
        return f"Passes, with {'a warning' if count == 1 else f'{count} warnings'}."
    return {True: "Passes.", False: "Does not pass.", None: None}[certificate.meets_limit]


def warning_title(check: Check) -> str:
    """Return what stands before a check's message, such as "Warning (order-drift)"."""
    title = f"{'Objection' if check.outcome == 'stop' else 'Warning'} ({check.name})"
    return f"{title}, accepted by the author" if check.outcome == "allowed" else title


def accepted_note(certificate: Certificate) -> str | None:
    """Return which checks the author overruled in advance, whether or not they objected."""
    if not (names := certificate.plan.accept):
        return None
    return f"The author states that all is well, with --accept {','.join(names)}."


def warning_lines(certificate: Certificate) -> list[str]:
    """Return a line for each check that warns or objects, and one for what was accepted."""
    lines = [f"{warning_title(check)}: {check.advice}" for check in certificate.warnings]
    return [*lines, *filter(None, [accepted_note(certificate)])]


def class_mix_note(certificate: Certificate) -> str:
    """Return the shares of the classes, on which every claim but a recall depends."""
    data, prevalence = certificate.data, certificate.plan.prevalence
    counts: Mapping[str, float] = data.window_class_counts or data.class_counts
    if prevalence is not None:
        counts = dict(zip(data.domain.classes, data.domain.mix(prevalence).tolist(), strict=True))
    commonest = sorted(counts, key=lambda label: -counts[label])
    shares = [f"{label!r} {100 * counts[label] / sum(counts.values()):.3g}%" for label in commonest]
    if len(shares) > _MOST_CLASSES_NAMED:
        hidden = len(shares) - _MOST_CLASSES_NAMED + 1
        shares[_MOST_CLASSES_NAMED - 2 : -1] = [f"{hidden:,} others"]
    if prevalence is not None:
        among = " among the groups" if certificate.plan.grouped else ""
        return (
            f"The claims and estimates are restated for this mix of classes{among}, which is taken "
            f"to be exact: {', '.join(shares)}."
        )
    if certificate.next_period:
        return f"The past periods had this mix of classes: {', '.join(shares)}."
    rows = "window" if data.window_class_counts else "table"
    return f"The claims assume that new rows have the {rows}'s mix of classes: {', '.join(shares)}."


def in_brief(certificate: Certificate) -> list[str]:
    """Return the claim, the verdict and the warnings, which are always shown together."""
    gate = " ".join(filter(None, (standing(certificate), verdict_reason(certificate))))
    return [headline(certificate), *filter(None, [gate]), *warning_lines(certificate)]


def joint_note(certificate: Certificate) -> str:
    """Say which claims hold together."""
    shared = not subject_of(certificate.plan).is_one_member
    is_proved = not shared or any(claim.together for claim in certificate.claims)
    if certificate.is_withheld:
        return "These estimates are for study. They need not hold on new rows."
    passes = is_proved and certificate.verdict == "passed"
    return together_note(certificate.claims, certificate.plan, passes=passes)


def leading_claims(certificate: Certificate) -> list[Claim]:
    """Return a few claims to stand for the rest: on all rows, for the hardest classes."""
    hardest = {
        of_class.label
        for of_class in sorted(certificate.classes, key=lambda of_class: -of_class.bound)[:_HARDEST]
    }
    free = (claim for claim in certificate.claims if claim.limit is None and claim.slice is None)
    return [claim for claim in free if claim.label is None or claim.label in hardest]


def rule_note(certificate: Certificate) -> str | None:
    """Say how scores become answers. Return None if the learner decides that itself."""
    rule, plan, parts = certificate.rule, certificate.plan, []
    if rule.by is not None:
        low, high = min(rule.thresholds.values()), max(rule.thresholds.values())
        parts.append(
            f"It flags {plan.positive!r} by a threshold for each slice by {rule.by!r}, from "
            f"{low:.15g} to {high:.15g}, so it needs that column."
        )
    elif rule.threshold is not None:
        parts.append(f"It flags {plan.positive!r} from a score of {rule.threshold:.15g} up.")
    if rule.abstain is not None:
        parts.append(f"It gives no answer where its highest score is under {rule.abstain:.15g}.")
    if (
        plan.searched
        and certificate.verdict == "passed"
        and any(claim.together for claim in certificate.claims)
    ):
        parts.append(
            "That value was searched for, so each requirement is certified at its limit, and no "
            "tighter."
        )
    return " ".join(parts) or None


def costs_note(certificate: Certificate) -> str:
    """Say what a mistake costs, and what guessing would."""
    named, domain = certificate.plan.cost or {}, certificate.data.domain
    cheapest = domain.guessing(named, certificate.plan.prevalence)
    guessing = f"Always giving the cheapest answer costs {cheapest:.4g} per row."
    if any(isinstance(own, dict) for own in named.values()):
        matrix, classes = domain.cost_matrix(named), list(enumerate(domain.classes))
        pairs = [
            f"{answer!r} to {label!r} costs {matrix[row, column]:g}"
            for row, label in classes
            for column, answer in classes
            if matrix[row, column] != (row != column)
        ]
        if (hidden := len(pairs) - _MOST_CLASSES_NAMED) > 0:
            pairs[_MOST_CLASSES_NAMED:] = [f"{hidden:,} more are as in the plan"]
        named_pairs = f"The answer {', '.join(pairs)}. " if pairs else ""
        return f"{named_pairs}Any other mistake costs 1. {guessing}"
    each = [f"{label!r} costs {cost:g}" for label, cost in named.items()]
    others = ["any other costs 1"] if len(named) < len(domain.classes) else []
    return f"Missing a row of {', of '.join([*each, *others])}. {guessing}"


def _all_of(count: int) -> str:
    return "both" if count == 2 else f"all {count:,}"


def _of_requirements(certificate: Certificate) -> str:
    required = certificate.required
    missed = [claim_name(claim, certificate.plan) for claim in required if not claim.meets_limit]
    if not missed:
        return (
            "The requirement is met."
            if len(required) == 1
            else f"{_all_of(len(required)).capitalize()} requirements are met."
        )
    more = f", and {len(missed) - _HARDEST:,} more" if len(missed) > _HARDEST else ""
    return f"Not certified: {'; '.join(missed[:_HARDEST])}{more}."


def attempts_note(certificate: Certificate) -> str:
    """Say how many plans were tried, and what that does to the confidence."""
    attempts, declared = certificate.attempts, certificate.plan.attempts
    shared = (
        f" The confidence is shared among {declared} declared attempts." if declared > 1 else ""
    )
    if not attempts.counted:
        return f"Earlier attempts on this table were not counted: this run was untracked.{shared}"
    blind = " Untracked runs, other experiments and other workspaces are not counted."
    if attempts.count == 1:
        return f"This is the only plan that this experiment has tried on this table.{shared}{blind}"
    return (
        f"This experiment has tried {attempts.count} different plans or seeds on this table. If "
        "this one was preferred for its result, the confidence is "
        f"{confidence_percent(attempts.joint_confidence)}.{shared}{blind}"
    )


def history_note(confidences: list[float]) -> str:
    """Say how many false certificates a series with these confidences allows."""
    misses = math.fsum(1 - confidence for confidence in confidences)
    return (
        f"The confidence is each certificate's own. Over these {len(confidences):,}, it allows "
        f"{misses:.3g} false ones on average."
    )


def refuted_text(reason: str) -> str:
    """Return the sentences that tell a user of a refutation."""
    return f"Later rows refuted its certificate. {reason}"
