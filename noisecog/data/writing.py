"""Writing files so that none is ever half-written or silently replaced."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from noisecog.core.errors import InputError

Out = str | os.PathLike[str] | None
_FORMULA = r"\s*[=+\-@]|[\t\r]"


def as_path(given: str | os.PathLike[str]) -> Path:
    """With a leading ~ expanded where it names a home, and otherwise left alone."""
    return Path(os.path.expanduser(given))  # noqa: PTH111


def check_folder(folder: Path) -> None:
    """Refuse, before any work is done, a folder that cannot be created or written to."""
    nearest = next(
        path for path in (folder.absolute(), *folder.absolute().parents) if path.exists()
    )
    if not nearest.is_dir():
        raise InputError(f"{nearest}: a file, so it cannot hold results.")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest}: no permission to write here.")


def check_csv_path(path: Path, overwrite: bool) -> None:
    """Refuse a name that is taken, or that does not promise a CSV file."""
    if not path.name.lower().endswith((".csv", ".csv.gz")) or path.is_dir():
        raise InputError(f"{path}: give a file name that ends in .csv or .csv.gz.")
    if path.exists() and not overwrite:
        raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
    check_folder(path.parent)


@contextmanager
def staged(folder: Path, last: str | None = None, inside: Path | None = None) -> Iterator[Path]:
    """A scratch folder whose files move into `folder` only if the block succeeds.

    The file `last` vouches for the others: an old one goes before they move, and it comes after.
    The scratch folder lies in `folder` or, on the same disk, `inside` another.
    """
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".writing-", dir=inside or folder) as scratch:
        yield Path(scratch).absolute()  # Arrow takes a relative path with a colon for a URL.
        files = sorted(Path(scratch).iterdir(), key=lambda file: file.name == last)
        for file in files:
            with file.open("rb+") as written:
                os.fsync(written.fileno())
        if last:
            (folder / last).unlink(missing_ok=True)
        for file in files:
            file.replace(folder / file.name)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Numbers at full precision, and text that a spreadsheet will not run as a formula."""
    columns = [pa.array(_as_cells(column), from_pandas=True) for _, column in frame.items()]
    table = pa.table(columns, names=list(_as_cells(frame.columns.to_series())))
    plain_header = all(name.isidentifier() for name in table.column_names)
    options = pyarrow.csv.WriteOptions(quoting_header="none" if plain_header else "needed")
    with pa.output_stream(path) as stream:
        pyarrow.csv.write_csv(table, stream, options)


def write_json(content: Any, path: Path) -> None:
    """For people to read too."""
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def read_json(path: Path) -> Any:
    """What `write_json` wrote."""
    try:
        return json.loads(path.read_bytes())
    except ValueError as error:
        raise InputError(f"{path}: damaged ({error}). Remove it, or use another folder.") from None


def _as_cells(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column
    text = column.astype("str")
    return text.mask(text.str.match(_FORMULA), "'" + text)
