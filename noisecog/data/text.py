"""From a file, compressed or not, to its text."""

import codecs
import lzma
import zipfile
from pathlib import Path
from typing import Any

import charset_normalizer
import pyarrow as pa

from noisecog.core.errors import InputError
from noisecog.data.source import check_size, reading_as

COMPRESSED = (".gz", ".bz2", ".xz", ".zip", ".zst")


def read_text(path: Path) -> str:
    """A file's text."""
    return read_utf8(path).decode()


def read_utf8(path: Path) -> bytes:
    """A file's text as UTF-8, decompressed according to its suffix."""
    with reading_as(path, "text"), _open(path) as stream:
        check_size(path, size=path.stat().st_size)
        size = max(path.stat().st_size, 2**16)
        pieces: list[bytes] = []
        while piece := stream.read(size):
            pieces.append(piece)
            check_size(path, size=size * (len(pieces) - 1) + len(piece))
    readings = charset_normalizer.from_bytes(
        b"".join(pieces), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    )
    # Hardly any Windows text is also valid Unicode.
    text = min(readings, key=lambda x: x.encoding == "cp1252", default=None)
    content = (
        b"\0" if text is None else text.raw if text.encoding == "utf_8" else str(text).encode()
    )
    if b"\0" in content:
        raise InputError(f"{path}: not a text file. Save it as CSV, in UTF-8.")
    if not (content := content.removeprefix(codecs.BOM_UTF8)) or content.isspace():
        raise InputError(f"{path}: the file is empty.")
    return bytes(content)


def _open(path: Path) -> Any:
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [x for x in archive.namelist() if not x.startswith("__MACOSX") and x[-1] != "/"]
            if len(names) != 1:
                raise InputError(
                    f"{path}: holds {len(names)} files. Unpack it, and give the folder."
                )
            return archive.open(names[0])
    return lzma.open(path) if path.suffix.lower() == ".xz" else pa.input_stream(path)
