"""The folder in which a run keeps its finished members, for itself and for a second try."""

from contextlib import AbstractContextManager
from pathlib import Path

from ...configs.record import digest
from ..certificate.document import current_versions
from ..training.learners import is_on_allow_list
from ..workspace import Workspace
from .prepare import Prepared


def scratch_for(prepared: Prepared) -> AbstractContextManager[Path]:
    """Shared only with a run that is alike in all that shapes a member.

    A learner of the user's always starts again, since its code may have changed unseen.
    """
    plan, attempt, key = prepared.plan, prepared.attempt, None
    if all(map(is_on_allow_list, plan.learner)):
        columns = attempt.data.columns.model_dump()
        kept = (plan.allow_pickle, plan.needs_scores)
        key = digest(attempt.key, attempt.variant, columns, kept, current_versions())
    return Workspace().scratch(key and key[:32])
