"""The third level of an audit: train again, and compare the counts and the saved model."""

import random
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ...configs.errors import InputError
from ...configs.learner import GIVEN
from ...configs.plan import AuditPlan
from ..bundle.folder import LEARNERS, MODEL, Bundle
from ..certificate.document import current_versions
from ..certificate.selection import learner_and_split, model_choices
from ..checks.twins import scrambled
from ..model.members import Members, NeighbourMembers
from ..model.packing import Packed
from ..model.storage import load_model
from ..running.progress import Runner
from ..sampling.splits import FULL
from ..steps.certifying import train_and_score
from ..steps.gathering import gather
from ..steps.preparing import build_learners, read_later_file
from ..steps.validating import score
from ..table.arranged import Table
from ..table.features import Features, row_count, shape_of, take
from ..table.fingerprint import row_digests
from ..table.unlabeled import Unlabeled, require_fresh
from ..training.checkpoints import Checkpoints
from ..training.fitting import Workload
from ..training.learners import is_on_allow_list
from ..training.pools import local_pool
from ..training.trainer import Trainer
from .consistency import splits_of
from .findings import Finding, differences, first_few, judge, note

_PROBE_ROWS = 1_000
_UNSEEDED = (
    "Bundles of format 1 did not seed a search's splitter or the estimators in its grid. If this "
    "learner has either, the run cannot be repeated: certify it again."
)


def replay(bundle: Bundle, table: Table, audit: AuditPlan, runner: Runner) -> list[Finding]:
    certificate, evidence = bundle.certificate, bundle.evidence
    plan = certificate.plan
    learners = build_learners(_permitted(plan.learner, audit), _given_learners(bundle, audit))
    saved = load_model(bundle.path / MODEL, allow_pickle=audit.allow_pickle)
    unlabeled = _unlabeled(bundle, table, audit)
    features = unlabeled.features if unlabeled else None
    workload = Workload(table, features, learners, plan.subject != "full", True, in_memory=True)
    choices = [(name, split or 0) for name, split in model_choices(plan, evidence)]

    # Never from a cache: the point is to see it happen.
    with tempfile.TemporaryDirectory(prefix="gibbscert-") as scratch:
        pool, checkpoints = local_pool(workload, audit.workers), Checkpoints(Path(scratch))
        trainer = Trainer(workload, plan.learner, splits_of(certificate), pool, checkpoints, runner)
        # These claims rest on counts that take all the selected members together.
        joint = plan.scheme == "all-subsets" or evidence.disagreement or evidence.pairs
        if audit.sample is None or joint:
            wrong, scope = _all_counts(bundle, trainer, unlabeled, runner), "every member"
        else:
            # The auditor's own randomness, which the author could not foresee.
            count = min(audit.sample, len(evidence.selected))
            sample = random.SystemRandom().sample(evidence.selected, count)
            sample = [evidence.holdout.member] if plan.subject == "member" else sample
            wrong = _sampled_counts(bundle, trainer, sample)
            scope = f"{len(sample):,} of the {len(evidence.selected):,} selected members"
            if len(choices) > 1:
                choices = [learner_and_split(plan, member) for member in sample]
        trainer.train(choices, "Train the model")
        strangers = first_few(_other_models(saved.members, trainer, choices))

    drift = _version_drift(certificate.versions)
    # Format 1 left some randomness unseeded, in learners that are not built in.
    unseeded = certificate.format == 1 and not all(one.built_in for one in learners.values())
    # Our k-NN is exact in any version.
    outcome = "inconclusive" if (drift and learners) or unseeded else "failed"
    findings = judge("replay", wrong, f"Trained again, {scope} gave the recorded counts.", outcome)
    findings += judge(
        "replay-model", strangers, "The saved model predicts as the retrained one.", outcome
    )
    if drift:
        advice = " That can explain the differences: install those versions and audit again."
        findings.append(note("versions", drift + advice * bool(learners and (wrong or strangers))))
    if unseeded and (wrong or strangers):
        findings.append(note("seeding", _UNSEEDED))
    if evidence.disagreement and unlabeled is None:
        message = "The claim also rests on the run's unlabeled rows. Give them with --unlabeled."
        findings.append(Finding(name="disagreement", outcome="inconclusive", message=message))
    return findings


def _permitted(learners: tuple[str, ...], audit: AuditPlan) -> tuple[str, ...]:
    for learner in learners:
        if not audit.allow_import and not is_on_allow_list(learner):
            raise InputError(
                f"A replay would import and run {learner}, which is not one of scikit-learn's "
                "classifiers. If you trust that code, pass --allow-import."
            )
    return learners


def _given_learners(bundle: Bundle, audit: AuditPlan) -> dict[str, Any]:
    given = {}
    for place, learner in enumerate(bundle.certificate.plan.learner):
        if learner.startswith(GIVEN):
            packed = Packed.at(bundle.path / LEARNERS / str(place))
            if packed.format == "pickle" and not audit.allow_pickle:
                raise InputError(
                    f"The {learner} is a pickle. If you trust it, pass --allow-pickle."
                )
            given[learner] = packed.load()
    return given


def _unlabeled(bundle: Bundle, table: Table, audit: AuditPlan) -> Unlabeled | None:
    if audit.unlabeled is None or bundle.evidence.disagreement is None:
        return None
    cells = read_later_file(audit.unlabeled, table.schema, bundle.certificate.plan)
    return Unlabeled.from_cells(cells, table)


def _all_counts(
    bundle: Bundle, trainer: Trainer, unlabeled: Unlabeled | None, runner: Runner
) -> list[str]:
    plan, problems = bundle.certificate.plan, []
    found = gather(
        plan, trainer, train_and_score(trainer, plan.learner, plan.splits, runner), unlabeled
    )
    skipped = set() if unlabeled else {"disagreement"}
    stated = bundle.evidence.model_dump(exclude=skipped)
    for path, recorded, actual in differences(stated, found.model_dump(exclude=skipped)):
        problems.append(f"The evidence's {path} is {recorded}, but training again gives {actual}.")
    try:
        if unlabeled:
            require_fresh(unlabeled, trainer.table, plan.route)
    except InputError as error:
        problems.insert(0, str(error))
    return first_few(problems)


def _sampled_counts(bundle: Bundle, trainer: Trainer, sample: list[int]) -> list[str]:
    evidence, problems = bundle.evidence, []
    members = [learner_and_split(bundle.certificate.plan, member) for member in sample]
    trainer.train(members)
    for member, (learner, split) in zip(sample, members, strict=True):
        place = evidence.selected.index(member)
        recorded = [
            evidence.members.errors[member],
            *(one.errors[place] for one in evidence.by_class),
        ]
        actual = score(trainer, [learner], [split]).errors[learner][0]
        if not np.allclose(recorded, actual, rtol=1e-9):
            problems.append(
                f"The evidence gives {learner} {recorded[0]:g} errors on split {split + 1}, but "
                f"training again gives {actual[0]:g}, or spreads them otherwise over the classes."
            )
    return first_few(problems)


def _other_models(
    saved: dict[str, Members], trainer: Trainer, choices: list[tuple[str, int]]
) -> Iterator[str]:
    probe = _probe(trainer.table.features)
    rows = np.arange(row_count(probe))
    for learner in dict(choices):
        splits = [split for own, split in choices if own == learner]
        theirs, ours = saved[learner], trainer.members(learner, splits)
        if isinstance(ours, NeighbourMembers):
            if not _same_neighbours(theirs, ours):
                yield f"The saved model's rows or metric are not those of {learner} on this data."
            continue
        for split in splits:
            where = "all rows" if split == FULL else f"split {split + 1}"
            try:
                same = (theirs.answer(probe)(split, rows) == ours.answer(probe)(split, rows)).all()
            except Exception:  # a file from another model can fail in any way
                same = False
            if not same:
                yield f"The saved model does not predict as {learner} retrained on {where} does."


def _same_neighbours(theirs: Members, ours: NeighbourMembers) -> bool:
    """Stronger than comparing predictions, which a few changed rows would seldom move."""
    if not isinstance(theirs, NeighbourMembers):
        return False
    saved, own = theirs.rows, ours.rows
    return (
        not any(differences(theirs.metric.model_dump(), ours.metric.model_dump()))
        and np.array_equal(row_digests(saved.features), row_digests(own.features))
        and np.array_equal(saved.labels, own.labels)
        and np.array_equal(np.asarray(saved.groups), np.asarray(own.groups))
    )


def _probe(features: Features) -> Features:
    """Rows of the table, and made-up ones, since any model may have memorised the former."""
    real = take(features, np.arange(min(_PROBE_ROWS, row_count(features))))
    if not isinstance(real, pd.DataFrame):
        shifted = real[:, np.roll(np.arange(shape_of(real)[1]), 1)]
        return sparse.csr_array(sparse.vstack([real, shifted]))
    return pd.concat([real, scrambled(real, seed=None)], ignore_index=True)


def _version_drift(recorded: dict[str, str]) -> str:
    differing = [
        f"{name} {recorded.get(name)} (here {version})"
        for name, version in current_versions().items()
        if name not in ("python", "skops", "gibbscert") and recorded.get(name) != version
    ]
    return f"The run used {', '.join(differing)}." if differing else ""
