"""One tidy table from any number of files and data frames, with its columns under their roles."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError, unknown
from noisecog.data import blocks
from noisecog.data.codes import refuse_code
from noisecog.data.files import Data
from noisecog.data.gathering import gather
from noisecog.data.reading import Reading
from noisecog.data.roles import BLOCK_START, NONE, Roles, free_name
from noisecog.data.source import locator, plain

KEYS = ("participant", "block", "trial")


@dataclass(frozen=True)
class Table:
    """Checked rows, in the order in which they were read.

    Attributes:
        name: Of the source or sources, and `at` that of a row, to begin a message with.
        absent: The keys that some source lacked. They are filled in with 1 or, for trials, with
            the order of the rows.
        headers: Of the roles that were found.
        labels: For each column of words, all of them in order.
        inputs: Each file's name and checksum, for the record of a run.
    """

    frame: pd.DataFrame
    name: str
    at: Callable[[int], str]
    absent: frozenset[str]
    headers: Mapping[str, str]
    labels: dict[str, list[Any]]
    inputs: tuple[dict[str, str], ...]
    notes: tuple[str, ...]

    def numbers(self, name: str) -> np.ndarray:
        """A column as models take it: a word as its place among the labels."""
        if name not in self.labels:
            return self.frame[name].to_numpy(float)
        return pd.Index(self.labels[name]).get_indexer(self.frame[name]).astype(float)


def read_table(
    data: Data,
    required: Collection[str | Column],
    optional: Collection[str | Column],
    reading: Reading = Reading(),  # noqa: B008
    carried: Collection[str] = (),
    by: str | None = None,
) -> Table:
    """Read and check `data`.

    The roles `carried` are optional and may hold anything. `by` is a column of sessions, in each
    of which a participant's blocks begin anew.
    """
    roles = _roles(required, optional, reading, carried)
    gathered = gather(data, roles)
    sources = [source for source, _ in gathered.sources]
    names, sizes = zip(*((source.name, len(source.frame)) for source in sources), strict=True)
    at = locator(sources)
    frames = [roles.assign(*item) for item in gathered.joined()]
    implied = {name for _, own in gathered.sources for name in own}
    del sources, gathered.sources

    if len({"trial" in frame for frame in frames}) > 1:
        row = sum(len(x) for x in itertools.takewhile(lambda x: "trial" in x, frames))
        raise InputError(f"{at(row)}: there is no trial column, as there is in the other files.")
    absent = {key for key in KEYS for frame in frames if key not in frame}
    found = {role: header for role, header in roles.headers.items() if role in frames[0]}
    defaults = {x.name: x.default for x in roles.declared.values() if x.default is not None}
    fillers = dict.fromkeys(KEYS, 1) | defaults
    frames = [x.assign(**{k: value for k, value in fillers.items() if k not in x}) for x in frames]
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == object], "str"))  # noqa: E721
    files = np.repeat(np.arange(len(names)), sizes)
    if len(names) > 1:
        frame[free_name("source", frame.columns)] = pd.array(names, "str").take(files)

    notes, people = gathered.notes, ["participant", *[by] * (by not in (None, "block"))]
    if "block" in roles.declared:
        within: list[str] = [name for name in ("session", "run") if name in implied and name != by]
        notes += blocks.settle(frame, people, files, within, absent, roles, at)
    if "trial" in absent:
        by_block = pd.Series(files).groupby([frame[name] for name in (*people, "block")])
        frame["trial"] = by_block.cumcount() + 1
        for row in frame.index[by_block.transform("first") != files] if len(names) > 1 else ():
            raise InputError(
                f"{at(row)}: an earlier file or sheet has this participant and block too. With no "
                "trial column, that could be a copy, a new block, or the rest of the block."
            )
    for role in (x for x in roles.values if x in frame and "none" not in reading.codes(x)):
        places = None if role == "response" else frame["trial"].to_numpy()
        refuse_code(role, frame[role].to_numpy(float), at, places)
    if reading.log:
        frame["response"] = _logarithms(frame, at)
    labels = {
        name: list(column.labels) or sorted(frame[name].unique().tolist())
        for name, column in roles.declared.items()
        if column.labels is not None and name in frame
    }
    name = names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)
    return Table(
        frame, name, at, frozenset(absent), found, labels, tuple(gathered.inputs), tuple(notes)
    )


def _logarithms(frame: pd.DataFrame, at: Callable[[int], str]) -> pd.Series:
    if "response" not in frame:
        raise InputError("--log takes logarithms of the column response, which this model lacks.")
    for row in frame.index[frame["response"] <= 0]:
        raise InputError(f"{at(row)}: the response {frame['response'][row]:g} has no logarithm.")
    return np.log(frame["response"])


def _roles(
    required: Collection[str | Column],
    optional: Collection[str | Column],
    reading: Reading,
    carried: Collection[str],
) -> Roles:
    columns = [Column(x, "") if isinstance(x, str) else x for x in (*required, *optional)]
    declared = {column.name: column for column in columns}
    known = [*declared, *carried, *[BLOCK_START] * ("block" in declared)]
    whose = {code.rpartition("=")[0].strip() for code in reading.missing} - {"", *map(plain, known)}
    for role in (*(x for x in reading.columns if x not in known), *whose):
        raise unknown("column role", role, known)
    headers = {role: str(reading.columns.get(role, role)) for role in known}
    denied = {role for role, header in reading.columns.items() if plain(header) == NONE}
    # A header that was given to one role is no longer an optional role's own.
    taken = {*map(plain, reading.columns.values())}
    needed = [column.name for column in columns[: len(required)] if column.default is None]
    needed += [role for role in reading.columns if role not in denied]
    headers = {
        role: x for role, x in headers.items() if role in needed or plain(x) not in taken
    } | dict.fromkeys({*denied} & {"participant"}, "participant")
    if len({*map(plain, headers.values())}) < len(headers):
        raise InputError(f"One column cannot serve two roles: {headers}.")
    return Roles(declared, headers, needed, reading)
