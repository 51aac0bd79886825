"""When two runs on one table are one attempt: they can only give the same bound."""

from collections.abc import Mapping
from dataclasses import dataclass

from ...configs.plan import AXES, SettledPlan
from ...configs.reading import Reading
from ...configs.record import digest
from ..training.learner_record import LearnerRecord
from .document import Data

_LIMITS = ("max_error", "max_class_error", "require")
GATE_KEYS = (*_LIMITS, "by", "fail_on", "accept")


@dataclass(frozen=True)
class Attempt:
    plan: SettledPlan
    data: Data
    learners: Mapping[str, LearnerRecord]
    unlabeled_sha256: str | None

    @property
    def key(self) -> str:
        """Of the rows and the plan. Defaults are left out, so a new plan key changes no old key."""
        ignored = {*Reading.model_fields, *GATE_KEYS, "allow_repeats"}  # the SHA-256 has the first
        ignored.add("repeats_of_any_size")
        if self.plan.searched:  # the limits choose the rule
            ignored -= {*_LIMITS}
        if self.plan.raced_learners:
            ignored.add("learner")
        if grid := self.plan.sweep:  # one attempt, whichever point it chose
            ignored |= {axis for axis in AXES if getattr(grid, axis)}
            ignored |= {"learner"} if grid.each_learner else set()
        settings = self.plan.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
        return digest(settings, self.data.sha256, self.unlabeled_sha256)

    @property
    def variant(self) -> str | None:
        """Of all else that shapes a member. None for format 1, which did not record that."""
        settings = {name: record.model_dump() for name, record in self.learners.items()}
        natives = [one.model_dump() for one in self.data.columns.natives.values()]
        return self.data.layout_sha256 and digest(self.data.layout_sha256, settings, *natives)
