"""Reading JSON and JSON Lines, as jsPsych and its servers save them."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import pyarrow as pa

from noisecog.core.errors import InputError
from noisecog.data.csv_file import text_frame, without_filler
from noisecog.data.source import Source, check_size, reading_as
from noisecog.data.text import read_text

_NOT_SPACE = re.compile(r"\S")


def read_json_rows(path: Path, wanted: Collection[str]) -> list[Source]:
    """Every cell as text. An object within a row gives columns such as `response.Q0`."""
    text = read_text(path)
    with reading_as(path, "JSON"):
        rows = [dict(_cells(row)) for value in _values(text) for row in _rows(value, path)]
        header = list(dict.fromkeys(name for row in rows for name in row))
        check_size(path, size=8 * len(rows) * len(header), rows=len(rows), columns=len(header))
        columns = [
            pa.array([row.get(name, "") for row in rows], pa.large_string()) for name in header
        ]
    frame = text_frame(columns, header)
    return [without_filler(Source(str(path), frame, lambda row: f"{path}, record {row + 1}", True))]


def _values(text: str) -> Iterator[Any]:
    """One value after another, on one line each or on many. Numbers stay as they were written."""
    decoder, end = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str), 0
    while start := _NOT_SPACE.search(text, end):
        value, end = decoder.raw_decode(text, start.start())
        yield value


def _rows(value: Any, path: Path) -> Iterator[dict[str, Any]]:
    """Lists of rows may be nested, or lie in an object whose other values hold for all of them."""
    if isinstance(value, list):
        for item in value:
            yield from _rows(item, path)
        return
    if not isinstance(value, dict):
        raise InputError(
            f"{path}: expected an object for each trial, but found {str(value)[:40]!r}."
        )
    tables = [x for x in value.values() if isinstance(x, dict)]
    if (
        len(tables) == len(value) > 1
        and all(x.keys() == tables[0].keys() for x in tables)
        and "0" in tables[0]
    ):
        value = {
            name: list(x.values()) for name, x in value.items()
        }  # As pandas writes by default.
    lists = {name: x for name, x in value.items() if isinstance(x, list) and x}
    inner = [name for name in ("trials", "data") if isinstance(lists.get(name, [0])[0], dict)]
    common = {name: x for name, x in value.items() if name not in lists}
    is_whole = "trial_type" not in value and not {*common} & {"outcome", "response"}
    if inner and is_whole:
        yield from (common | row for row in _rows(lists[inner[0]], path))
    elif len(lists) > 1 and is_whole and len({*map(len, lists.values())}) == 1:
        yield from (
            common | dict(zip(lists, row, strict=True)) for row in zip(*lists.values(), strict=True)
        )
    else:
        yield value


def _cells(row: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    for name, value in row.items():
        if isinstance(value, dict) and not prefix:
            yield from _cells(value, f"{name}.")
        elif value is not None:
            yield prefix + name, value if isinstance(value, str) else json.dumps(value)
