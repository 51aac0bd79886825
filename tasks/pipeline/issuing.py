"""Put the claims on record, with all that they rest on."""

from collections.abc import Mapping, Sequence

from ...configs.learner import NEIGHBOURS, neighbour_options
from ...configs.plan import SettledPlan
from ..certificate.document import Attempts, Certificate, Seed, assumptions_of, current_versions
from ..certificate.verdict import decide
from ..checks.ties import tie_checks
from ..claims.agenda import run_delta
from ..claims.conclude import conclude
from ..claims.evidence import Evidence
from ..claims.guessing import baseline_check
from ..claims.route_table import route_of
from ..producers.labelled import Labelled
from ..training.describing import kind_of, libraries_of, settings_of
from ..training.learner_record import LearnerRecord
from ..training.learners import Learner, keeps_rows


def issue_certificate(
    plan: SettledPlan,
    evidence: Evidence,
    labelled: Labelled,
    learners: Mapping[str, Learner],
    attempts: Attempts | None = None,
) -> Certificate:
    """With no `attempts`, it says that they were not counted."""
    domain = labelled.data.domain
    found = conclude(plan, evidence, domain)
    chosen = {learner for learner, _ in route_of(plan).choices(plan, evidence)}
    checks = (*labelled.checks, baseline_check(found, plan, domain), *tie_checks(chosen))
    holds_rows = set(map(keeps_rows, chosen))
    return Certificate(
        **dict(found) | decide(found, plan, checks),
        plan=plan,
        learners=learner_records(plan.candidates, learners),
        data=labelled.data,
        seed=Seed(value=labelled.table.seed, source="data" if plan.seed is None else "user"),
        assumptions=assumptions_of(plan),
        attempts=attempts or Attempts(counted=False, count=1, joint_confidence=1 - run_delta(plan)),
        contains_training_rows=True in holds_rows or (None if None in holds_rows else False),
        versions=current_versions(libraries_of(learners.values(), labelled.data.columns.container)),
    )


def learner_records(names: Sequence[str], built: Mapping[str, Learner]) -> dict[str, LearnerRecord]:
    """Of the learners that ran here."""
    records = {}
    for name in names:
        if options := neighbour_options(name):
            settings = {key: repr(value) for key, value in options}
            records[name] = LearnerRecord(kind=NEIGHBOURS, prepare="none", settings=settings)
        elif one := built.get(name):
            kind, fitted = kind_of(one.estimator), one.fingerprint
            settings = (
                settings_of(one.estimator) if fitted is None else {"fingerprint": repr(fitted)}
            )
            records[name] = LearnerRecord(
                kind=kind,
                prepare=one.prepare,
                settings=settings,
                configuration=one.configuration,
                hides_rare_values=one.hides_rare_values,
            )
    return records
