"""Whether counts on new rows refute a claim."""

from ...configs.measures import Topic
from ..predictions.counts import GROUP_STEPS, Counts
from ..routes.ensemble import one_model_bound


def least_loss(topic: Topic, counts: Counts, level: float, *, grouped: bool) -> float:
    """P(true mean loss < this) ≤ level: one less the upper bound on what is left of the loss."""
    losses = counts.losses and tuple(
        tuple((1 - value, n) for value, n in own) for own in counts.losses
    )
    errors = tuple(max(0.0, n - k) for k, n in zip(counts.errors, counts.sizes, strict=True))
    rest = one_model_bound(topic, Counts(errors=errors, sizes=counts.sizes, losses=losses), level)
    return 1 - rest - (1 / GROUP_STEPS if grouped else 0)  # the groups' losses were rounded up
