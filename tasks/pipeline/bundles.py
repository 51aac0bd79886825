"""Write a certified model as a bundle, and load the model from one."""

from datetime import UTC, datetime
from pathlib import Path

from ...configs.plan import Plan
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
from ..bundle.seen import seen_file
from ..bundle.signing import fingerprint, private_key
from ..models.packing import pack
from ..models.served import Model
from ..report.page import report_html
from ..workspace import Workspace
from .steps import Certified


def write_bundle(
    certified: Certified, path: Path, *, sign: Path | None, allow_pickle: bool
) -> Bundle:
    """Whole or not at all, and only if every member loads again."""
    certificate, created = certified.certificate, datetime.now(UTC)
    signer = "Nobody: the bundle is not signed."
    if sign is not None:
        key = f"{sign.name} ({fingerprint(private_key(sign).public_key())})"
        signer = f"The holder of the key {key}. Only an audit can confirm that."
    seal = {"Issued": f"{created:%Y-%m-%d %H:%M} UTC", "Signed by": signer}
    texts = {
        CERTIFICATE: certificate.model_dump_json(indent=1),
        EVIDENCE: certified.evidence.model_dump_json(),
        REPORT: report_html(certificate, certified.evidence, certified.sweep, seal),
    }
    if certified.sweep is not None:
        texts[SWEEP] = certified.sweep.model_dump_json(indent=1)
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
        (folder / SEEN).write_bytes(seen_file(certified.seen, certificate.data.sha256))
        save_model(certified.model, folder / MODEL, allow_pickle=allow_pickle)
        load_model(folder / MODEL, allow_pickle=True)  # each member was loaded as it was packed
    return Bundle.open(path)


def write_planned_bundle(certified: Certified, plan: Plan) -> Bundle:
    """At the plan's `out`, or else in the workspace."""
    path = plan.out or Workspace().new_bundle_path(certified.certificate.data.name)
    return write_bundle(certified, path, sign=plan.sign, allow_pickle=plan.allow_pickle)


def load_bundled_model(bundle: Bundle, *, allow_pickle: bool = False) -> Model:
    """Raises InputError if the model's files are not as the manifest says."""
    bundle.require_intact(MODEL)
    return load_model(bundle.path / MODEL, allow_pickle=allow_pickle)
