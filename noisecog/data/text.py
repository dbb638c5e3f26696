"""From a file, compressed or not, to its text."""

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
    """Decompressed according to the suffix."""
    with reading_as(path, "text"), _open(path) as stream:
        check_size(path, size=path.stat().st_size)
        size = max(path.stat().st_size, 2**24)
        pieces: list[bytes] = []
        while piece := stream.read(size):
            pieces.append(piece)
            check_size(path, size=sum(map(len, pieces)))
    text = charset_normalizer.from_bytes(
        b"".join(pieces), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not a text file. Save it as CSV, in UTF-8.")
    if not str(text) or str(text).isspace():
        raise InputError(f"{path}: the file is empty.")
    return str(text).lstrip("\ufeff")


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
