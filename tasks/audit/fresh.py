"""The fourth level of an audit: whether new labelled rows refute the certificate."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...bounds import clopper_pearson, kl_bound
from ...configs.errors import InputError
from ..bundle.folder import MODEL, Bundle
from ..certificate.wording import bound_percent, percent
from ..checks.freshness import require_fresh
from ..measures.counting import mean_over_units
from ..model.storage import load_model
from ..routes.catalogue import route_of
from ..steps.preparing import read_later_file
from ..table.arranged import Table, label_codes
from ..table.cells import listed
from ..table.convert import features_of, labels_of, required_groups
from ..table.features import Rows, take
from ..table.profile import as_trained
from ..table.unlabeled import Unlabeled
from .findings import Finding, judge, note

LEVEL = 0.01
"""The chance of refuting a true claim. The claims about classes share another such chance."""


def check_fresh(
    bundle: Bundle, source: Path, table: Table | None, allow_pickle: bool
) -> list[Finding]:
    """Given the training `table`, rows that are not new raise InputError."""
    certificate = bundle.certificate
    schema = certificate.data.columns
    cells = read_later_file(source, schema, certificate.plan)
    written = labels_of(cells, schema)
    rows = np.flatnonzero(written.notna())
    if not len(rows):
        raise InputError(f"{source} has no labels in {schema.target!r}, so it can refute nothing.")
    features, labels = take(features_of(cells, schema), rows), label_codes(written, schema)[rows]
    if (labels < 0).mean() > 0.5:
        raise InputError(
            f"Most labels in {source} are not among the classes, {listed(schema.classes)}. "
            "Spell them as the training table did."
        )
    named_groups = required_groups(cells, schema, rows)
    groups = None if named_groups is None else named_groups.cat.codes.to_numpy(np.intp)
    model = load_model(bundle.path / MODEL, allow_pickle=allow_pickle)
    features = as_trained(features, model.profile)
    wrong = model.predict_labels(features) != labels

    if not route_of(certificate.plan).is_about_new_rows:
        seen = bundle.evidence.disagreement
        if seen is None or seen.sha256 != Unlabeled.of(features, named_groups).sha256:
            raise InputError(
                "A transductive certificate is about its own rows and no others. "
                "Give --fresh exactly those rows, with their labels."
            )
        rate = mean_over_units(wrong, groups)[0]
        found = f"The model errs on {percent(rate)} of the given rows"
        refuted = [f"{found}, which refutes the bound."] * (rate > certificate.bound)
        return judge("fresh", refuted, f"{found}, within the bound.")

    findings = []
    if table is not None:
        require_fresh(Unlabeled.of(features, named_groups), table, "fresh")
    else:
        findings.append(note("fresh", "Without --data, the fresh rows are taken to be new."))
    if certificate.plan.group_repeats:
        findings.append(note("fresh", "Each fresh row is taken to be a case of its own."))
    rate, least, most = _interval(wrong, groups, LEVEL)
    found, bound = (
        f"The model errs on {percent(rate)} of {len(rows):,} fresh rows",
        certificate.bound,
    )
    refuted = [f"{found}, which refutes the bound of {bound_percent(bound)}."] * (least > bound)
    for place, claim in enumerate(certificate.classes):
        if (own := labels == place).any():
            own_groups = None if groups is None else groups[own]
            rate, least, _ = _interval(wrong[own], own_groups, LEVEL / len(certificate.classes))
            if least > claim.bound:
                refuted.append(
                    f"The model errs on {percent(rate)} of the fresh rows of {claim.label!r}, "
                    f"which refutes that class's bound of {bound_percent(claim.bound)}."
                )
    strength = (
        "confirms the bound by itself"
        if most <= bound and table
        else "is consistent with the bound"
    )
    return judge("fresh", refuted, f"{found}, which {strength}.") + findings


def _interval(wrong: NDArray, groups: Rows | None, level: float) -> tuple[float, float, float]:
    rate, units = mean_over_units(wrong, groups)
    if groups is None:
        errors = int(wrong.sum())
        return (
            rate,
            clopper_pearson(errors, units, level, side="lower"),
            clopper_pearson(errors, units, level),
        )
    return rate, kl_bound(rate, units, level, side="lower"), kl_bound(rate, units, level)
