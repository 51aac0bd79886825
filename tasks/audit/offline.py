"""The first level of an audit: the bundle alone. It imports and runs nothing that it names."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from ...bounds.rounding import bound_percent
from ...configs.errors import listed
from ..bundle.folder import CERTIFICATE, EVIDENCE, REPORT, SIGNATURE, Bundle, litter_in
from ..bundle.signing import fingerprint, is_signed_by, public_key
from ..certificate.wording import accepted_note, attempts_note
from .consistency import misfits, model_misfits
from .findings import Finding, differences, first_few, judge, note

_UNSEEN = (
    "No audit can see learners, plans or versions of the table that were tried and left out. "
    "Trust the claim printed here, and not report.html, which is no evidence."
)


def check_seal(bundle: Bundle, keys: Sequence[Path]) -> list[Finding]:
    """Check the signature and every file's hash."""
    damage = [f"The file {line}." for line in bundle.damage()]
    files = f"All {len(bundle.manifest.files):,} files are as the manifest says."
    findings = [*_signature(bundle, keys), *judge("files", damage, files)]
    if litter := litter_in(bundle.path):
        findings.append(note("litter", f"Ignored what a file manager left: {listed(litter)}."))
    return findings


def check_claims(bundle: Bundle) -> list[Finding]:
    """Check the evidence against the plan, and price it again as the bundle's format does."""
    certificate = bundle.certificate
    problems = misfits(bundle)
    findings = judge("evidence", problems, "The evidence fits the plan and its route's conditions.")
    try:
        wrong = first_few(_wrong_claims(bundle))
    except (ValueError, LookupError, AssertionError, ArithmeticError):
        wrong = ["The claims cannot be recomputed, because the evidence is not whole."]
    findings += judge("claims", wrong, "Every claim follows from the evidence.")
    if not problems and not certificate.plan.is_of_predictions:
        findings += judge("model", model_misfits(bundle), "The model lists the claim's members.")
    findings += [note(*caveat) for caveat in bundle.format.caveats(certificate).items()]
    if certificate.attempts.count > 1 or not certificate.attempts.counted:
        findings.append(note("attempts", attempts_note(certificate)))
    if accepted := accepted_note(certificate):
        findings.append(note("accepted", accepted))
    if certificate.seed.source == "user":
        findings.append(note("seed", "The author gave the seed, and may have tried others."))
    findings.append(note("unseen", _UNSEEN))
    return findings


def _signature(bundle: Bundle, keys: Sequence[Path]) -> list[Finding]:
    signature = bundle.path / SIGNATURE
    if not keys:
        state = "is signed, but no --key was given" if signature.exists() else "is not signed"
        message = (
            f"The bundle {state}. So nothing shows who made it, or that nobody has edited it "
            "since and redone its hashes."
        )
        return [note("signature", message)]
    trusted = {file: public_key(file) for file in keys}
    if not signature.is_file():
        return judge("signature", ["A key was given, but the bundle has no signature."], "")
    for file, key in trusted.items():
        if is_signed_by(bundle.sealed, signature.read_bytes(), key):
            signer = f"The holder of {file.name} ({fingerprint(key)}) signed this manifest."
            return judge("signature", [], signer)
    names = " or ".join(file.name for file in keys)
    mismatch = f"The signature does not match {names}: another key, or a later edit."
    return judge("signature", [mismatch], "")


def _wrong_claims(bundle: Bundle) -> Iterator[str]:
    certificate = bundle.certificate
    stored = bundle.stored(CERTIFICATE)
    found = bundle.format.recompute(stored, bundle.stored(EVIDENCE))
    for path, claimed, actual in differences({key: stored.get(key) for key in found}, found):
        yield f"The certificate's {path} is {claimed}, but the evidence gives {actual}."
    if bundle.sweep and [run.bound for run in bundle.sweep.runs if run.chosen] != [
        certificate.bound
    ]:
        yield "The sweep's chosen point does not have the certificate's bound."
    report = bundle.path / REPORT
    stated = f"at most {bound_percent(certificate.bound)} "
    if certificate.is_withheld:
        stated = "the certificate is withheld"
    if report.is_file() and stated.encode() not in report.read_bytes():
        yield f"The report does not state the certificate's bound or verdict: {stated.strip()}."
