"""From a path to bytes, through any compression, and from bytes to text."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import Any

import charset_normalizer
import psutil
import pyarrow as pa

from ...configs.errors import InputError
from ...configs.limits import ALWAYS_UNPACKED_BYTES, MAX_UNPACKING
from ..table.cells import listed

_DECOMPRESSORS: dict[str, tuple[bytes, Callable[[io.BytesIO], Any]]] = {
    "gzip": (rb"\x1f\x8b", gzip.open),
    "bzip2": (rb"BZh\d1AY", bz2.open),
    "xz": (rb"\xfd7zXZ", lzma.open),
    "zstd": (rb"\x28\xb5\x2f\xfd", lambda packed: pa.CompressedInputStream(packed, "zstd")),
}
_DAMAGE = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_MOST_LAYERS = 3
_BLOCK = 1 << 24

# UTF-32 comes first, since its mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "UTF-32",
    codecs.BOM_UTF32_BE: "UTF-32",
    codecs.BOM_UTF16_LE: "UTF-16",
    codecs.BOM_UTF16_BE: "UTF-16",
}
# What spreadsheets save in. Offered every code page, a detector picks rare ones on short files.
_LEGACY_ENCODINGS = [
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "euc_jp"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "mac_roman", "cp850"),
]
_SAMPLE = 1 << 16


def read_bytes(path: Path) -> tuple[bytes, list[str]]:
    """A file's content, and the names of the compressions that were undone to get it."""
    if path.is_dir():
        raise InputError("This is a folder. Name one file in it.")
    try:
        _check_memory(path.stat().st_size)
        data = path.read_bytes()
    except FileNotFoundError:
        raise InputError(f"No such file. Relative paths start from {Path.cwd()}.") from None
    except OSError as error:
        raise InputError(f"The file cannot be opened: {error.strerror}.") from None
    layers: list[str] = []
    most = max(ALWAYS_UNPACKED_BYTES, MAX_UNPACKING * len(data))
    try:
        while len(layers) < _MOST_LAYERS and (packed := _open_packed(data, most)):
            layers.append(packed[0])
            _measure(packed[1](), most)
            with packed[1]() as stream:
                data = stream.read()
    except _DAMAGE as error:
        raise InputError(
            f"The compressed file is cut short, damaged or locked ({error}). "
            "Copy it again, or unpack it first."
        ) from None
    return data, layers


def _open_packed(data: bytes, most: int) -> tuple[str, Callable[[], Any]] | None:
    for name, (magic, open_stream) in _DECOMPRESSORS.items():
        if re.match(magic, data):
            return name, lambda opener=open_stream: opener(io.BytesIO(data))
    if not data.startswith(b"PK\x03\x04"):
        return None
    archive = zipfile.ZipFile(io.BytesIO(data))
    if _WORKBOOK_PARTS.intersection(archive.namelist()):
        _check_unpacked(sum(part.file_size for part in archive.infolist()), most)
        return None
    members = [name for name in archive.namelist() if _may_be_table(name)]
    if len(members) != 1:
        raise InputError(
            f"The archive holds {listed(members) or 'no table'}. Unpack it and name one file."
        )
    return "zip", lambda: archive.open(members[0])


def _may_be_table(member: str) -> bool:
    name = PurePosixPath(member).name.lower()
    return not member.endswith("/") and not name.startswith((".", "readme", "license"))


def _measure(stream: Any, most: int) -> None:
    """Without keeping any of it, so that a refusal costs no memory."""
    size = 0
    with stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            _check_unpacked(size, most)


def _check_unpacked(size: int, most: int) -> None:
    if size > most:
        raise InputError(
            f"The file unpacks to over {most / 1e6:,.0f} MB, more than {MAX_UNPACKING} times its "
            "size, which is the limit. If it is a real table, unpack it first."
        )
    _check_memory(size)


def _check_memory(size: int) -> None:
    # A file is held as bytes, as text and as cells at once.
    if 4 * size > psutil.virtual_memory().total:
        raise InputError(
            f"The file holds at least {size / 1e9:.1f} GB, too much to read in this computer's "
            "memory. Use a random sample of its rows."
        )


def decode(data: bytes, encoding: str | None) -> tuple[str, str, list[str]]:
    """The text with plain line ends, the name of its encoding, and a notice if that is a guess."""
    notices = []
    encoding = encoding or _unicode_encoding(data)
    if encoding is None:
        encoding = _legacy_encoding(data)
        word = re.search(r"\w*[^\x00-\x7f]+\w*", data.decode(encoding, "replace"))
        notices.append(
            f"The file is not UTF-8, and was read as {encoding}. "
            f"If {word[0][:30] if word else ''!r} looks wrong, pass --encoding."
        )
    try:
        text = data.decode(encoding).removeprefix("\ufeff")
    except LookupError:
        raise InputError(f"Unknown --encoding {encoding!r}. Try utf-8 or cp1252.") from None
    except UnicodeError as error:
        raise InputError(
            f"The file is not valid {encoding} ({error}). Pass the --encoding it was saved in."
        ) from None
    if "\r" in text:
        text = re.sub(r"\r+\n|\r", "\n", text)
    return text.rstrip("\x1a"), encoding, notices


def _unicode_encoding(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if data.startswith(mark):
            return encoding
    start = data[:_SAMPLE]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 100:
        return "UTF-16-BE" if even > odd else "UTF-16-LE"
    if len(re.findall(rb"[\x01-\x08\x0e-\x19]|\x00{64}", start)) > len(start) / 100:
        raise InputError("The file is binary, and no table that can be read. Save it as CSV.")
    try:
        data.decode()
    except UnicodeDecodeError:
        return None
    return "UTF-8"


def _legacy_encoding(data: bytes) -> str:
    # Only cells with other bytes than ASCII are evidence, and the digits would drown them.
    lines = b"\n".join(line for line in data.splitlines() if not line.isascii())[: 16 * _SAMPLE]
    cells = dict.fromkeys(re.split(rb"[,;\t\n]", lines)[:-1] or [lines])
    evidence = b" ".join(cell for cell in cells if not cell.isascii()) or lines
    if _looks_western(evidence):
        return "cp1252"
    best = charset_normalizer.from_bytes(evidence, cp_isolation=_LEGACY_ENCODINGS).best()
    return best.encoding if best else "latin-1"


def _looks_western(evidence: bytes) -> bool:
    """Accents come one or two at a time, and symbols do not turn up inside words."""
    text = evidence.decode("cp1252", "replace")
    return not re.search(r"\ufffd|[^\x00-\x7f]{3}|[A-Za-z][¡-¬®-³¶-¿ŸŽš][a-z]", text)
