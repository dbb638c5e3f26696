"""Reading Excel and OpenDocument workbooks."""

import zipfile
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pyarrow as pa

from noisecog.core.errors import InputError
from noisecog.data.csv_file import text_frame, without_filler
from noisecog.data.source import HEADER_WITHIN, Source, check_size, count_wanted, reading_as


def read_workbook(path: Path, wanted: Collection[str]) -> list[Source]:
    """Every sheet, with every cell as text."""
    from python_calamine import CalamineWorkbook

    sheets = {}
    with reading_as(path, "a workbook"):
        if zipfile.is_zipfile(path):
            with zipfile.ZipFile(path) as archive:
                check_size(path, size=sum(member.file_size for member in archive.infolist()))
        with CalamineWorkbook.from_path(path) as book:
            for name in book.sheet_names:
                sheet = book.get_sheet_by_name(name, load_merged_cells=False)
                check_size(path, size=8 * sheet.height * sheet.width, columns=sheet.width)
                if sheet.start:
                    sheets[name] = sheet.start[0], sheet.to_python()
    if not sheets:
        raise InputError(f"{path}: the workbook is empty.")
    return [_read_sheet(path, name, *sheet, wanted) for name, sheet in sheets.items()]


def _read_sheet(
    path: Path, sheet: str, first: int, rows: list[list[Any]], wanted: Collection[str]
) -> Source:
    merits = [
        (count_wanted(row, wanted), sum(x != "" for x in row)) for row in rows[:HEADER_WITHIN]
    ]
    above, name = merits.index(max(merits)), f"{path}, sheet {sheet}"
    columns = [
        pa.array(map(_as_typed, x), pa.large_string()) for x in zip(*rows[above:], strict=True)
    ]
    frame = text_frame([x[1:] for x in columns], [x[0].as_py() for x in columns])
    return without_filler(
        Source(name, frame, lambda row: f"{name}, row {first + above + row + 2}", True, part=sheet)
    )


def _as_typed(cell: Any) -> str:
    """A workbook keeps every number as a float."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
