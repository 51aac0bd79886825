"""Get from a path to its bytes, through any compression, and from bytes to text."""

import bz2
import gzip
import json
import lzma
import re
import zlib
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile

import charset_normalizer
import psutil
import pyarrow as pa

from ....configs.errors import InputError, listed
from ....configs.limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKING
from ..cells import quoting
from .request import Request

# Told by their first bytes. fsspec goes by the file's name, and of a zip archive with several
# members it silently reads the first.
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

# What spreadsheets save in. Offered every code page, the detector picks rare ones on short files.
_CODE_PAGES = [
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "euc_jp"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "mac_roman", "cp850"),
]
_NOT_WESTERN = re.compile(r"\ufffd|[^\x00-\x7f]{3}|[A-Za-z][¡-¬®-³¶-¿ŸŽš][a-z]")
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]|\x00{64}|(?:\x00[^\x00]){8}")
_SAMPLE = 1 << 16


def read_bytes(path: Path) -> tuple[bytes, list[str]]:
    """Return a file's content, and the names of the compressions that were undone to get it.

    Raises InputError if the file is absent, damaged or too large.
    """
    try:
        limit = max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING * path.stat().st_size)
        _check_bytes(path.stat().st_size, limit)
        data = path.read_bytes()
    except OSError as error:
        raise InputError(f"{error.strerror}. {path_advice()}") from None
    try:
        return _unpack(data, limit, [])
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, BadZipFile) as error:
        raise InputError(f"It is cut short, damaged or locked ({error}). Copy it again.") from None


def path_advice() -> str:
    """Return the advice for a path at which there is no table."""
    return f"Name a file, a folder or a glob. Paths start from {Path.cwd()}."


def _unpack(data: bytes, limit: int, layers: list[str]) -> tuple[bytes, list[str]]:
    if data.startswith(b"PK\x03\x04"):
        archive = ZipFile(BytesIO(data))
        if _WORKBOOK_PARTS.intersection(archive.namelist()):
            _check_bytes(sum(part.file_size for part in archive.infolist()), limit)
            return data, layers
    for magic, (name, open_stream) in _COMPRESSIONS.items():
        if re.match(magic, data) and len(layers) < _MOST_LAYERS:
            # Measured first and none of it kept, so that a refusal costs no memory.
            stream = open_stream(BytesIO(data))
            size = 0
            while block := stream.read(_BLOCK):
                size += len(block)
                _check_bytes(size, limit)
            return _unpack(open_stream(BytesIO(data)).read(), limit, [*layers, name])
    return data, layers


def _open_only_table(archive: ZipFile) -> IO[bytes]:
    members = [name for name in archive.namelist() if not _NO_TABLE.search(name)]
    if len(members) != 1:
        raise InputError(f"The zip holds {listed(members) or 'no table'}. Unpack and name one.")
    return archive.open(members[0])


def _check_bytes(size: int, limit: int) -> None:
    if size > limit:
        raise InputError(f"It grows past {limit / 1e6:,.0f} MB. If it is a table, unpack it first.")
    if 4 * size > psutil.virtual_memory().total:  # It is held as bytes, text and cells at once.
        raise InputError(f"{size / 1e9:.1f} GB is too much for memory. Use a sample of its rows.")


def decode(data: bytes, request: Request) -> str:
    """Return the bytes as text with plain line ends, and record the encoding in `request`.

    A guess at a code page adds a notice. Raises InputError if the bytes are not text in the
    encoding.
    """
    encoding = request.options.encoding or _guess_encoding(data, request.notices)
    request.settled["encoding"] = encoding
    try:
        text = data.decode(encoding).removeprefix("\ufeff").rstrip("\x1a")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(f"It is not valid {encoding} ({error}). Pass its --encoding.") from None
    return re.sub(r"\r+\n|\r", "\n", text) if "\r" in text else text


def _guess_encoding(data: bytes, notices: list[str]) -> str:
    # JSON's rule tells UTF-8, 16 and 32 apart in any text, with or without a byte order mark.
    encoding = json.detect_encoding(data).upper()
    start = data[:_SAMPLE].decode(encoding, "replace")
    is_garbled = "UTF-8" not in encoding and "\ufffd" in start[:-1]
    if is_garbled or len(_BINARY.findall(start)) > len(start) / 100:
        raise InputError("It is binary. Save it as CSV, or if it is text, pass its --encoding.")
    if encoding != "UTF-8" or data.isascii() or data.decode(errors="ignore").encode() == data:
        return encoding.removesuffix("-SIG")
    return _guess_code_page(data, notices)


def _guess_code_page(data: bytes, notices: list[str]) -> str:
    """Return cp1252 if the text makes sense in it, and otherwise ask charset-normalizer.

    Asked about a whole table, it takes cp1252 for other code pages, and garbles words such as
    Zürich, Genève and 25°C.
    """
    # Only cells with other bytes than ASCII are evidence, and the digits would drown them.
    lines = b"".join(line + b"\n" for line in data.splitlines() if not line.isascii())
    cells = dict.fromkeys(re.split(rb"[,;\t\n]", lines[: 16 * _SAMPLE])[:-1])
    evidence = b" ".join(cell for cell in cells if not cell.isascii())
    page = "cp1252"
    if _NOT_WESTERN.search(evidence.decode(page, "replace")):
        best = charset_normalizer.from_bytes(evidence, cp_isolation=_CODE_PAGES).best()
        page = best.encoding if best else "latin-1"
    sample = evidence.decode(page, "replace")[:30]
    notice = f"The file was read as {page}. If {sample!r} looks wrong, pass --encoding."
    notices.append(quoting(notice, [sample]))
    return page
