"""Reading delimited text."""

import csv
import io
import re
from collections.abc import Collection
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from noisecog.core.errors import InputError
from noisecog.data.source import HEADER_WITHIN, Source, check_size, count_wanted, plain
from noisecog.data.text import read_utf8

_SEPARATORS = ",;\t| "
_LONGEST_LINE = 100_000
_FRACTION = re.compile(r"-?\d+\.\d*[1-9]\d*([eE][+-]?\d+)?")


def read_csv(path: Path, wanted: Collection[str]) -> list[Source]:
    """Cells as text. The header is the early line that names most of the `wanted` columns."""
    content = read_utf8(path)
    above, separator, header, first_rows = _find_header(content, wanted)
    check_size(path, columns=len(header))
    has_quotes = b'"' in content
    spaces = {" ", "\t", "\xa0"} - {separator}
    has_spaces = any(space.encode()[-1:] in content for space in spaces)
    content += b"" if content.endswith(b"\n") else b"\n"  # So that a header can stand alone.
    # A column of fractions that is only carried along can hold no ID, and is best parsed at once.
    are_fractions = [
        plain(name) not in map(plain, wanted)
        and all(_FRACTION.fullmatch("".join(x[index : index + 1])) for x in first_rows)
        for index, name in enumerate(header)
    ]
    columns, skipped = _parse(path, content, above, separator, are_fractions)
    del content

    texts = [column for column in columns if has_quotes and column.type != pa.float64()]
    breaks = [pc.count_substring(column, "\n").to_numpy() for column in texts]
    inner = np.cumsum(np.sum(breaks, axis=0, dtype=int))

    def at(row: int) -> str:
        line = row + above + 2
        line += (skipped - np.arange(len(skipped)) <= line).sum()
        return f"{path}, line {line + (inner[row - 1] if inner.any() and row else 0)}"

    for column, counts in zip(texts, breaks, strict=True):
        for row in np.flatnonzero(counts)[:1000]:
            if column[row].as_py().split("\n")[1].count(separator) == len(header) - 1 > 0:
                raise InputError(
                    f'{at(int(row))}: a quotation mark (") opens here and swallows the next rows.'
                )

    frame = text_frame(columns, header, has_spaces)
    source = Source(str(path), frame, at, is_text=True, commas_are_decimal=separator == ";")
    return [without_filler(source)]


def text_frame(columns: list[Any], header: list[str], has_spaces: bool = True) -> pd.DataFrame:
    """Arrow columns, without stray spaces. It empties the list, which saves memory."""

    def convert(column: Any) -> Any:
        if column.type == pa.float64():
            return column.to_numpy()
        return pd.array(pc.utf8_trim_whitespace(column) if has_spaces else column, "str")

    trimmed = {index: convert(columns.pop(0)) for index in range(len(header))}
    return pd.DataFrame(trimmed, copy=False).set_axis(header, axis=1)


def without_filler(source: Source) -> Source:
    """Without empty rows, or the header again, as where files were pasted together."""
    empty, heading = np.ones((2, len(source.frame)), bool)
    for header, column in source.frame.items():
        if empty.any() or heading.any():
            empty &= (column.isna() if column.dtype.kind == "f" else column == "").to_numpy()
            heading &= (column == str(header).strip()).to_numpy()
    return source.keep(~empty & ~heading)


def _parse(
    path: Path, content: bytes, above: int, separator: str, are_fractions: list[bool]
) -> tuple[list[Any], np.ndarray]:
    """The columns, and the numbers of the blank lines that were too short to be rows."""
    names = [str(index) for index in range(len(are_fractions))]
    uneven: list[Any] = []

    def note_uneven(row: Any) -> str:
        uneven.append(row)
        return "error" if row.text.strip(separator + ' \t"') else "skip"

    def parse(carefully: bool) -> Any:
        kinds = [pa.float64() if x and not carefully else pa.large_string() for x in are_fractions]
        return pyarrow.csv.read_csv(
            pa.BufferReader(content),
            pyarrow.csv.ReadOptions(
                use_threads=not carefully, skip_rows=above + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=b'"' in content,
                ignore_empty_lines=False,
                invalid_row_handler=note_uneven if carefully else None,
            ),
            pyarrow.csv.ConvertOptions(
                check_utf8=False,
                column_types=dict(zip(names, kinds, strict=True)),
                null_values=["", "NA"],
            ),
        )

    try:
        try:
            table = parse(carefully=False)
        except pa.ArrowInvalid:  # Only one thread can number the lines, and only text can be named.
            table = parse(carefully=True)
    except pa.ArrowInvalid as error:
        if not uneven:
            raise InputError(f"{path}: cannot be read as CSV ({error}).") from None
        row = uneven[-1]
        raise InputError(
            f"{path}, line {row.number}: {row.actual_columns} fields, but the header has "
            f"{len(names)}: {row.text[:80]!r}."
        ) from None
    check_size(path, rows=len(table))
    return table.columns, np.array([row.number for row in uneven], int)


def _find_header(
    content: bytes, wanted: Collection[str]
) -> tuple[int, str, list[str], list[list[str]]]:
    """The number of lines above the header, the separator, the header, and the first rows."""
    start = content[: 3 * _LONGEST_LINE].decode(errors="ignore")
    lines = islice(io.StringIO(start, newline=None), HEADER_WITHIN)
    names = {*map(plain, wanted)}
    candidates = [
        (above, separator, next(csv.reader([line[:_LONGEST_LINE]], delimiter=separator)))
        for above, line in enumerate(lines)
        for separator in _SEPARATORS
    ]

    def merit(candidate: tuple[int, str, list[str]]) -> tuple[int, ...]:
        # A title is made of words and spaces too, and may mention a participant or a trial.
        is_spaced, fields = candidate[1] == " ", candidate[2]
        return count_wanted(fields, names) - 2 * is_spaced, len(fields)

    above, separator, header = max(candidates, key=merit)
    rows = [
        fields for line, own, fields in candidates if line > above and own == separator and fields
    ]
    if {*map(len, rows[:-1] or rows)} == {len(header) - 1} and not header[-1].strip():
        header = header[:-1]
    elif {*map(len, rows[:-1] or rows)} == {len(header) + 1}:
        if not any(row[-1].strip() for row in rows[:-1] or rows):
            header = [*header, ""]
        elif [row[0] for row in rows[:2]] == ["1", "2"] and start.startswith('"'):
            header = ["", *header]  # R's write.table leaves its row numbers unnamed.
    return above, separator, header, rows
