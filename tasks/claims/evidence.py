"""evidence.json: what happened in a run, apart from how it is priced."""

from ..routes.disagreement import Disagreement
from ..routes.local import MissedMost
from ..routes.series import Draws
from ..routes.single import Choice
from ..routes.tandem import Pairs
from ..routes.validation import Validation


class Evidence(Validation, frozen=True):
    """The members' counts, and the evidence of the plan's route under its own key."""

    missed_most: MissedMost = ()
    disagreement: Disagreement | None = None
    pairs: Pairs | None = None
    choice: Choice | None = None
    series: Draws | None = None
