"""From bytes to text."""

import json
import re

import charset_normalizer

from ....configs.errors import InputError
from ..notices import quoting
from .request import Request

# What spreadsheets save in. Offered every code page, the detector picks rare ones on short files.
_CODE_PAGES = [
    *("cp1252", "cp1250", "cp1251", "cp932", "gb18030", "cp949", "big5", "euc_jp"),
    *("cp1253", "cp1254", "cp1255", "cp1256", "cp1257", "koi8_r", "mac_roman", "cp850"),
]
_NOT_WESTERN = re.compile(r"\ufffd|[^\x00-\x7f]{3}|[A-Za-z][¡-¬®-³¶-¿ŸŽš][a-z]")
_BINARY = re.compile(r"[\x01-\x08\x0e-\x19]|\x00{64}|(?:\x00[^\x00]){8}")
_SAMPLE = 1 << 16


def decode(data: bytes, request: Request) -> str:
    """The text, with plain line ends. A guess at a code page comes with a notice."""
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
    # Only cells with other bytes than ASCII are evidence, and the digits would drown them.
    lines = b"".join(line + b"\n" for line in data.splitlines() if not line.isascii())
    cells = dict.fromkeys(re.split(rb"[,;\t\n]", lines[: 16 * _SAMPLE])[:-1])
    evidence = b" ".join(cell for cell in cells if not cell.isascii())
    page = "cp1252"  # The detector takes its lone symbols, as in 25°C, for Korean or Japanese.
    if _NOT_WESTERN.search(evidence.decode(page, "replace")):
        best = charset_normalizer.from_bytes(evidence, cp_isolation=_CODE_PAGES).best()
        page = best.encoding if best else "latin-1"
    sample = evidence.decode(page, "replace")[:30]
    notice = f"The file was read as {page}. If {sample!r} looks wrong, pass --encoding."
    notices.append(quoting(notice, [sample]))
    return page
