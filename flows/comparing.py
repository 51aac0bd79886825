"""The flow that compares a challenger with a champion, and may promote it."""

from collections.abc import Callable, Mapping
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from prefect import flow

from ..configs.job_plans import ComparePlan
from ..configs.loading import load_compare_plan
from ..configs.plan import Plan
from ..tasks.bundle.folder import Bundle
from ..tasks.producers.labelled import Labelled
from ..tasks.production.compare import (
    RivalIds,
    Rivals,
    contest_on_new_rows,
    contest_on_window,
)
from ..tasks.production.compare_columns import contest_of_columns, table_with_both
from ..tasks.production.compare_page import report_path, with_report
from ..tasks.production.contest import Contest
from ..tasks.tracking import contests
from ..tasks.tracking.entry import opened_bundle
from ..tasks.tracking.registry import alias_news, holder_of
from ..tasks.tracking.store import Store
from ..tasks.unattended.decision import Decision
from .flow_runs import run_name, tracked
from .handles import Handle, announce, step


@flow(flow_run_name=run_name("compare", lambda plan: plan.challenger), persist_result=False)
def compare(plan: ComparePlan | str) -> Contest:
    """Compare two models by a plan, or its YAML file. A champion that stays is no failure."""
    return compare_tracked(plan if isinstance(plan, ComparePlan) else load_compare_plan(plan))


def compare_tracked(plan: ComparePlan) -> Contest:
    """Compare two models and log the result, within a flow run."""
    with tracked(plan, "compare") as (store, tags, decisions):
        contest = _compare(store, tags, plan)
        verdict, *details = [*contest.in_brief, *contest.notices]
        word = "Promoted" if contest.promoted else "Completed" if contest.better else "Kept"
        if plan.promote:
            details.append(verdict)
            verdict = alias_news(store, plan.promote, moved=contest.promoted)
        summary = f"{verdict} {details[0]}"
        decisions.append(Decision(word=word, summary=summary, details=tuple(details[1:])))
    return contest


def _compare(store: Store, tags: Mapping[str, str], plan: ComparePlan) -> Contest:
    report = report_path(plan.out)
    with ExitStack() as stack:
        if cells := table_with_both(plan):
            found, ids = step("Compare", contest_of_columns)(Handle(cells), plan).value
            return _record(store, tags, plan, ids, Handle(found), lambda contest: contest, report)

        def fetch() -> Rivals:
            names = (plan.challenger, plan.champion)
            rivals = Rivals(
                *(stack.enter_context(opened_bundle(name, plan.experiment)) for name in names)
            )
            if plan.promote:
                contests.require_promotable(store, *rivals, plan.promote, plan.experiment)
            return rivals

        rivals = step("Fetch the models", fetch, talks_to_server=True)()
        contest = step("Compare", contest_on_new_rows)(rivals, plan)
        return _settle(store, tags, plan, rivals.value, contest, report)


def promote_if_better(
    store: Store, tags: Mapping[str, str], plan: Plan, bundle: Bundle, run: Labelled
) -> bool:
    """Give a new model the plan's alias if it beats the holder, and return whether it did."""
    while True:
        try:
            return _meet_holder(store, tags, plan, bundle, run)
        except contests.AliasMoved:
            announce(f"Another model took {plan.promote} meanwhile, so that is the one to beat.")


def _meet_holder(
    store: Store, tags: Mapping[str, str], plan: Plan, bundle: Bundle, run: Labelled
) -> bool:
    target = str(plan.promote)
    if holder_of(store, target) is None:
        promote = partial(contests.promote, store, bundle, None, target, plan.experiment)
        promoted = step("Promote", promote, talks_to_server=True)()
        announce(f"There was no champion. {promoted.value}")
        return True
    shared = plan.model_dump(
        include={"experiment", "allow_pickle", "confidence", "margin", "promote"}
    )
    rules = ComparePlan(challenger=bundle.path.name, champion=target, **shared)
    with opened_bundle(target, plan.experiment) as champion:
        rivals = Rivals(bundle, champion)
        found = step("Compare", contest_on_window)(Handle(rivals), rules, Handle(run)).value
        if found is None:
            why = "The window has no row that is later than all that the champion saw."
            announce(f"{why} {contests.staying(store, champion, target, plan.experiment)}")
            return False
        announce(" ".join([*found.in_brief, *found.notices]))
        return _settle(store, tags, rules, rivals, Handle(found)).promoted


def _settle(
    store: Store,
    tags: Mapping[str, str],
    plan: ComparePlan,
    rivals: Rivals,
    found: Handle[Contest],
    report: Path | None = None,
) -> Contest:
    def promote(contest: Contest) -> Contest:
        if plan.promote and contest.better:
            announce(contests.promote(store, *rivals, plan.promote, plan.experiment))
        elif plan.promote:
            announce(contests.staying(store, rivals.champion, plan.promote, plan.experiment))
        return contest.model_copy(update={"promoted": bool(plan.promote) and contest.better})

    return _record(store, tags, plan, rivals.ids, found, promote, report)


def _record(
    store: Store,
    tags: Mapping[str, str],
    plan: ComparePlan,
    rivals: RivalIds,
    found: Handle[Contest],
    act_on: Callable[[Contest], Contest],
    report: Path | None,
) -> Contest:
    def decide(contest: Contest) -> Contest:
        return act_on(contests.with_earlier_tries(store, contest, rivals, plan))

    settled = step("Decide", decide, talks_to_server=True)(found)
    if report is not None:
        settled = step("Write the report", with_report)(settled, report)
    log = partial(contests.log_contest, store, rivals=rivals, experiment=plan.experiment, tags=tags)
    step("Log the comparison", log, talks_to_server=True)(settled)
    return settled.value
