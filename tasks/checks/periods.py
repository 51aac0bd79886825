"""The checks of a walk forward: `rising-surprises` and `shrinking-periods`.

Both need only what a bundle stores, so every audit repeats them.
"""

from ...configs.measures import OVERALL, Topic
from ...configs.plan import ResolvedPlan
from ..claims.agenda import agenda, allowed_losses
from ..claims.evidence import Evidence
from ..data.domain import Domain
from ..producers.records import Data
from ..routes.next_period import PastPeriods
from ..routes.period_series import RISING, SHRINKING, is_rising
from ..splits.periods import Periods
from .check import AfterTraining, Check, Result, objection, passed


def rising_surprises_check(run: AfterTraining) -> Result | None:
    """Look for a drift that speeds up, which makes each period more surprising than the last."""
    return _rising(run.plan, run.evidence, run.table.domain) if run.table.periods else None


def shrinking_periods_check(run: AfterTraining) -> Result | None:
    """Look for latest periods, or a next one, with far fewer rows than the others."""
    periods = run.table.periods
    return periods and _shrinking(run.plan, run.evidence, run.table.domain, periods)


def checks_of_periods(plan: ResolvedPlan, evidence: Evidence, data: Data) -> list[Check]:
    """Return the results of the two checks that withhold, or none if the run did not walk."""
    if data.periods is None:
        return []
    return [
        _rising(plan, evidence, data.domain).named(RISING),
        _shrinking(plan, evidence, data.domain, data.periods).named(SHRINKING),
    ]


def _rising(plan: ResolvedPlan, evidence: Evidence, domain: Domain) -> Result:
    past, allowed = PastPeriods(plan, evidence), allowed_losses(plan, domain)
    gate = past.gate_series(allowed)
    if gate is None and allowed:
        gate = past.angles(next(iter(allowed)))
    series = {
        "the error": past.angles(agenda(plan, domain)[0].topic),
        "what the plan requires": gate,
    }
    for name, values in series.items():
        if values is not None and is_rising(values, plan.risk):
            return objection(
                f"In {name}, the later periods were worse against their forecasts than the earlier "
                "ones, as they are when drift speeds up. The next period may be the most "
                "surprising yet, so past ones do not bound it.",
                "Find what is changing, and certify again once that has settled.",
            )
    return passed("The later periods were no more surprising than the earlier ones.")


def _shrinking(plan: ResolvedPlan, evidence: Evidence, domain: Domain, periods: Periods) -> Result:
    if periods.next_is_small:
        return objection(
            f"At this time of the week or day, a period has about {periods.expected_rows:,} rows, "
            f"and most have {periods.usual_rows:,}. The rate in a small period varies more than "
            "the bound allows for.",
            "Count whole weeks or days, as with --period 1w.",
        )
    past = PastPeriods(plan, evidence)
    if (size := past.shrunken_size(OVERALL)) is not None:
        return objection(
            f"The periods have shrunk to about {size:,} rows, from "
            f"{periods.usual_rows:,}. The rate in a small period varies more "
            "than the bound allows for.",
            "If the latest rows or their labels are still arriving, stop before them with --until. "
            "Otherwise, certify again once the size has settled.",
        )
    for topic in (agenda(plan, domain)[0].topic, *allowed_losses(plan, domain)):
        if (size := past.shrunken_size(topic)) is not None:
            return objection(
                f"The rows that count for {_name(topic, domain)} have shrunk to about {size:,} in "
                "a period. The rate in so few varies more than the bound allows for.",
                "Certify again once their number has settled, or with no such requirement.",
            )
    return passed("The latest periods have about as many rows as the others.")


def _name(topic: Topic, domain: Domain) -> str:
    label = "" if topic.label is None else f" of {domain.classes[topic.label]!r}"
    where = "" if topic.slice is None else f" where {topic.slice[0]} is {topic.slice[1]!r}"
    return f"the {topic.kind.name}{label}{where}"
