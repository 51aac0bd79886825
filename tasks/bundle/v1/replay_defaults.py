"""What the learners' names meant in release 0.1, which did not record it. Frozen."""

from ....configs.learner import LearnerSpec
from ...training.learner_record import LearnerRecord

_BUILT_IN = {
    "logistic": ("linear_model.LogisticRegression", "scaled", {"max_iter": 500}),
    "tree": ("tree.DecisionTreeClassifier", "ordinal", {}),
    "random-forest": ("ensemble.RandomForestClassifier", "ordinal", {"n_estimators": 50}),
    "extra-trees": ("ensemble.ExtraTreesClassifier", "ordinal", {"n_estimators": 50}),
    "gradient-boosting": (
        "ensemble.HistGradientBoostingClassifier",
        "ordinal",
        {"early_stopping": False, "l2_regularization": 1.0},
    ),
    "svm": ("svm.SVC", "scaled", {"C": 10.0}),
    "naive-bayes": ("naive_bayes.GaussianNB", "scaled", {"var_smoothing": 1e-2}),
}


def learner_records(names: tuple[str, ...]) -> dict[str, LearnerRecord]:
    """For the built-in learners among these, the settings that their names left unsaid."""
    records = {}
    for name in names:
        if found := _BUILT_IN.get(LearnerSpec.parse(name).name):
            path, prepare, settings = found
            written = {key: repr(value) for key, value in settings.items()}
            records[name] = LearnerRecord(kind=f"sklearn.{path}", prepare=prepare, settings=written)
    return records
