"""seen.bin: a short hash of each row that a model has seen, by which later jobs refuse those rows.

From format 3 on the hashes are keyed with a secret of the workspace, so that someone who has only
the bundle cannot confirm that a row was in the table. The file is then a check value, which tells
whether a secret is the right one, the table's sorted hashes, and those of any `--trained-on` rows.
"""

import hmac
import secrets
from dataclasses import dataclass

import numpy as np
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from ...configs.errors import InputError
from ..checks.row_hashes import Hashes, SeenRows, has_repeats, seen_again
from ..data.features import Features
from ..data.fingerprint import Digests, row_digests
from ..workspace import Workspace
from .folder import SEEN, Bundle

_FIRST_KEYED_FORMAT = 3
_BLOCK_BYTES = 16


@dataclass(frozen=True)
class SeenHashes:
    table: Hashes
    trained_on: Hashes
    key: bytes | None
    """Format 2 has none."""

    def of(self, features: Features) -> Hashes:
        """Return the hash that each of these rows would have here."""
        return _hashes(row_digests(features), self.key)

    def count_among(self, features: Features) -> int:
        """Return how many of these rows were seen, or 0 if chance explains them."""
        own = self.of(features)
        return min(len(own), seen_again(self.table, own) + seen_again(self.trained_on, own))


def seen_file(rows: SeenRows, table_sha256: str) -> bytes:
    """Return the content of a new bundle's file."""
    try:
        secret = Workspace().own_secret()
    except InputError:  # an estimator is saved even where no workspace can be written
        secret = secrets.token_bytes(32)
    key = _table_key(secret, table_sha256)
    return _check_value(key) + b"".join(np.sort(_hashes(part, key)).tobytes() for part in rows)


def read_seen(bundle: Bundle) -> SeenHashes | None:
    """Return the bundle's hashes, or None if it has none or this workspace lacks their secret."""
    if SEEN not in bundle.manifest.files:
        return None
    check_value, table, trained_on = _parts(bundle)
    if check_value is None:
        return SeenHashes(table, trained_on, None)
    for workspace in Workspace().with_neighbours(bundle.path):
        for secret in workspace.known_secrets():
            key = _table_key(secret, bundle.certificate.data.sha256)
            if _check_value(key) == check_value:
                return SeenHashes(table, trained_on, key)
    return None


def has_alike_rows(bundle: Bundle) -> bool:
    """Return whether different cases are known to be alike in its source. This needs no secret."""
    if SEEN not in bundle.manifest.files:
        return False
    _, table, trained_on = _parts(bundle)
    return has_repeats(table) or has_repeats(trained_on)


def _parts(bundle: Bundle) -> tuple[bytes | None, Hashes, Hashes]:
    bundle.require_intact(SEEN)
    content, rows = (bundle.path / SEEN).read_bytes(), bundle.certificate.data.rows
    if bundle.manifest.format < _FIRST_KEYED_FORMAT:
        return None, _stored(content), _stored(b"")
    hashes = _stored(content[_BLOCK_BYTES:])
    return content[:_BLOCK_BYTES], hashes[:rows], hashes[rows:]


def _stored(content: bytes) -> Hashes:
    return np.frombuffer(content, "<u4", count=len(content) // 4)


def _table_key(secret: bytes, table_sha256: str) -> bytes:
    """Each table has its own key, so that two bundles do not show which rows they share."""
    return hmac.digest(secret, table_sha256.encode(), "sha256")


def _check_value(key: bytes) -> bytes:
    return _encrypted(bytes(_BLOCK_BYTES), key)


def _hashes(digests: Digests, key: bytes | None) -> Hashes:
    """Return the first 32 bits of each digest, after its first half is encrypted with any key."""
    blocks = digests.view(np.uint8).reshape(-1, 32)[:, :_BLOCK_BYTES].tobytes()
    return _stored(blocks if key is None else _encrypted(blocks, key))[:: _BLOCK_BYTES // 4]


def _encrypted(blocks: bytes, key: bytes) -> bytes:
    """AES on each block alone is a keyed random function, and takes a million rows in one call."""
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(blocks)
