"""Format 1's files as the keys of the later formats. Frozen."""

from typing import Any

from ....bounds.rounding import complement
from ....configs.learner import LearnerSpec
from .records import Certificate

# What the learners' names meant in release 0.1, which did not record it.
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


def upgraded_certificate(content: dict[str, Any]) -> dict[str, Any]:
    """Return certificate.json with the claims and the learners that format 2 would list."""
    old = Certificate.model_validate(content)
    added = {"claims": _claims(old), "learners": _learner_records(old.plan.learner)}
    return old.model_dump() | added


def _learner_records(names: tuple[str, ...]) -> dict[str, dict[str, Any]]:
    """Return, for each built-in learner among these, the settings that its name left unsaid."""
    records = {}
    for name in names:
        if found := _BUILT_IN.get(LearnerSpec.parse(name).name):
            path, prepare, settings = found
            written = {key: repr(value) for key, value in settings.items()}
            records[name] = {"kind": f"sklearn.{path}", "prepare": prepare, "settings": written}
    return records


def _claims(old: Certificate) -> list[dict[str, Any]]:
    def claim(bound: float, limit: float | None, **own: Any) -> dict[str, Any]:
        meets_limit = None if limit is None else bound <= limit
        return {
            "slice": None,
            "route": old.route,
            "delta": old.delta,
            "meets_limit": meets_limit,
        } | own

    overall, of_class = old.plan.max_error, old.plan.max_class_error
    claims = [
        claim(old.bound, overall, measure="error", label=None, side="upper")
        | {"estimate": old.validation_error, "bound": old.bound, "limit": overall}
    ]
    for one in old.classes:
        claims.append(
            claim(one.bound, of_class, measure="recall", label=one.label, side="lower")
            | {
                "estimate": None if one.validation_error is None else 1 - one.validation_error,
                "bound": complement(one.bound),
                "limit": None if of_class is None else round(1 - of_class, 15),
            }
        )
    return claims
