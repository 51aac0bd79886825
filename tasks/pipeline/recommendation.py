"""Recommend one of a sweep's points: the smallest model whose bound is as good, but for luck."""

from collections.abc import Sequence

from ..certificate.document import Footprint, SweepPoint

_SAME_SIZE = 1.3  # Files of one learner differ a little by chance, which is no reason to choose.


def recommended_point(points: Sequence[SweepPoint], best: SweepPoint) -> SweepPoint:
    """Return the smallest of the points that are within the spread of `best`, and pass as it does.

    Of models of about one size, it is that with the least bound. No timing has a say, so that a
    busy machine gives the same advice.
    """
    if best.meets_limit is False:
        return best
    close = [own for own in points if own.meets_limit is not False and _is_close(own, best)]
    least = min(_footprint(point).model_bytes for point in close)
    small = (point for point in close if _footprint(point).model_bytes <= _SAME_SIZE * least)
    return min(small, key=lambda point: point.bound)


def _is_close(point: SweepPoint, best: SweepPoint) -> bool:
    """Return whether the luck of the splits could explain why the point's bound is the higher."""
    # A worse learner's bound can be close by luck. Its spread then lies wholly above the best's.
    is_worse = bool(point.spread and best.spread and point.spread[0] > best.spread[1])
    return point.bound - best.bound <= max(point.luck, best.luck) and not is_worse


def _footprint(point: SweepPoint) -> Footprint:
    assert point.footprint is not None
    return point.footprint
