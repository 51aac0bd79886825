"""evidence.json: what happened in a run, apart from how it is priced."""

from ..knn.locality_routes import MissedMost
from ..knn.series_route import Draws
from ..routes.one_model import Choice
from ..routes.unlabeled_rows import Disagreement
from ..routes.validation import Validation
from ..routes.vote import Pairs


class Evidence(Validation, frozen=True):
    """The members' counts, and the evidence of the plan's route under its own key."""

    missed_most: MissedMost = ()
    disagreement: Disagreement | None = None
    pairs: Pairs | None = None
    choice: Choice | None = None
    series: Draws | None = None
