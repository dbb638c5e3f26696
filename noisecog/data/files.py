"""From what a user names, be it a file, a folder, a pattern or a table, to sources."""

import glob
import hashlib
import itertools
import os
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data import in_memory
from noisecog.data.csv_file import read_csv
from noisecog.data.json_file import read_json_rows
from noisecog.data.matlab_file import read_matlab
from noisecog.data.source import MOST_FILES, Source, check_size, reading_as
from noisecog.data.text import COMPRESSED
from noisecog.data.workbook import read_workbook
from noisecog.data.writing import as_path

type OneSource = str | os.PathLike[str] | pd.DataFrame | Mapping[str, Any] | np.ndarray
type Data = OneSource | Sequence[OneSource]

_READERS: dict[str, Callable[[Path, Collection[str]], list[Source]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), read_csv),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), read_workbook),
    **dict.fromkeys((".json", ".jsonl", ".ndjson"), read_json_rows),
    **dict.fromkeys((".parquet", ".pq"), in_memory.read_parquet),
    ".mat": read_matlab,
}
_NO_TRIALS = re.compile(
    r"[.~]|readme|licen[cs]e|participants\.|dataset_description\.", re.IGNORECASE
)
_BIDS = re.compile(r"sub-[^_]+_.*")


class Opened(NamedTuple):
    """One file's or table's sources, and what its name says: `participant`, `session`, `run`."""

    sources: list[Source]
    record: dict[str, str]
    named: dict[str, str]
    is_alone: bool = True


def open_all(data: Data, wanted: Collection[str], needs_ids: bool) -> Iterator[Opened]:
    """One at a time, so that a limit can stop the rest. A lone file names no one unless it must."""
    given: Any = data if isinstance(data, list | tuple) else [data]
    items = [
        x
        for item in given
        for x in (_expand(item) if isinstance(item, str | os.PathLike) else [item])
    ]
    if not 0 < len(items) <= MOST_FILES:
        raise InputError(f"Give from 1 to {MOST_FILES:,} files or tables, not {len(items):,}.")
    ids = _ids([item for item in items if isinstance(item, Path)])
    for number, item in enumerate(items, start=1):
        if isinstance(item, Path):
            opened = _open_file(item, wanted, ids[item])._replace(is_alone=len(items) == 1)
            yield opened if needs_ids or len(items) > 1 else opened._replace(named={})
            continue
        name = f"table {number}" if len(items) > 1 else "the table"
        if isinstance(item, np.ndarray):
            item = pd.DataFrame(item) if item.dtype.names else {"response": item}
        if isinstance(item, pd.DataFrame):
            source = in_memory.from_frame(item, name)
        elif isinstance(item, Mapping):
            source = in_memory.from_arrays(item, wanted, name)
        else:
            kind = type(item).__name__
            raise InputError(
                f"Data must be a path, a pandas table or a dict of arrays, not {kind}."
            )
        yield Opened([source], {"name": name, "sha256": in_memory.checksum(source.frame)}, {})


def natural(name: object) -> str:
    """A key that sorts p2 before p10."""
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(name))


def _expand(given: str | os.PathLike[str]) -> list[Path]:
    path = as_path(given)
    if os.path.isfile(path):  # noqa: PTH113  # It does not raise for a name that is too long.
        return [path]
    if os.path.isdir(path):  # noqa: PTH112
        files = _in_folder(path)
    else:
        files = [x for x in map(Path, glob.iglob(str(path), recursive=True)) if x.is_file()]  # noqa: PTH207
    if not files:
        is_many = os.path.isdir(path) or glob.escape(str(path)) != str(path)  # noqa: PTH112
        raise InputError(f"{path}: {'no data files found there' if is_many else 'no such file'}.")
    return sorted(files, key=natural)


def _in_folder(root: Path) -> list[Path]:
    """Its data files at any depth, but not results, nor the other files of a BIDS data set."""
    files = []
    for folder, inner, names in os.walk(root):
        is_result = "run.json" in names or any(x.startswith("unfinished-") for x in inner)
        if is_result and Path(folder) != root:
            inner.clear()
            continue
        skipped = (".", "__", "derivatives", "sourcedata", "unfinished-")
        inner[:] = [name for name in inner if not name.startswith(skipped)]
        paths = (Path(folder, name) for name in names if not _NO_TRIALS.match(name))
        files += [path for path in paths if _split(path)[1] in _READERS]
        if len(files) > MOST_FILES:
            raise InputError(f"{root}: more than the limit of {MOST_FILES:,} files.")
    beh, events = (
        [x for x in files if _BIDS.match(x.name) and f"_{kind}.tsv" in x.name]
        for kind in ("beh", "events")
    )
    tables = beh or events
    if len(tasks := sorted({_entities(x.name).get("task", "") for x in tables})) > 1:
        raise InputError(
            f"{root}: holds the tasks {', '.join(tasks)}. Choose one with a pattern, as in "
            f"'{root}/**/*task-{tasks[-1]}_*.tsv'."
        )
    return tables or files


def _split(path: Path) -> tuple[str, str]:
    """The name without its suffixes, and the one that gives the format."""
    path = path.with_suffix("") if path.suffix.lower() in COMPRESSED else path
    return path.stem, path.suffix.lower()


def _ids(paths: list[Path]) -> dict[Path, str]:
    """The files' names or, if those repeat, whichever parts of their paths differ."""
    parts = {path: (_split(path)[0], *path.absolute().parent.parts[::-1]) for path in paths}
    if len({own[0] for own in parts.values()}) == len(parts):
        return {path: own[0] for path, own in parts.items()}
    differ = [len({*level}) > 1 for level in itertools.zip_longest(*parts.values())]
    return {
        path: "/".join([*itertools.compress(own, differ)][::-1]) or own[0]
        for path, own in parts.items()
    }


def _entities(name: str) -> dict[str, str]:
    return dict(re.findall(r"(?:^|_)([a-z]+)-([^_.]+)", name)) if _BIDS.match(name) else {}


def _open_file(path: Path, wanted: Collection[str], name: str) -> Opened:
    suffix = _split(path)[1]
    with reading_as(path, "a file"), path.open("rb") as file, ThreadPoolExecutor(1) as aside:
        check_size(path, size=path.stat().st_size)
        digest = aside.submit(hashlib.file_digest, file, "sha256")
        sources = _READERS.get(suffix, read_csv)(path, wanted)
        checksum = digest.result().hexdigest()
    entities = _entities(path.name)
    named = {"participant": name}
    if entities:
        named = {"participant": f"sub-{entities['sub']}"}
        named |= {
            role: entities[x] for role, x in (("session", "ses"), ("run", "run")) if x in entities
        }
    return Opened(sources, {"name": str(path), "sha256": checksum}, named)
