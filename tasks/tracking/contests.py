"""A comparison as an MLflow run, and the promotion that it may earn."""

from collections.abc import Mapping

from ...configs.errors import InputError
from ...configs.later_plans import ComparePlan
from ...configs.plan_values import registry_name
from ..bundle.folder import Bundle
from ..bundle.v1.mlflow_values import as_params
from ..production.contest import Contest, Rivals
from ..production.watch import memory_of
from .failures import explained
from .history import refutation, run_of
from .registry import holder_of, move_alias, versions_of
from .store import Store
from .summary import BUNDLE, KIND, NOTE, REFUTED, as_markdown
from .tracker import log_bundle, log_values

_CHALLENGER, _CHAMPION, _ROWS = (f"gibbscert.{name}" for name in ("challenger", "champion", "rows"))


def require_promotable(store: Store, rivals: Rivals, target: str, experiment: str) -> None:
    """Raise InputError unless a win would let the challenger take the alias from the champion."""
    holder = holder_of(store, target)
    if holder and holder.tags.get(BUNDLE) not in (rivals.champion.sha256, rivals.challenger.sha256):
        raise InputError(
            f"{target} is version {holder.version}, which is not this champion. Name {target} as "
            "the champion, so that no model loses the alias without a comparison."
        )
    if rivals.challenger.certificate.meets_limit is False:
        raise InputError("The challenger does not pass its own gate. Leave out --promote.")
    with memory_of(rivals.challenger) as memory:  # an untracked look leaves no tag
        if (watch := memory.load()[0]) and watch.alarms:
            raise InputError("The challenger was refuted by its monitor. Certify a new one.")
    run = run_of(store, rivals.challenger, experiment)
    tagged = [one.tags for one in versions_of(store, rivals.challenger.sha256)]
    for tags in (*tagged, run.data.tags if run else {}):
        if REFUTED in tags:
            raise InputError(f"The challenger was refuted: {tags[REFUTED]} Certify a new one.")


def promote(store: Store, challenger: Bundle, target: str, experiment: str) -> str:
    """Give it the alias, and log and register it first if need be."""
    name = registry_name(target)[0]
    own = [one for one in versions_of(store, challenger.sha256) if one.name == name]
    holder = holder_of(store, target)
    if holder and holder.tags.get(BUNDLE) == challenger.sha256:
        return f"Version {holder.version} has {target} already."
    with explained("Cannot register the model in MLflow"):
        if own:
            return move_alias(store, target, own[-1])
        return str(log_bundle(store, challenger, experiment, target)[1])


def staying(store: Store, target: str) -> str:
    """That the alias has not moved, and what to do if its holder should not keep it."""
    holder = holder_of(store, target)
    if not (refuted := holder and refutation(holder.tags)):
        return f"{target} stays where it is."
    return (
        f"{target} stays where it is, but needs replacing. {refuted} To replace it with no "
        f"comparison, run: gibbscert log BUNDLE --register {target}"
    )


def with_earlier_tries(
    store: Store, contest: Contest, rivals: Rivals, plan: ComparePlan
) -> Contest:
    """With a notice if other comparisons with this champion have spent some of its confidence."""
    with explained("Cannot read MLflow's runs"):
        runs = store.runs(
            plan.experiment, f"tags.`{_CHAMPION}` = '{rivals.champion.sha256}'", deleted_too=True
        )
    own = (rivals.challenger.sha256, contest.rows_sha256)
    tries = {own, *((run.data.tags[_CHALLENGER], run.data.tags[_ROWS]) for run in runs)}
    looks, challengers = (sum(one[part] == own[part] for one in tries) for part in (0, 1))
    notices = {
        f"These two have now been compared on {looks} sets of rows. Sooner or later one of them "
        "says `better` by luck: for rows that grow, use --growing.": (
            looks > plan.attempts and not plan.growing
        ),
        f"{challengers} challengers have now been tried on these rows, which multiplies the risk "
        f"of a lucky one. Divide it with --attempts {challengers}.": challengers > plan.attempts,
    }
    found = (text for text, applies in notices.items() if applies)
    return contest.model_copy(update={"notices": (*contest.notices, *found)})


def log_contest(
    store: Store, contest: Contest, rivals: Rivals, experiment: str, tags: Mapping[str, str]
) -> None:
    """As a run of its own."""
    client, values = store.client, contest.model_dump(exclude={"notices", "rows_sha256"})
    own = {
        KIND: "comparison",
        _CHALLENGER: rivals.challenger.sha256,
        _CHAMPION: rivals.champion.sha256,
        _ROWS: contest.rows_sha256,
        NOTE: as_markdown("\n\n".join([*contest.in_brief, *contest.notices]))[:5000],
    }
    params = {key: values.pop(key) for key in ("challenger", "champion", "measure", "growing")}
    # Not `bound`, under which MLflow would chart it among the certificates.
    values["difference_bound"] = values.pop("bound")
    with explained("Cannot log the comparison to MLflow"):
        name = f"comparison: {'better' if contest.better else 'not better'}"
        run = client.create_run(
            store.experiment_id(experiment), tags={**tags, **own}, run_name=name
        )
        metrics = {key: float(value) for key, value in values.items()}
        log_values(store, run.info.run_id, as_params(params), metrics)
        client.log_text(run.info.run_id, contest.model_dump_json(indent=1), "comparison.json")
        client.set_terminated(run.info.run_id)
