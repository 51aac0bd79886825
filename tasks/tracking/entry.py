"""Open what a user names, which may be in MLflow. Only then is MLflow imported."""

from collections.abc import Iterator
from contextlib import contextmanager

from ...configs.plan import Plan
from ..bundle.folder import Bundle, names_a_folder
from ..pipeline.prepare import Prepared, prepare
from ..production.refutations import local_refutation


def prepare_plan(plan: Plan) -> Prepared:
    """Prepare the plan, after fetching its model if that is in MLflow."""
    if not plan.model_is_in_mlflow:
        return prepare(plan)
    from .fetching import fetched_model

    with fetched_model(str(plan.model)) as file:
        return prepare(plan.model_copy(update={"model": str(file)}))


@contextmanager
def opened_bundle(name: str, experiment: str) -> Iterator[Bundle]:
    """Yield the bundle that a folder, a run's id or a name in the registry stands for."""
    if names_a_folder(name):
        yield Bundle.open(name)
        return
    from .fetching import fetched_bundle

    with fetched_bundle(name, experiment) as bundle:
        yield bundle


def known_refutation(name: str, bundle: Bundle, experiment: str) -> str | None:
    """Return why the bundle that `name` opened is refuted. For a folder, MLflow is not asked."""
    if names_a_folder(name):
        return local_refutation(bundle)
    from .fetching import fetched_refutation

    return fetched_refutation(name, bundle, experiment)
