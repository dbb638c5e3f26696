"""Reading delimited text."""

import csv
import io
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import charset_normalizer
import numpy as np
import pyarrow as pa
import pyarrow.csv

from noisecog.core.errors import InputError
from noisecog.data.source import MOST_BYTES, Source, plain

_SEPARATORS = ",;\t|"
_HEADER_WITHIN = 50  # Lines.
_LONGEST_LINE = 100_000


def read_text(path: Path) -> str:
    """A file's text, decompressed according to its suffix."""
    with pa.input_stream(path) as stream:
        content = io.BytesIO()
        while (piece := stream.read(2**24)) and content.tell() <= MOST_BYTES:
            content.write(piece)
    if content.tell() > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES:,} bytes.")
    text = charset_normalizer.from_bytes(
        content.getvalue(), cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path}: not a text file. Save it as CSV, in UTF-8.")
    return str(text).lstrip("\ufeff")


def read_csv(path: Path, wanted: Collection[str]) -> Source:
    """Every cell as text. The header is the early line that names most of the `wanted` columns."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: the file is empty.")
    above, separator, header = _find_header(text, wanted)
    names = [str(index) for index in range(len(header))]
    uneven: list[Any] = []

    def note_uneven(row: Any) -> str:
        uneven.append(row)
        return "error" if row.text.strip(separator + ' \t"') else "skip"

    try:
        table = pyarrow.csv.read_csv(
            # The line break lets a header stand alone.
            pa.BufferReader((text + "\n").encode()),
            pyarrow.csv.ReadOptions(use_threads=False, skip_rows=above + 1, column_names=names),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=note_uneven,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not uneven:
            raise InputError(f"{path}: cannot be read as CSV ({error}).") from None
        row = uneven[-1]
        raise InputError(
            f"{path}, line {row.number}: {row.actual_columns} fields, but the header has "
            f"{len(header)}: {row.text[:80]!r}."
        ) from None

    frame = table.to_pandas().apply(lambda column: column.str.strip())
    lines = np.arange(len(frame) + len(uneven)) + above + 2
    frame.index = np.setdiff1d(lines, [row.number for row in uneven], assume_unique=True)
    frame = frame[(frame != "").any(axis=1)].set_axis(header, axis=1)
    return Source(
        str(path),
        frame.reset_index(drop=True),
        place=lambda row, lines=frame.index: f"line {lines[row]}",  # type: ignore[misc]
        is_text=True,
        commas_are_decimal=separator == ";",
    )


def _find_header(text: str, wanted: Collection[str]) -> tuple[int, str, list[str]]:
    """The number of lines above the header, the separator, and the header's fields."""
    lines = islice(
        io.StringIO(text[: _HEADER_WITHIN * _LONGEST_LINE], newline=None), _HEADER_WITHIN
    )
    candidates = [
        (above, separator, next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator)))
        for above, line in enumerate(lines)
        for separator in _SEPARATORS
    ]
    names = set(map(plain, wanted))
    return max(candidates, key=lambda c: (len(names & set(map(plain, c[2]))), len(c[2])))
