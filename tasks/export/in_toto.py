"""A certificate as an in-toto Statement v1 about the model's files, and its DSSE envelope."""

import hashlib
import json
from base64 import b64encode
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ..bundle.folder import MANIFEST, MODEL
from ..certificate import wording
from ..certificate.claim_words import claim_name
from .audited import Audited

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PAYLOAD_TYPE = "application/vnd.in-toto+json"
PREDICATE_TYPE = "urn:gibbscert:certificate:v1"
"""Users' policies read the predicate. Keys may be added, but any other change needs a new type."""


def as_in_toto(run: Audited, key: Ed25519PrivateKey | None = None) -> str:
    """Return the statement as JSON or, with a key, an envelope that holds just those bytes."""
    statement = {
        "_type": STATEMENT_TYPE,
        "subject": _subjects(run),
        "predicateType": PREDICATE_TYPE,
        "predicate": _predicate(run),
    }
    text = json.dumps(statement, indent=1) + "\n"
    # An envelope takes one line, so that it can be appended to a file of attestations.
    return text if key is None else json.dumps(_envelope(text.encode(), key)) + "\n"


def _subjects(run: Audited) -> list[dict[str, Any]]:
    files = run.bundle.manifest.files
    digests = {name: files[name] for name in files if name.startswith(f"{MODEL}/")}
    digests[MANIFEST] = run.bundle.sha256
    return [{"name": name, "digest": {"sha256": digest}} for name, digest in digests.items()]


def _predicate(run: Audited) -> dict[str, Any]:
    certificate, data, period = run.certificate, run.certificate.data, run.certificate.next_period
    # A policy that compares a bound with a number must find none that is not certified.
    is_certified = run.verdict in ("passed", "missed")
    no_bound = {} if is_certified else {"bound": None}
    no_standing = {} if is_certified else {"bound": None, "may_be_best": None}
    claims = [
        {"name": claim_name(claim, certificate.plan)}
        | claim.model_dump(mode="json")
        | {"meets_limit": run.meets_limit(claim)}
        | no_bound
        for claim in certificate.claims
    ]
    return {
        "verdict": run.verdict,
        "has_gate": certificate.meets_limit is not None,
        "headline": run.headline,
        "reason": run.reason,
        "refutation": run.refutation,
        "warnings": run.warnings,
        "accepted": certificate.plan.accept,
        "confidence": certificate.confidence if is_certified else None,
        "claims": claims,
        "joint_note": wording.joint_note(certificate) if is_certified else None,
        "leaderboard": [
            standing.model_dump(mode="json") | no_standing for standing in certificate.leaderboard
        ],
        "checks": [check.model_dump(mode="json") for check in run.checks],
        "assumptions": run.assumptions,
        "rule": {
            "positive": certificate.plan.positive,
            "threshold": certificate.rule.threshold,
            "abstain": certificate.rule.abstain,
            "by": certificate.rule.by,
            "thresholds": certificate.rule.thresholds,
        },
        "next_period": period and {"start": period.start, "end": period.end},
        "data": {"name": data.name, "rows": data.rows, "fingerprint": data.sha256},
        "attempts": certificate.attempts.model_dump(mode="json"),
        "notes": {title.lower(): text for title, text in run.notes.items()},
        "issued": run.bundle.manifest.created.isoformat(),
        "versions": certificate.versions,
    }


def _envelope(payload: bytes, key: Ed25519PrivateKey) -> dict[str, Any]:
    kind = PAYLOAD_TYPE.encode()
    # DSSE's pre-authentication encoding, by which the signature covers the payload's type too.
    signature = key.sign(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload))
    return {
        "payloadType": PAYLOAD_TYPE,
        "payload": b64encode(payload).decode(),
        "signatures": [{"keyid": _key_id(key.public_key()), "sig": b64encode(signature).decode()}],
    }


def _key_id(key: Ed25519PublicKey) -> str:
    """Return the id that in-toto's securesystemslib gives the key. It skips any other signature."""
    public = {"public": key.public_bytes_raw().hex()}
    described = {"keytype": "ed25519", "keyval": public, "scheme": "ed25519"}
    return hashlib.sha256(json.dumps(described, separators=(",", ":")).encode()).hexdigest()
