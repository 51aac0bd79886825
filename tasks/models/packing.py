"""Turn an estimator into bytes and back, with no pickle unless the user says so."""

import site
import sys
import sysconfig
import warnings
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from types import ModuleType
from typing import Any, Literal

from ...configs.environment import set_library_defaults
from ...configs.errors import InputError
from .saved_versions import Versions, other_versions, version_notices

Format = Literal["skops", "pickle"]

# What scikit-learn's classifiers hold beyond the types that skops trusts by itself. The list is
# ours: one that came with the file would be the word of whoever wrote the file. The boosters
# keep their trees inside it, each in its library's own format.
TRUSTED = [
    "catboost.core.CatBoostClassifier",
    "collections.OrderedDict",
    "lightgbm.basic.Booster",
    "lightgbm.sklearn.LGBMClassifier",
    "xgboost.core.Booster",
    "xgboost.sklearn.XGBClassifier",
    "xgboost.sklearn.XGBRFClassifier",
    "functools.partial",
    "numpy.dtype",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.calibration._TemperatureScaling",
    "sklearn.compose._column_transformer.make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
    "sklearn.feature_selection._mutual_info.mutual_info_classif",
    "sklearn.feature_selection._univariate_selection.chi2",
    "sklearn.feature_selection._univariate_selection.f_classif",
    "sklearn.metrics._dist_metrics.EuclideanDistance64",
    "sklearn.metrics._dist_metrics.ManhattanDistance64",
    # A search or a tuned threshold keeps the measure that it went by.
    "sklearn.metrics._classification.accuracy_score",
    "sklearn.metrics._classification.balanced_accuracy_score",
    "sklearn.metrics._classification.brier_score_loss",
    "sklearn.metrics._classification.cohen_kappa_score",
    "sklearn.metrics._classification.f1_score",
    "sklearn.metrics._classification.fbeta_score",
    "sklearn.metrics._classification.jaccard_score",
    "sklearn.metrics._classification.log_loss",
    "sklearn.metrics._classification.matthews_corrcoef",
    "sklearn.metrics._classification.precision_score",
    "sklearn.metrics._classification.recall_score",
    "sklearn.metrics._ranking.average_precision_score",
    "sklearn.metrics._ranking.roc_auc_score",
    "sklearn.metrics._ranking.top_k_accuracy_score",
    "sklearn.metrics._scorer._CurveScorer",
    "sklearn.metrics._scorer._MultimetricScorer",
    "sklearn.metrics._scorer._PassthroughScorer",
    "sklearn.metrics._scorer._Scorer",
    "sklearn.model_selection._search_successive_halving.HalvingGridSearchCV",
    "sklearn.model_selection._search_successive_halving.HalvingRandomSearchCV",
    "sklearn.model_selection._split.GroupKFold",
    "sklearn.model_selection._split.GroupShuffleSplit",
    "sklearn.model_selection._split.KFold",
    "sklearn.model_selection._split.RepeatedKFold",
    "sklearn.model_selection._split.RepeatedStratifiedKFold",
    "sklearn.model_selection._split.ShuffleSplit",
    "sklearn.model_selection._split.StratifiedGroupKFold",
    "sklearn.model_selection._split.StratifiedKFold",
    "sklearn.model_selection._split.StratifiedShuffleSplit",
    "sklearn.model_selection._split.TimeSeriesSplit",
    "sklearn.neighbors._ball_tree.BallTree",
    "sklearn.neighbors._kd_tree.KDTree",
    "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
    "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
    "sklearn.tree._tree.Tree",
    "sklearn.utils._bunch.Bunch",
    "sklearn.utils._metadata_requests.MetadataRequest",
    "sklearn.utils._metadata_requests.MethodMetadataRequest",
    "sklearn.utils.validation.check_array",
]


@dataclass(frozen=True)
class Packed:
    """An estimator in memory or in a file, not loaded until it is needed."""

    format: Format
    content: bytes | Path

    @classmethod
    def at(cls, stem: Path) -> "Packed":
        """Return the file with this name and either format's suffix."""
        safe = stem.with_suffix(".skops")
        return cls("skops", safe) if safe.exists() else cls("pickle", stem.with_suffix(".pickle"))

    @property
    def path(self) -> Path:
        """Its file. It must not be in memory."""
        assert isinstance(self.content, Path)
        return self.content

    def read(self) -> bytes:
        """Return its bytes."""
        return self.content if isinstance(self.content, bytes) else self.content.read_bytes()

    def load(self) -> Any:
        """Return the estimator, and warn if another version of scikit-learn saved it.

        Raises InputError for an untrusted type or a missing library.
        """
        with other_versions() as versions:
            estimator = self.load_as_it_is()
        if versions:
            both = Versions(min(versions), metadata.version("scikit-learn"))
            for notice in version_notices({"scikit-learn": both}):
                warnings.warn(notice, stacklevel=2)
        return estimator

    def load_as_it_is(self) -> Any:
        """Return the estimator as `load` does, but with scikit-learn's own warnings."""
        try:
            return self._load()
        except ModuleNotFoundError as error:
            raise InputError(f"The model needs {error.name!r}. Install it here too.") from None

    def _load(self) -> Any:
        if self.format == "pickle":
            import cloudpickle

            if b"mlflow" in (content := self.read()):
                set_library_defaults()  # MLflow sends telemetry from its import on
            return cloudpickle.loads(content)
        import skops.io
        from skops.io.exceptions import UntrustedTypesFoundException

        try:
            return skops.io.loads(self.read(), trusted=TRUSTED)
        except UntrustedTypesFoundException as error:
            raise InputError(f"The model holds types that we do not load. {error}") from None


def pickled(estimator: Any) -> Packed:
    """Return the estimator as a pickle, for our own use or for a user who has agreed to one."""
    import cloudpickle

    return Packed("pickle", cloudpickle.dumps(estimator))


def pack(
    estimator: Any, *, allow_pickle: bool, known_safe: bool = False, known_to_load: bool = False
) -> Packed:
    """Return the estimator in the safest format that holds it.

    Raises InputError if it cannot be loaded again: now, and not on the day that it is needed.
    """
    packed = _in_the_safest_format(estimator, allow_pickle, known_safe)
    if known_to_load:
        return packed
    try:
        packed.load()
    except Exception as error:  # loading runs the learner's code, which can raise anything
        raise InputError(
            f"A member was saved but cannot be loaded again, so no bundle was written "
            f"({type(error).__name__}: {error}). Check that the learner survives saving."
        ) from None
    return packed


def _in_the_safest_format(estimator: Any, allow_pickle: bool, known_safe: bool) -> Packed:
    """Use skops if all of its types are trusted, and else a pickle if that is allowed."""
    import skops.io

    try:
        content = skops.io.dumps(estimator, compression=zipfile.ZIP_DEFLATED, compresslevel=1)
        types = [] if known_safe else skops.io.get_untrusted_types(data=content)
        obstacle = ", ".join(name for name in types if name not in TRUSTED)
    except Exception as error:  # skops raises many kinds for objects that it cannot describe
        content, obstacle = b"", str(error) or type(error).__name__
    if not obstacle:
        return Packed("skops", content)
    if allow_pickle:
        return _with_own_code(estimator)
    raise InputError(
        f"This learner can only be saved as a pickle, because of {obstacle}. Loading a pickle "
        "runs its code, so pass --allow-pickle (allow_pickle=True in Python) now, and on loading."
    )


def own_modules(package: str | None = None) -> list[ModuleType]:
    """Return the loaded modules that no requirement could bring: of one package, or of all."""
    installed = (*site.getsitepackages(), site.getusersitepackages(), sysconfig.get_path("stdlib"))
    return [
        module
        for name, module in list(sys.modules.items())
        if (top := name.partition(".")[0]) != "gibbscert"
        and package in (None, top)
        and isinstance(file := getattr(module, "__dict__", {}).get("__file__"), str)
        and not file.startswith(installed)
        and "site-packages" not in file
        and module.__name__ == name
    ]


def _with_own_code(estimator: Any) -> Packed:
    """Pickle the estimator together with the user's own modules.

    A pickle only names what it can import, and a server cannot import the user's modules.
    """
    import cloudpickle

    already = cloudpickle.list_registry_pickle_by_value()
    with ExitStack() as stack, suppress(Exception):  # such code may hold what cannot be pickled
        for module in (loaded for loaded in own_modules() if loaded.__name__ not in already):
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return pickled(estimator)
    return pickled(estimator)
