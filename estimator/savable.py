"""A certificate that remembers how it was made, so that it can be saved as a bundle."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from pydantic import PrivateAttr

from ..configs.errors import InputError
from ..tasks.certificate.document import Certificate
from ..tasks.pipeline.bundles import write_bundle
from ..tasks.pipeline.steps import Certified


class _Source:
    """The model and its rows. They are no part of a certificate's value, or of its pickle."""

    certified: Callable[[], Certified] | None = None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Source)

    def __reduce__(self) -> tuple[Any, ...]:
        return _Source, ()


class HoldoutCertificate(Certificate, frozen=True):
    """A certificate that remembers its model, so that both can be saved as a bundle."""

    _source: _Source = PrivateAttr(default_factory=_Source)

    @classmethod
    def of(cls, certificate: Certificate, source: Callable[[], Certified]) -> Self:
        """Return the certificate, with the function that gives all that its bundle holds."""
        savable = cls(**dict(certificate))
        savable._source.certified = source
        return savable

    def save(
        self, path: str | Path, *, sign: str | Path | None = None, allow_pickle: bool = False
    ) -> Path:
        """Write the model and this certificate as a bundle. The rows must have been a table."""
        if self._source.certified is None:
            raise InputError("A copy of a certificate has no model. Certify again.")
        certified = self._source.certified()
        if certified.certificate.validation_error != self.validation_error:
            raise InputError(
                "The model no longer answers as it did when it was certified. If it was fitted "
                "again, call certify_holdout again."
            )
        key = None if sign is None else Path(sign)
        return write_bundle(certified, Path(path), sign=key, allow_pickle=allow_pickle).path
