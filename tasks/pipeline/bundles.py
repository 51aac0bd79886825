"""Write a certified model as a bundle, and load the model from one."""

from datetime import UTC, datetime
from pathlib import Path

from ..bundle import stored
from ..bundle.folder import (
    CERTIFICATE,
    EVIDENCE,
    LEARNERS,
    MODEL,
    REPORT,
    SEEN,
    SWEEP,
    Bundle,
    sealing,
)
from ..bundle.model_files import load_model, save_model
from ..bundle.signing import fingerprint, private_key
from ..models.column_model import column_model
from ..models.packing import pack
from ..models.served import Model
from ..report.page import report_html
from ..routes.selection import shipped_members
from .steps import Certified


def write_bundle(
    certified: Certified, path: Path, *, sign: Path | None, allow_pickle: bool
) -> Bundle:
    """Write the bundle whole or not at all, and only if every member loads again."""
    certificate = certified.certificate
    created = datetime.now(UTC)
    signer = "Nobody: the bundle is not signed."
    if sign is not None:
        key = f"{sign.name} ({fingerprint(private_key(sign).public_key())})"
        signer = f"The holder of the key {key}. Only an audit can confirm that."
    seal = {"Issued": f"{created:%Y-%m-%d %H:%M} UTC", "Signed by": signer}
    texts = {
        CERTIFICATE: stored.to_json(stored.Certificate, certificate, indent=1),
        EVIDENCE: stored.to_json(stored.Evidence, certified.evidence),
        REPORT: report_html(certificate, certified.evidence, certified.sweep, seal),
    }
    if certified.sweep is not None:
        texts[SWEEP] = stored.to_json(stored.Sweep, certified.sweep, indent=1)
    with sealing(path, sign, created) as folder:
        for name, text in texts.items():
            (folder / name).write_text(text + "\n", encoding="utf-8")
        for place, learner in enumerate(
            certificate.plan.raced_learners or certificate.plan.learner
        ):
            if learner in certified.given:
                packed = pack(certified.given[learner], allow_pickle=allow_pickle)
                (folder / LEARNERS).mkdir(exist_ok=True)
                (folder / LEARNERS / f"{place}.{packed.format}").write_bytes(packed.read())
        if certified.seen is not None:
            (folder / SEEN).write_bytes(certified.seen.keyed())
        if not certificate.plan.is_of_predictions:
            save_model(certified.model, folder / MODEL, allow_pickle=allow_pickle)
            load_model(folder / MODEL, allow_pickle=True)  # each member was loaded as it was packed
    return Bundle.open(path)


def load_bundled_model(bundle: Bundle, *, allow_pickle: bool = False) -> Model:
    """Return the bundle's model. Raises InputError if it has none, or its files are damaged."""
    bundle.require_model()
    bundle.require_intact(MODEL)
    return load_model(bundle.path / MODEL, allow_pickle=allow_pickle)


def model_for_new_rows(bundle: Bundle, *, allow_pickle: bool) -> Model:
    """Return the bundle's model or, for a table of predictions, one that reads its answers."""
    certificate, plan = bundle.certificate, bundle.certificate.plan
    if not plan.is_of_predictions:
        return load_bundled_model(bundle, allow_pickle=allow_pickle)
    shipped = shipped_members(plan, bundle.evidence)
    return column_model(plan, certificate.data.columns, shipped, certificate.rule)
