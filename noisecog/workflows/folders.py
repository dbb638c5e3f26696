"""Saving and loading results.

Each table is written twice: as CSV for people, and as Parquet for `load`, which then returns
exactly what was saved, whatever a spreadsheet has done to the CSV.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow.dataset
import pyarrow.parquet

from noisecog.core.errors import InputError
from noisecog.data.source import reading_as
from noisecog.data.writing import (
    Out,
    as_path,
    check_folder,
    read_json,
    staged,
    write_csv,
    write_json,
)
from noisecog.workflows.pieces import unfinished_folders
from noisecog.workflows.records import FORMAT_VERSION
from noisecog.workflows.results import KINDS, RUN, FitResult, Result

REPORT, FIGURE, DRAWS, ESTIMATOR = "report.html", "figure-", "draws.nc", "estimator.npz"
_SMALL = 100_000  # Rows. A larger table gets no CSV, and stays on disk until it is needed.
_MOVING = "moving.json"  # The files that an interrupted `save` may have left without a run.json.


def destination(out: Out, kind: type[Result], overwrite: bool) -> Path | None:
    """The folder that `out` names, if any, checked before work begins."""
    if out is None:
        return None
    check_destination(as_path(out), kind, overwrite)
    return as_path(out)


def check_destination(folder: Path, kind: type[Result], overwrite: bool) -> None:
    """Refuse to write over an earlier run unless asked to, and over other files ever."""
    check_folder(folder)
    if (folder / RUN).exists() and _read_run(folder) and not overwrite:
        raise InputError(
            f"{folder} holds an earlier run. Choose another --out, or pass --overwrite."
        )
    tables = [*kind.table_names(), *kind.large_names]
    names = {
        REPORT,
        DRAWS,
        ESTIMATOR,
        *(f"{name}.{suffix}" for name in tables for suffix in ("csv", "parquet")),
    }
    names |= {x.name for x in folder.glob(f"{FIGURE}*") if x.suffix in (".svg", ".png")}
    for name in sorted(names - _own_files(folder)):
        if (folder / name).exists():
            raise InputError(
                f"{folder / name} exists and is not part of a run. Choose another --out."
            )


def save(result: Result, folder: Path, pages: Mapping[str, bytes], overwrite: bool) -> None:
    """Write a result and its pages. A folder with a run.json is always complete."""
    workroom = next(iter(unfinished_folders(folder)), None)
    with staged(folder, last=RUN, inside=workroom) as scratch:
        for name, table in result.tables().items():
            write_csv(table, scratch / f"{name}.csv")
            table.to_parquet(scratch / f"{name}.parquet", index=False)
        for name, dataset in result.large.items():
            _write_large(dataset, scratch / name)
        if isinstance(result, FitResult) and result.draws is not None:
            result.inference_data().to_netcdf(scratch / DRAWS, engine="h5netcdf")
        if isinstance(result, FitResult) and result.estimator:
            (scratch / ESTIMATOR).write_bytes(result.estimator)
        for name, content in pages.items():
            (scratch / name).write_bytes(content)
        files = sorted(path.name for path in scratch.iterdir())
        write_json(result.run | {"files": files}, scratch / RUN)

        check_destination(folder, type(result), overwrite)  # Another run may have come first.
        outdated = _own_files(folder) - {*files}
        if workroom:
            with staged(workroom) as notes:
                write_json({"files": [*files, *outdated]}, notes / _MOVING)
    for name in outdated:
        (folder / name).unlink(missing_ok=True)


def load(folder: str | os.PathLike[str]) -> Any:
    """The result that was saved in `folder`, whole."""
    folder = as_path(folder)
    run = _read_run(folder)
    if run["format_version"] > FORMAT_VERSION or run["verb"] not in KINDS:
        raise InputError(f"{folder / RUN}: written by a newer noisecog. Upgrade to open it.")
    kind, files, tables = KINDS[run["verb"]], run.pop("files", []), {}
    for name in kind.table_names():
        if name in kind.table_names(optional=False) or f"{name}.parquet" in files:
            with _reading(folder, name) as path:
                tables[name] = pd.read_parquet(path)
    if ESTIMATOR in files:
        with reading_as(folder / ESTIMATOR, "an estimator"):
            tables["estimator"] = (folder / ESTIMATOR).read_bytes()
    return kind(**tables, run=run, folder=folder, large=open_large(kind, folder))


def open_large(kind: type[Result], folder: Path) -> dict[str, pyarrow.dataset.Dataset]:
    """A saved result's tables that may not fit in memory."""
    large = {}
    for name in kind.large_names:
        with _reading(folder, name) as path:
            large[name] = pyarrow.dataset.dataset(path)
            if large[name].count_rows() <= _SMALL:
                large[name] = pyarrow.dataset.dataset(large[name].to_table())
    return large


@contextmanager
def _reading(folder: Path, table: str) -> Iterator[Path]:
    try:
        yield folder.absolute() / f"{table}.parquet"
    except (OSError, ValueError) as error:
        raise InputError(f"{folder / table}.parquet: missing or damaged ({error}).") from None


def _write_large(dataset: pyarrow.dataset.Dataset, stem: Path) -> None:
    columns = [name for name in dataset.schema.names if not name.startswith("__index")]
    schema = dataset.head(0, columns).schema.remove_metadata()
    with pyarrow.parquet.ParquetWriter(stem.with_suffix(".parquet"), schema) as writer:
        # Piece by piece: a scan of the whole would read ahead without limit.
        for piece in dataset.get_fragments():
            writer.write_table(piece.to_table(dataset.schema, columns))
    if dataset.count_rows() <= _SMALL:
        write_csv(dataset.to_table(columns).to_pandas(), stem.with_suffix(".csv"))


def _read_run(folder: Path) -> dict[str, Any]:
    if not (folder / RUN).is_file():
        hint = " Run the same command again to resume, or `noisecog merge` to join its shards."
        raise InputError(
            f"{folder}: no {RUN}, so it holds no finished run."
            + hint * bool(unfinished_folders(folder))
        )
    run = read_json(folder / RUN)
    if not (isinstance(run, dict) and isinstance(run.get("format_version"), int) and "verb" in run):
        raise InputError(f"{folder / RUN}: not written by noisecog.")
    return run


def _own_files(folder: Path) -> set[str]:
    """The files here that belong to a run."""
    records = [folder / RUN, *(workroom / _MOVING for workroom in unfinished_folders(folder))]
    listed = {name for x in records if x.exists() for name in read_json(x).get("files", [])}
    return listed & {path.name for path in folder.glob("*")}
