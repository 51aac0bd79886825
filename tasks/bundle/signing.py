"""Ed25519 signatures of a bundle's manifest."""

import os
from pathlib import Path
from typing import Literal

from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from ...configs.errors import InputError
from ...configs.record import Record

_PURPOSE = b"gibbscert manifest\n"  # so that no signature made for something else fits here


class Signature(Record, frozen=True):
    """signature.json."""

    algorithm: Literal["ed25519"] = "ed25519"
    public_key: str
    """A hint of which key to ask for. An audit never trusts it."""
    signature: str


def make_key(path: Path) -> Path:
    """Write a private key that only its owner can read, and return the public key's path."""
    public = path.with_name(f"{path.name}.pub")
    if existing := [str(file) for file in (path, public) if file.exists()]:
        raise InputError(f"{existing[0]} already exists. Choose another name.")
    key = Ed25519PrivateKey.generate()
    pem = serialization.Encoding.PEM
    path.parent.mkdir(parents=True, exist_ok=True)
    with os.fdopen(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        plain = serialization.NoEncryption()
        file.write(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))
    info = serialization.PublicFormat.SubjectPublicKeyInfo
    public.write_bytes(key.public_key().public_bytes(pem, info))
    return public


def private_key(path: Path) -> Ed25519PrivateKey:
    """Return the key in a PEM file with no password. Raises InputError if there is none."""
    try:
        key = serialization.load_pem_private_key(_read(path), password=None)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PrivateKey):
        raise InputError(
            f"{path} is no readable Ed25519 private key. `gibbscert keygen` makes one."
        )
    return key


def public_key(path: Path) -> Ed25519PublicKey:
    """Return the key in a PEM file. Raises InputError if there is none."""
    try:
        key = serialization.load_pem_public_key(_read(path))
    except (ValueError, UnsupportedAlgorithm):
        key = None
    if not isinstance(key, Ed25519PublicKey):
        raise InputError(
            f"{path} is no readable Ed25519 public key. Ask the author for the .pub file."
        )
    return key


def fingerprint(key: Ed25519PublicKey) -> str:
    """Return the start of the public key, by which people can tell keys apart."""
    return key.public_bytes_raw().hex()[:16]


def sign(manifest: bytes, key: Ed25519PrivateKey) -> Signature:
    """Return the signature of exactly these bytes."""
    hint = key.public_key().public_bytes_raw().hex()
    return Signature(public_key=hint, signature=key.sign(_PURPOSE + manifest).hex())


def is_signed_by(manifest: bytes, signature: bytes, key: Ed25519PublicKey) -> bool:
    """Return whether the key's holder signed the manifest. An unreadable signature is false."""
    try:
        written = Signature.model_validate_json(signature).signature
        key.verify(bytes.fromhex(written), _PURPOSE + manifest)
    except (InvalidSignature, ValueError):
        return False
    return True


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() else b""
