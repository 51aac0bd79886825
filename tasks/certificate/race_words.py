"""A race in plain words."""

from ...configs.plan import ResolvedPlan
from ..routes.member_evidence import Race
from .document import Certificate

LOSSES = {"error": "error", "cost": "cost, as a share of the highest", "auc": "1 − AUC"}


def race_note(certificate: Certificate, race: Race) -> str:
    """Say who won, and what the choice cost."""
    plan = certificate.plan
    won = f"{race.winner} won a race of {len(plan.raced_learners or plan.learner):,} learners"
    if plan.raced_learners:
        return f"{won} within the training rows, which costs no confidence."
    price = 100 * certificate.terms.selectivity_price
    return (
        f"{won}, and alone trained all its splits. Its weight was fixed in advance at "
        f"1/{plan.odds(race.winner):,}, and the choice adds {price:.2f} points to the bound."
    )


def standings(plan: ResolvedPlan, race: Race) -> list[str]:
    """Return the learners, from the winner to the worst of those that were dropped first."""

    def rank(learner: str) -> tuple[int, float]:
        ran = [
            (-place, one.losses[learner])
            for place, one in enumerate(race.rounds)
            if learner in one.losses
        ]
        return min(ran, default=(1, 1.0))

    return sorted(plan.raced_learners or plan.learner, key=rank)
