"""Select members, and collect the evidence about them."""

from dataclasses import dataclass

from ...configs.plan import SettledPlan
from ..claims.evidence import Evidence
from ..measures.measure import recalls
from ..routes.catalogue import route_of
from ..routes.selection import drawn_member, learner_and_split, select
from ..routes.validation import Holdout
from ..sampling.splits import splits_sha256
from .validating import Validated


@dataclass(frozen=True)
class Selection:
    """One point of a run: its members are chosen, and its overall error can be bounded."""

    plan: SettledPlan
    validated: Validated
    evidence: Evidence

    @classmethod
    def of(cls, plan: SettledPlan, validated: Validated) -> "Selection":
        """The plan's members are the first of those that `validated` can give."""
        trainer, route = validated.trainer, route_of(plan)
        members = validated.overall(plan.members)
        selected = select(plan, members)
        drawn = drawn_member(selected, trainer.table.seed)
        errors, size = validated.errors_of(learner_and_split(plan, drawn))
        own = route.gather(plan, selected, trainer)
        evidence = Evidence(
            units=trainer.table.units,
            class_units=validated.class_units,
            members=members,
            selected=selected,
            by_class=(),
            holdout=Holdout(member=drawn, errors=errors, size=size),
            splits_sha256=splits_sha256(trainer.digests[split] for split in range(plan.splits)),
            **({route.evidence_key: own} if route.evidence_key else {}),  # pyright: ignore[reportArgumentType]
        )
        return cls(plan, validated, evidence)

    def whole_evidence(self) -> Evidence:
        """With the counts for every other claim, which a sweep needs only of its best point."""
        topics = recalls(len(self.evidence.class_units))
        chosen = [learner_and_split(self.plan, member) for member in self.evidence.selected]
        return self.evidence.model_copy(
            update={"by_class": tuple(self.validated.count(topics, chosen))}
        )
