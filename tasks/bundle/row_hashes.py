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
from numpy.typing import NDArray
from scipy.special import bdtrc

from ...bounds import clopper_pearson
from ...configs.errors import InputError
from ..data.features import Features
from ..data.fingerprint import Digests, row_digests
from ..data.profile import as_trained, profile_of
from ..data.table import Table, Unlabeled
from ..workspace import Workspace
from .folder import SEEN, Bundle

_BLOCK_BYTES = 16
Hashes = NDArray[np.uint32]
_HASHES = 2**32
_FALSE_ALARM = 1e-4


@dataclass(frozen=True)
class SeenHashes:
    """A bundle's hashes, with the key by which other rows can be compared with them."""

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


class SeenRows:
    """The rows that made or validated a run's model, until its bundle is written.

    It holds each row's SHA-256, on which anyone could test a guess. So those never leave this
    process: a pickle of it has only the keyed hashes that a bundle would.
    """

    def __init__(self, table: Table, trained_on: Unlabeled | None) -> None:
        self._table_sha256 = table.sha256
        self._digests = [row_digests(table.features)]
        if trained_on is not None:
            features = as_trained(trained_on.features, profile_of(table.features))
            self._digests.append(row_digests(features))
        self._keyed: bytes | None = None

    def keyed(self) -> bytes:
        """Return the content of seen.bin, under this workspace's secret."""
        if self._keyed is not None:
            return self._keyed
        try:
            secret = Workspace().own_secret()
        except InputError:  # an estimator is saved even where no workspace can be written
            secret = secrets.token_bytes(32)
        key = _table_key(secret, self._table_sha256)
        hashes = (np.sort(_hashes(part, key)).tobytes() for part in self._digests)
        return _check_value(key) + b"".join(hashes)

    def __getstate__(self) -> dict[str, bytes]:
        return {"_keyed": self.keyed()}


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
    content = (bundle.path / SEEN).read_bytes()
    rows = bundle.certificate.data.rows
    if not bundle.format.keys_row_hashes:
        return None, _stored(content), _stored(b"")
    hashes = _stored(content[_BLOCK_BYTES:])
    return content[:_BLOCK_BYTES], hashes[:rows], hashes[rows:]


def _stored(content: bytes) -> Hashes:
    return np.frombuffer(content, "<u4", count=len(content) // 4)


def _table_key(secret: bytes, table_sha256: str) -> bytes:
    """Return the table's own key, so that two bundles do not show which rows they share."""
    return hmac.digest(secret, table_sha256.encode(), "sha256")


def _check_value(key: bytes) -> bytes:
    return _encrypted(bytes(_BLOCK_BYTES), key)


def _hashes(digests: Digests, key: bytes | None) -> Hashes:
    """Return the first 32 bits of each digest, after its first half is encrypted with any key."""
    blocks = digests.view(np.uint8).reshape(-1, 32)[:, :_BLOCK_BYTES].tobytes()
    return _stored(blocks if key is None else _encrypted(blocks, key))[:: _BLOCK_BYTES // 4]


def _encrypted(blocks: bytes, key: bytes) -> bytes:
    """Encrypt each block on its own.

    AES on each block alone is a keyed random function, and takes a million rows in one call.
    """
    return Cipher(algorithms.AES(key), modes.ECB()).encryptor().update(blocks)


def has_repeats(seen: Hashes) -> bool:
    """Return whether more rows are alike than collisions of their sorted hashes explain."""
    return int((np.diff(seen) == 0).sum()) > 3 * len(seen) ** 2 / _HASHES


def seen_again(seen: Hashes, own: Hashes) -> int:
    """Return how many of the `own` rows were `seen`, or 0 if chance explains them."""
    if not len(seen):
        return 0
    own = np.sort(own)
    again = int(np.isin(own, seen).sum())
    is_chance = bdtrc(again - 1, len(own), _chance_of_a_match(seen)) > _FALSE_ALARM
    if np.array_equal(own, seen) or has_grown_from(seen, own):  # this tells even if most repeat
        return len(seen)
    return 0 if is_chance else again


def has_grown_from(earlier: NDArray, later: NDArray) -> bool:
    """Return whether `later` has every copy of each value of `earlier`, as new rows hardly would.

    Were both new, any division of all the values between them would be as likely. The counts of
    the values are then negatively associated, so the product of their chances is an upper bound.
    """
    _, places, totals = np.unique(
        np.concatenate([earlier, later]), return_inverse=True, return_counts=True
    )
    if (2 * np.bincount(places[: len(earlier)], minlength=len(totals)) > totals).any():
        return False
    from scipy.stats import hypergeom

    totals, times = np.unique(totals, return_counts=True)
    chances = hypergeom.cdf(totals // 2, len(places), totals, len(earlier))
    return bool(times @ np.log(chances) < np.log(_FALSE_ALARM))


def _chance_of_a_match(seen: Hashes) -> float:
    """Return at least the chance that a new row has a seen row's hash.

    A new row is like a seen one about as often as one of those is like another.
    """
    if not has_repeats(seen):
        return len(seen) / _HASHES
    copies = np.unique(seen, return_counts=True)[1]
    alike, pairs = ((count + 1) // 2 for count in (int(copies[copies > 1].sum()), len(seen)))
    return clopper_pearson(alike, pairs, _FALSE_ALARM)
