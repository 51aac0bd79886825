"""From a path to its bytes, through any compression."""

import bz2
import gzip
import lzma
import re
import zlib
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import psutil
import pyarrow as pa

from ....configs.errors import InputError, listed
from ....configs.limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKING

_COMPRESSIONS = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
    rb"\x28\xb5\x2f\xfd": ("zstd", lambda packed: pa.CompressedInputStream(packed, "zstd")),
    rb"PK\x03\x04": ("zip", lambda packed: _open_only_table(ZipFile(packed))),
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_NO_TABLE = re.compile(r"(^|/)(\.|readme|license)[^/]*$|/$", re.IGNORECASE)
_MOST_LAYERS = 3
_BLOCK = 1 << 24


def read_bytes(path: Path) -> tuple[bytes, list[str]]:
    """A file's content, and the names of the compressions that were undone to get it."""
    try:
        most = max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING * path.stat().st_size)
        _check_bytes(path.stat().st_size, most)
        data = path.read_bytes()
    except OSError as error:
        cure = f"Name a file, a folder or a glob. Paths start from {Path.cwd()}."
        raise InputError(f"{error.strerror}. {cure}") from None
    try:
        return _unpack(data, most, [])
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, BadZipFile) as error:
        raise InputError(f"It is cut short, damaged or locked ({error}). Copy it again.") from None


def _unpack(data: bytes, most: int, layers: list[str]) -> tuple[bytes, list[str]]:
    if data.startswith(b"PK\x03\x04"):
        archive = ZipFile(BytesIO(data))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            _check_bytes(sum(part.file_size for part in archive.infolist()), most)
            return data, layers
    for magic, (name, open_stream) in _COMPRESSIONS.items():
        if re.match(magic, data) and len(layers) < _MOST_LAYERS:
            # Measured first and none of it kept, so that a refusal costs no memory.
            stream, size = open_stream(BytesIO(data)), 0
            while block := stream.read(_BLOCK):
                _check_bytes(size := size + len(block), most)
            return _unpack(open_stream(BytesIO(data)).read(), most, [*layers, name])
    return data, layers


def _open_only_table(archive: ZipFile) -> IO[bytes]:
    members = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if len(members) != 1:
        raise InputError(f"The zip holds {listed(members) or 'no table'}. Unpack and name one.")
    return archive.open(members[0])


def _check_bytes(size: int, most: int) -> None:
    if size > most:
        raise InputError(f"It grows past {most / 1e6:,.0f} MB. If it is a table, unpack it first.")
    if 4 * size > psutil.virtual_memory().total:  # It is held as bytes, text and cells at once.
        raise InputError(f"{size / 1e9:.1f} GB is too much for memory. Use a sample of its rows.")
