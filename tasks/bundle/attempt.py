"""When two runs on one table are one attempt: they can only give the same bound.

MLflow stores these digests with each run, so they are made from the stored plan.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from ...configs.plan import ResolvedPlan
from ...configs.record import digest
from ...configs.settings import AXES
from ..producers.records import Data, LearnerRecord
from . import stored

_LIMITS = ("max_error", "max_class_error", "require")
GATE_KEYS = (*_LIMITS, "by", "fail_on", "accept")


@dataclass(frozen=True)
class Attempt:
    """All that makes one try on a table differ from another."""

    plan: ResolvedPlan
    data: Data
    learners: Mapping[str, LearnerRecord]
    unlabeled_sha256: str | None

    @property
    def key(self) -> str:
        """A digest of the rows and the plan.

        Defaults are left out, so a new key changes no old digest.
        """
        ignored = {*GATE_KEYS, "allow_repeats", "repeats_of_any_size"}
        ignored |= set(stored.Reading.model_fields)  # the table's SHA-256 stands for those
        if self.plan.searched:  # the limits choose the rule
            ignored -= {*_LIMITS}
        if self.plan.raced_learners:
            ignored.add("learner")
        if grid := self.plan.sweep:  # one attempt, whichever point it chose
            ignored |= {axis for axis in AXES if getattr(grid, axis)}
            ignored |= {"learner"} if grid.each_learner else set()
        plan = stored.Plan.model_validate(self.plan.model_dump(exclude={"sweep": {"ship"}}))
        settings = plan.model_dump(mode="json", exclude=ignored, exclude_defaults=True)
        return digest(settings, self.data.sha256, self.unlabeled_sha256)

    @property
    def variant(self) -> str | None:
        """A digest of all else that shapes a member. It is None for format 1, which lacks that."""
        settings = {name: record.model_dump() for name, record in self.learners.items()}
        natives = [native.model_dump() for native in self.data.columns.natives.values()]
        return self.data.layout_sha256 and digest(self.data.layout_sha256, settings, *natives)
