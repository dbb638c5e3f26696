"""One tidy table from any number of files and data frames, with its columns under their roles."""

import hashlib
import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError, unknown
from noisecog.data import cells
from noisecog.data.bird_file import read_bird_file
from noisecog.data.csv_file import read_csv
from noisecog.data.source import MOST_BYTES, MOST_ROWS, Source, plain
from noisecog.data.writing import as_path

OneSource: TypeAlias = str | os.PathLike[str] | pd.DataFrame
Data: TypeAlias = OneSource | Sequence[OneSource]

KEYS = ("participant", "block", "trial")
_OTHER_NAMES = {
    "participant": ("subj", "particip", "person"),
    "block": ("block", "blk", "run", "session"),
    "trial": ("trial", "index", "order"),
    "boundary": ("bound", "criterion", "reference"),
    "anchor": ("anchor",),
}


@dataclass(frozen=True)
class Table:
    """Checked rows, in the order in which they were read.

    Attributes:
        absent: The keys that some source lacked. They are filled in with 1 or, for trials, with
            the order of the rows.
        labels: For each column of words, all of them in order.
        inputs: Each source's name and checksum, for the record of a run.
    """

    frame: pd.DataFrame
    sources: tuple[Source, ...]
    absent: frozenset[str]
    inputs: tuple[dict[str, str], ...]
    labels: dict[str, list[Any]]

    def numbers(self, name: str) -> np.ndarray:
        """A column as models take it: a word as its place among the labels."""
        if name not in self.labels:
            return self.frame[name].to_numpy(float)
        return pd.Index(self.labels[name]).get_indexer(self.frame[name]).astype(float)

    def at(self, row: int) -> str:
        """The source and place of a row, to begin a message with."""
        for source in self.sources:
            if row < len(source.frame):
                return source.at(row)
            row -= len(source.frame)
        raise IndexError(row)


def read_table(
    data: Data,
    required: Collection[str | Column],
    optional: Collection[str | Column],
    columns: Mapping[str, str],
    carried: Collection[str] = (),
) -> Table:
    """Read and check `data`. `columns` gives the header for roles that go by another name.

    The roles `carried` are optional, and may hold anything.
    """
    declared = [Column(x, "") if isinstance(x, str) else x for x in (*required, *optional)]
    roles = {column.name: column for column in declared}
    needed = [column.name for column in declared[: len(required)] if column.default is None]
    for role in columns:
        if role not in (*roles, *carried):
            raise unknown("column role", role, [*roles, *carried])
    headers = {role: str(columns.get(role, role)) for role in (*roles, *columns)}
    if len(set(map(plain, headers.values()))) < len(headers):
        raise InputError(f"One column cannot serve two roles: {headers}.")

    sources: list[Source] = []
    frames: list[pd.DataFrame] = []
    inputs: list[dict[str, str]] = []
    for item in data if isinstance(data, list | tuple) else [data]:
        source, checksum = _open(item, headers.values(), frames)
        if twin := next((x["name"] for x in inputs if x["sha256"] == checksum), None):
            raise InputError(f"{source.name} has the same content as {twin}: duplicate trials.")
        sources.append(source)
        inputs.append({"name": source.name, "sha256": checksum})
        frames.append(_assign_roles(source, headers, roles, [*needed, *columns]))
        if sum(map(len, frames)) > MOST_ROWS:
            raise InputError(f"{source.name}: the data pass the limit of {MOST_ROWS:,} rows.")
    if not frames:
        raise InputError("No data were given.")

    absent = frozenset(key for key in KEYS for frame in frames if key not in frame)
    defaults = {column.name: column.default for column in declared if column.default is not None}
    fillers = dict.fromkeys(KEYS, 1) | defaults
    frames = [
        frame.assign(**{k: x for k, x in fillers.items() if k not in frame}) for frame in frames
    ]
    if len(frames) > 1:
        name = free_name("source", {column for frame in frames for column in frame})
        frames = [frame.assign(**{name: s.name}) for frame, s in zip(frames, sources, strict=True)]
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == object], "str"))  # noqa: E721
    if "trial" in absent:
        frame["trial"] = frame.groupby(["participant", "block"]).cumcount() + 1
    labels = {
        name: list(column.labels) or sorted(frame[name].unique().tolist())
        for name, column in roles.items()
        if column.labels is not None and name in frame
    }
    return Table(frame, tuple(sources), absent, tuple(inputs), labels)


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or a variant of it that no other column has."""
    while name in taken:
        name = f"input_{name}"
    return name


def _open(item: object, wanted: Collection[str], earlier: list[pd.DataFrame]) -> tuple[Source, str]:
    if isinstance(item, pd.DataFrame):
        name = f"table {len(earlier) + 1}" if earlier else "the table"
        source = Source(name, item.reset_index(drop=True), lambda row: f"row {item.index[row]}")
        printable = item.astype(dict.fromkeys(item.columns[item.dtypes == object], "str"))  # noqa: E721
        hashes = pd.util.hash_pandas_object(printable, index=False) if item.size else pd.Series()
        content = repr(list(item.columns)).encode() + hashes.to_numpy("uint64").tobytes()
        return source, hashlib.sha256(content).hexdigest()
    if not isinstance(item, str | os.PathLike):
        raise InputError(f"Data must be a path or a pandas table, not {type(item).__name__}.")

    path = as_path(item)
    if not path.is_file():
        raise InputError(f"{path}: {'a folder, not a file' if path.is_dir() else 'no such file'}.")
    if path.stat().st_size > MOST_BYTES:
        raise InputError(f"{path}: larger than the limit of {MOST_BYTES:,} bytes.")
    try:
        with path.open("rb") as file:
            checksum = hashlib.file_digest(file, "sha256").hexdigest()
        if path.suffix.lower() == ".mat":
            return read_bird_file(path, _highest_number(earlier) + 1), checksum
        return read_csv(path, wanted), checksum
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror or error}).") from None


def _highest_number(frames: list[pd.DataFrame]) -> int:
    names = {
        str(x) for frame in frames if "participant" in frame for x in frame.participant.unique()
    }
    return max((int(name) for name in names if name.isdecimal()), default=0)


def _assign_roles(
    source: Source,
    headers: Mapping[str, str],
    declared: Mapping[str, Column],
    required: Collection[str],
) -> pd.DataFrame:
    found = [str(header).strip() for header in source.frame.columns]
    roles = {plain(header): role for role, header in headers.items()}
    for role, header in headers.items():
        if (count := list(map(plain, found)).count(plain(header))) > 1:
            raise InputError(f"{source.name}: {count} columns are called {header!r}.")
        if not count:
            spare = [name for name in found if plain(name) not in roles]
            _check_absence(source, role, header, found, spare, role in required)
    if source.frame.empty:
        raise InputError(f"{source.name}: there is a header but no rows, so the table is empty.")

    columns: dict[str, pd.Series | np.ndarray] = {}
    for index, header in enumerate(found):
        column = source.frame.iloc[:, index].rename(header)
        if plain(header) in roles and roles[plain(header)] not in declared:
            columns[roles[plain(header)]] = cells.carried(source, column)
        elif plain(header) in roles:
            columns[roles[plain(header)]] = _read_role(
                source, column, declared[roles[plain(header)]]
            )
        elif header or (column != "").any():
            name = free_name(header or f"column_{index + 1}", [*columns, *headers])
            columns[name] = cells.carried(source, column)
    return pd.DataFrame(columns)


def _check_absence(
    source: Source, role: str, header: str, found: list[str], spare: list[str], required: bool
) -> None:
    """Refuse a missing role if it is needed, or if another column seems to be meant for it."""
    likely = [x for x in spare if plain(x).startswith(_OTHER_NAMES.get(role, ()))]
    if required or likely:
        nearest = [*likely, *get_close_matches(header, spare, n=1), "HEADER"][0]
        raise InputError(
            f"{source.name}: no column {header!r}. Found: {', '.join(found)[:300] or 'none'}. "
            f"If it has another name, give it, as in --column {role}={nearest}."
        )


def _read_role(source: Source, column: pd.Series, role: Column) -> pd.Series | np.ndarray:
    if role.labels:
        return cells.words(source, column, role.labels)
    if role.name in ("participant", "block") or role.labels is not None:
        return cells.labels(source, column)
    values = cells.numbers(source, column, role.allowed)
    if role.name != "trial":
        return values
    cells.require(source, column, np.isnan(values))
    return cells.whole_if_possible(values)
