"""Open what a user names, which may be in MLflow. Only then is MLflow imported."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from ...configs.plan import Plan
from ..bundle.folder import Bundle, names_a_folder
from ..pipeline.prepare import Prepared, prepare
from ..producers.existing_model import ExistingModel, read_with_model
from ..production.refutations import local_refutation


def prepare_plan(plan: Plan) -> Prepared:
    """Prepare the plan, whose model may be in MLflow or in a folder that MLflow saved."""
    is_of_model = plan.model and not plan.is_of_predictions
    return prepare(plan, read_with_any_model if is_of_model else None)


def read_with_any_model(plan: Plan) -> ExistingModel:
    """Read the plan's holdout and its model, from wherever that is."""
    name = str(plan.model)
    if not plan.model_is_in_mlflow and not Path(name, "MLmodel").is_file():
        return read_with_model(plan)
    from .fetching import fetched_model
    from .model_folder import load_model_folder

    with fetched_model(name) if plan.model_is_in_mlflow else nullcontext(Path(name)) as folder:
        model = load_model_folder(folder, name, allow_pickle=plan.allow_pickle)
    return read_with_model(plan, model)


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
