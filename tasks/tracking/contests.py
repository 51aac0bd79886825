"""Log a comparison of two models to MLflow, and promote a challenger that has won."""

from collections.abc import Mapping
from functools import partial
from pathlib import Path

from ...configs.errors import InputError
from ...configs.job_plans import ComparePlan
from ..bundle.folder import Bundle
from ..bundle.mlflow_values import as_params, claim_metrics
from ..certificate.wording import refuted_text
from ..production.compare import RivalIds
from ..production.contest import Contest
from .failures import explained
from .history import any_refutation
from .registry import holder_of, register
from .run_fields import BUNDLE, KIND, NOTE, as_note
from .store import Store
from .tracker import log_bundle

CHALLENGER = "gibbscert.challenger"
CHAMPION = "gibbscert.champion"
_ROWS = "gibbscert.rows"
_PARAMS = {"challenger", "champion", "measure", "growing", "side", "by", "report"}
_METRICS = (
    *("rows", "units", "challenger_estimate", "champion_estimate", "difference", "margin"),
    *("confidence", "attempts", "better", "promoted"),
)


class AliasMoved(InputError):
    """The alias is not with the champion that the challenger met."""


def require_promotable(
    store: Store, challenger: Bundle, champion: Bundle | None, target: str, experiment: str
) -> None:
    """Raise InputError unless a win would let the challenger take the alias from the champion."""
    challenger.require_model()
    holder = holder_of(store, target)
    rivals = [bundle.sha256 for bundle in (challenger, champion) if bundle]
    if holder and holder.tags.get(BUNDLE) not in rivals:
        raise AliasMoved(
            f"{target} is version {holder.version}, which is not this champion. Name {target} as "
            "the champion, so that no model loses the alias without a comparison."
        )
    if challenger.certificate.verdict != "passed":
        raise InputError(
            "The challenger does not pass its own gate: its verdict is "
            f"{challenger.certificate.verdict}. Leave out --promote."
        )
    if reason := any_refutation(store, challenger, experiment):
        raise InputError(f"The challenger was refuted: {reason} Certify a new one.")


def promote(
    store: Store, challenger: Bundle, champion: Bundle | None, target: str, experiment: str
) -> str:
    """Give the challenger the alias, and return a sentence that says so.

    It is logged first, if need be. Raises AliasMoved if a third model has the alias.
    """
    check = partial(require_promotable, store, challenger, champion, target, experiment)
    run_id, _ = log_bundle(store, challenger, experiment, None)
    with explained("Cannot register the model in MLflow"):
        return register(store, run_id, challenger, target, check)


def staying(store: Store, champion: Bundle, target: str, experiment: str) -> str:
    """Return a message that the alias has not moved, with advice if its holder is refuted."""
    if not (reason := any_refutation(store, champion, experiment)):
        return f"{target} stays where it is."
    return (
        f"{target} stays where it is, but needs replacing. {refuted_text(reason)} To replace it "
        f"with no comparison, run: gibbscert log BUNDLE --register {target}"
    )


def with_earlier_tries(
    store: Store, contest: Contest, rivals: RivalIds, plan: ComparePlan
) -> Contest:
    """Return the contest, with notices if earlier comparisons have spent some confidence."""
    with explained("Cannot read MLflow's runs"):
        runs = store.runs(
            plan.experiment, f"tags.`{CHAMPION}` = '{rivals.champion}'", deleted_too=True
        )
    tries = {(run.data.tags[CHALLENGER], run.data.tags[_ROWS]) for run in runs}
    tries.add((rivals.challenger, contest.rows_sha256))
    looks = sum(challenger == rivals.challenger for challenger, _ in tries)
    challengers = sum(rows == contest.rows_sha256 for _, rows in tries)
    measures = {contest.measure} | {
        run.data.params.get("measure", contest.measure)
        for run in runs
        if (run.data.tags[CHALLENGER], run.data.tags[_ROWS])
        == (rivals.challenger, contest.rows_sha256)
    }
    notices = list(contest.notices)
    if len(measures) > plan.attempts:
        notices.append(
            f"These two have now been compared by {len(measures)} measures on these rows. If a "
            f"win by any one would do, divide the risk with --attempts {len(measures)}."
        )
    if looks > plan.attempts and not plan.growing:
        notices.append(
            f"These two have now been compared on {looks} sets of rows. Sooner or later one of "
            "them says `better` by luck: for rows that grow, use --growing."
        )
    if challengers > plan.attempts:
        notices.append(
            f"{challengers} challengers have now been tried on these rows, which multiplies the "
            f"risk of a lucky one. Divide it with --attempts {challengers}."
        )
    return contest.model_copy(update={"notices": tuple(notices)})


def log_contest(
    store: Store, contest: Contest, rivals: RivalIds, experiment: str, tags: Mapping[str, str]
) -> None:
    """Log the comparison as a run of its own."""
    client = store.client
    run_tags = {
        **tags,
        KIND: "comparison",
        CHALLENGER: rivals.challenger,
        CHAMPION: rivals.champion,
        _ROWS: contest.rows_sha256,
        NOTE: as_note(*contest.in_brief, *contest.notices),
    }
    params = contest.model_dump(mode="json", include=_PARAMS)
    values = {key: getattr(contest, key) for key in _METRICS}
    # Not `bound`, under which MLflow would chart it among the certificates.
    values["difference_bound"] = contest.bound
    values |= _slice_metrics(contest)
    with explained("Cannot log the comparison to MLflow"):
        name = f"comparison: {'better' if contest.better else 'not better'}"
        run = client.create_run(store.experiment_id(experiment), tags=run_tags, run_name=name)
        metrics = {key: float(value) for key, value in values.items()}
        store.log_values(run.info.run_id, as_params(params), metrics)
        client.log_text(run.info.run_id, contest.model_dump_json(indent=1), "comparison.json")
        if contest.report:
            page = Path(contest.report).read_text(encoding="utf-8")
            client.log_text(run.info.run_id, page, "comparison.html")
        client.set_terminated(run.info.run_id)


def _slice_metrics(contest: Contest) -> dict[str, float]:
    if not contest.slices:
        return {}
    claims = [
        {
            "measure": "difference",
            "label": None,
            "slice": own.slice,
            "bound": own.bound,
            "estimate": own.difference,
        }
        for own in contest.slices
    ]
    counts = {"slices": len(contest.slices), "slices_failed": len(contest.failed)}
    return {**counts, **claim_metrics(claims)}
