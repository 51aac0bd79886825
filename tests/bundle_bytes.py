"""Search all that a bundle stores."""

import io
import zipfile


def every_byte(bundle):
    """Of every file, and of every file inside those that are archives."""
    contents = [file.read_bytes() for file in bundle.rglob("*") if file.is_file()]
    archives = [zipfile.ZipFile(io.BytesIO(one)) for one in contents if one.startswith(b"PK")]
    inside = [archive.read(name) for archive in archives for name in archive.namelist()]
    return b"".join([*contents, *inside])


def holds(content, text):
    """NumPy saves text with four bytes to a character."""
    return any(text.encode(encoding) in content for encoding in ("utf-8", "utf-32-le"))
