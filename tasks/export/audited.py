"""A bundle that has passed the offline audit, and what every format must say about it."""

from dataclasses import dataclass
from typing import Literal

from ...configs.errors import InputError
from ...configs.job_plans import AuditPlan
from ..audit.levels import audit_bundle
from ..bundle.folder import Bundle
from ..certificate import period_words, route_words, sweep_words, wording
from ..certificate.assumption_words import ASSUMPTIONS
from ..certificate.claim_words import bound_text
from ..certificate.document import Assumption, Certificate, assumptions_of
from ..certificate.verdict import Verdict
from ..certificate.wording import refuted_text
from ..checks.check import Check
from ..claims.claim import Claim
from ..workspace import silent

_NO_GATE = "No limit was set for this run."
_AUDITED = (
    "The export checked the bundle's files, and recomputed the claims from its counts. The counts "
    "and the checks' findings are the author's word, which an audit with the table can test."
)


def require_sound(bundle: Bundle, name: str) -> None:
    """Raise InputError if the bundle is damaged, or its claims do not follow from its evidence."""
    audit = audit_bundle(bundle, name, AuditPlan.checked({"audit": name}), silent)
    if audit.verdict != "passed":
        raise InputError(
            f"The bundle {name} does not pass its audit, so nothing was exported. "
            f"{audit.objections[0]} Copy it again or certify again; `gibbscert audit` lists all "
            "that is wrong."
        )


@dataclass(frozen=True)
class Audited:
    """A bundle that `require_sound` has passed, with what is known of it since it was issued."""

    bundle: Bundle
    refutation: str | None
    """Why later rows refuted the certificate, if they did."""

    @property
    def certificate(self) -> Certificate:
        """The bundle's certificate."""
        return self.bundle.certificate

    @property
    def verdict(self) -> Verdict | Literal["refuted"]:
        """The certificate's verdict, which a refutation overrides so that no gate overlooks it."""
        return self.certificate.verdict if self.refutation is None else "refuted"

    @property
    def headline(self) -> str:
        """The claim in one sentence, in the past tense if it is refuted."""
        headline = wording.headline(self.certificate)
        return headline if self.refutation is None else f"It had claimed: {headline}"

    @property
    def reason(self) -> str:
        """Whether it passes its gate, and why."""
        if self.refutation is not None:
            return refuted_text(self.refutation)
        parts = (wording.standing(self.certificate), wording.verdict_reason(self.certificate))
        return " ".join(filter(None, parts)) or _NO_GATE

    @property
    def warnings(self) -> list[str]:
        """What must stand beside the verdict: warnings, objections, and an old format's flaws."""
        caveats = self.bundle.format.caveats(self.certificate)
        return [
            *wording.warning_lines(self.certificate),
            *(f"Caveat ({name}): {text}" for name, text in caveats.items()),
        ]

    @property
    def checks(self) -> list[Check]:
        """The checks. If it is withheld, one that passed says no more, as it may cite a bound."""
        return [
            check.model_copy(update={"message": "The check found nothing."})
            if self.certificate.is_withheld and check.outcome == "passed"
            else check
            for check in self.certificate.checks
        ]

    @property
    def assumptions(self) -> dict[Assumption, str]:
        """All that the claims take on trust, with any that an old format did not list."""
        return {name: ASSUMPTIONS[name] for name in assumptions_of(self.certificate.plan)}

    @property
    def notes(self) -> dict[str, str]:
        """The sentences that say what the claims are about, each under a title."""
        run, data = self.certificate, self.certificate.data
        origin = route_words.model_origin(run) or f"The {route_words.model_name(run)}."
        explanation = route_words.subject_explanation(run)
        groups = f" in {data.units:,} groups" if run.plan.grouped else ""
        size = f"{data.rows:,} rows{groups}"
        notes = {
            "Model": f"{origin} {explanation}".strip(),
            "Rule": wording.rule_note(run),
            "Data": f"{data.name} has {size}, with labels in {data.columns.target!r}.",
            "Classes": wording.class_mix_note(run),
            "Period": run.next_period and f"It is about {period_words.certified_rows(run)}.",
            "Time": wording.period_note(run),
            "Costs": run.plan.cost and wording.costs_note(run),
            "Sweep": not run.is_withheld and sweep_words.sweep_note(run),
            "Attempts": wording.attempts_note(run),
            "Audit": _AUDITED,
        }
        return {title: text for title, text in notes.items() if text}

    def certified(self, claim: Claim) -> str:
        """Return the claim's bound in words, or "nothing" if the certificate is withheld."""
        return "nothing" if self.certificate.is_withheld else bound_text(claim)

    def meets_limit(self, claim: Claim) -> bool | None:
        """Return whether the claim meets its limit. A refuted certificate vouches for none."""
        return claim.meets_limit if self.refutation is None else None
