"""The params and metrics that MLflow is given, from a certificate as it is stored.

An audit expects to find just these in a run of any age, so what they give must never change.
"""

import json
import re
from typing import Any

from ...configs.record import digest

_LONGEST_PARAM = 6_000
_MOST_CLASS_METRICS = 50
_LONGEST_PART = 50


def params_of(stored: dict[str, Any]) -> dict[str, str]:
    """Return the stored plan's own keys as params, so that a later key is never looked for."""
    data = stored["data"]
    own = {
        "data": data["name"],
        "target": data["columns"]["target"],
        "rows": data["rows"],
        "data_sha256": data["sha256"],
        "seed": stored["seed"]["value"],
        "seed_source": stored["seed"]["source"],
    }
    found = {key: stored[key] for key in ("method", "hypotheses", "selected")}
    return as_params(stored["plan"] | own | found)


def metrics_of(stored: dict[str, Any]) -> dict[str, float]:
    """Return the overall bound and its terms, the comparisons, and the first classes' bounds."""
    metrics = {key: stored[key] for key in ("bound", "confidence", "baseline_error", "meets_limit")}
    metrics |= stored["terms"] | {
        "attempts": stored["attempts"]["count"],
        "confidence_over_attempts": stored["attempts"]["joint_confidence"],
        "worst_class_bound": max((claim["bound"] for claim in stored["classes"]), default=None),
    }
    for comparison in stored["comparisons"]:
        metrics[f"comparison/{comparison['subject']} {comparison['name']}"] = comparison["bound"]
    for place, claim in enumerate(stored["classes"][:_MOST_CLASS_METRICS], 1):
        plain = as_key(claim["label"])
        name = plain if plain == claim["label"] else f"{plain} no.{place}".strip()
        metrics[f"class_bound/{name}"] = claim["bound"]
    return {key: float(value) for key, value in metrics.items() if value is not None}


def as_params(values: dict[str, Any]) -> dict[str, str]:
    """Return JSON values as MLflow's text, less those that are not set."""
    texts = {}
    for key, value in values.items():
        if value not in (None, []):
            joined = "; ".join(value) if isinstance(value, list) else value
            texts[key] = (joined if isinstance(joined, str) else json.dumps(joined))[
                :_LONGEST_PARAM
            ]
    return texts


def as_key(name: str) -> str:
    """Return the name with only the few characters that MLflow allows in a key."""
    words = re.findall(r"[A-Za-z0-9_-]+(?:\.[A-Za-z0-9_-]+)*", name.replace("%", " percent"))
    return " ".join(words)[:180].strip()


def claim_metrics(claims: list[dict[str, Any]]) -> dict[str, float]:
    """Return each claim's bound and estimate, under a name that is the same in every run.

    One is `bound_of/recall/Yes/by region/north`, and the same under `estimate_of`.
    """
    metrics = {}
    for claim in claims:
        label = [] if claim["label"] is None else [_part(claim["label"])]
        where = [
            f"by {_part(column)}" + ("" if value is None else f"/{_part(value)}")
            for column, value in (claim["slice"] or {}).items()
        ]
        name = "/".join([as_key(claim["measure"]), *label, *where])
        for key in ("bound", "estimate"):
            if claim[key] is not None:
                metrics[f"{key}_of/{name}"] = claim[key]
    return metrics


def leaderboard_metrics(standings: list[dict[str, Any]]) -> dict[str, float]:
    """Return each model's standing, under names such as `leaderboard/judge_a/bound`."""
    return {
        f"leaderboard/{_part(standing['name'])}/{key}": float(standing[key])
        for standing in standings
        for key in ("estimate", "bound", "may_be_best")
    }


def _part(text: str) -> str:
    """Return the text as part of a key.

    If it had to change, a digest keeps it apart from others.
    """
    plain = as_key(text)[:_LONGEST_PART].strip()
    return text if text and plain == text else f"{plain} {digest(text)[:6]}".strip()
