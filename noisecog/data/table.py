"""One tidy table from any number of files and data frames, with its columns under their roles."""

import itertools
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError, unknown
from noisecog.core.model import Order
from noisecog.data import blocks, options, vectors
from noisecog.data.codes import refuse_code
from noisecog.data.files import Data
from noisecog.data.gathering import gather
from noisecog.data.reading import Reading
from noisecog.data.roles import BLOCK_START, NONE, Roles, free_name
from noisecog.data.source import locator, plain

KEYS = ("participant", "block", "trial")
_PLACES = KEYS[1:]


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
        codings: For each choice, the code of each option in turn.
        vectors: For each vector, its columns in order.
        order: Where the trials' order matters. If anywhere, a hole in their numbers is a trial.
    """

    frame: pd.DataFrame
    name: str
    at: Callable[[int], str]
    absent: frozenset[str]
    headers: Mapping[str, str]
    labels: dict[str, list[Any]]
    inputs: tuple[dict[str, str], ...]
    notes: tuple[str, ...]
    codings: Mapping[str, options.Coding] = field(default_factory=dict)
    vectors: Mapping[str, list[str]] = field(default_factory=dict)
    order: Order = "within blocks"

    def numbers(self, name: str) -> np.ndarray:
        """A column as models take it: a word or an option as its place, a vector as a matrix."""
        if name in self.codings:
            return options.places(self.frame[name], self.codings[name])
        if name in self.vectors:
            return self.frame[self.vectors[name]].to_numpy(float)
        if name not in self.labels:
            return self.frame[name].to_numpy(float)
        places = pd.Index(self.labels[name]).get_indexer(self.frame[name])
        return np.where(places < 0, np.nan, places)


def read_table(
    data: Data,
    required: Collection[str | Column],
    optional: Collection[str | Column],
    reading: Reading = Reading(),  # noqa: B008
    carried: Collection[str] = (),
    by: str | None = None,
    order: Order = "within blocks",
) -> Table:
    """Read and check `data`.

    The roles `carried` are optional and may hold anything. `by` is a column of sessions, in each
    of which a participant's blocks begin anew. `order` is where the trials' order matters.
    """
    if order == "nowhere":
        optional = [Column(x, "", lookalikes="(?!)") if x in _PLACES else x for x in optional]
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
    first = {x: f"{x}_1" if column.is_vector else x for x, column in roles.declared.items()}
    found = {
        role: header
        for role, header in roles.headers.items()
        if any(first.get(role, role) in frame for frame in frames)
    }
    codings = _codings(frames, roles, at)
    defaults = {first[x]: c.default for x, c in roles.declared.items() if c.default is not None}
    for role in (x for x in codings if np.isfinite(defaults.get(x, np.nan))):
        defaults[role] = codings[role][int(defaults[role])]  # type: ignore[assignment]
    fillers = dict.fromkeys(KEYS, 1) | defaults
    frames = [x.assign(**{k: value for k, value in fillers.items() if k not in x}) for x in frames]
    frame = pd.concat(frames, ignore_index=True)
    frame = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == object], "str"))  # noqa: E721
    files = np.repeat(np.arange(len(names)), sizes)
    if len(names) > 1:
        frame[free_name("source", frame.columns)] = pd.array(names, "str").take(files)

    notes, people = gathered.notes, ["participant", *([by] if by and by != "block" else [])]
    if "block" in roles.declared:
        within: list[str] = [name for name in ("session", "run") if name in implied and name != by]
        if order == "across blocks" and not within and not absent & {*_PLACES}:
            notes += blocks.join_sessions(frame, people)
        notes += blocks.settle(frame, people, files, within, absent, roles, at)
    if "trial" in absent:
        by_block = pd.Series(files).groupby([frame[name] for name in (*people, "block")])
        frame["trial"] = by_block.cumcount() + 1
        for row in frame.index[by_block.transform("first") != files] if len(names) > 1 else ():
            raise InputError(
                f"{at(row)}: an earlier file or sheet has this participant and block too. With no "
                "trial column, that could be a copy, a new block, or the rest of the block."
            )
    if order == "nowhere":
        notes += _number_afresh(
            frame, [*people, "block"], frame.columns[: -1 if len(names) > 1 else None]
        )
    spread = {x: vectors.elements(x, frame) for x, c in roles.declared.items() if c.is_vector}
    for role in (x for x in roles.values if x in found and x not in codings):
        if "none" not in reading.codes(role):
            _refuse_code(role, frame[spread.get(role, [role])], frame["trial"], at)
    notes += [
        f"The codes of {found[role]} were read thus: {options.describe(coding)}. "
        f"{role}: {roles.declared[role].doc}."
        for role, coding in codings.items()
        if coding != tuple(map(str, range(len(coding)))) or frame[role].nunique() == 1
    ]
    if reading.log:
        frame["response"] = _logarithms(frame, at)
    labels = {
        name: list(column.labels) or sorted(frame[name].dropna().unique().tolist())
        for name, column in roles.declared.items()
        if column.labels is not None and name in frame
    }
    name = names[0] + f" and {len(names) - 1:,} more" * (len(names) > 1)
    inputs = tuple(gathered.inputs)
    return Table(
        frame,
        name,
        at,
        frozenset(absent),
        found,
        labels,
        inputs,
        tuple(notes),
        codings,
        spread,
        order,
    )


def _number_afresh(frame: pd.DataFrame, within: list[str], content: pd.Index) -> list[str]:
    """Count the rows, in place, if trial numbers repeat. Pasted rows are left to be refused."""
    repeats = frame.duplicated([*within, "trial"])
    if not repeats.any():
        return []
    # With few stimuli some rows are alike by chance, but never all of a person's repeats.
    people = [frame[name][repeats] for name in within]
    if frame.duplicated(content)[repeats].groupby(people).all().any():
        return []
    kept = free_name("trial", frame.columns)
    frame[kept], frame["trial"] = frame["trial"], frame.groupby(within).cumcount() + 1
    return [
        "Trial numbers come round again within a participant, as they do in each of several runs. "
        f"The rows were numbered straight through, and the numbers as given are {kept}."
    ]


def _codings(
    frames: list[pd.DataFrame], roles: Roles, at: Callable[[int], str]
) -> dict[str, options.Coding]:
    """Of the choices that any source has."""
    answers = [
        options.Answers(
            pd.concat([x.reindex(columns=[role])[role] for x in frames]),
            column,
            roles.headers[role],
            roles.orders.get(role, ()),
        )
        for role, column in roles.declared.items()
        if column.options and any(role in frame for frame in frames)
    ]
    return options.find_codings(answers, at)


def _refuse_code(
    role: str, columns: pd.DataFrame, trial: pd.Series, at: Callable[[int], str]
) -> None:
    width = columns.shape[1]
    places = None if role == "response" else np.repeat(trial.to_numpy(), width)
    refuse_code(role, columns.to_numpy(float).ravel(), lambda cell: at(cell // width), places)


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
    orders = {}
    for role in declared.keys() & reading.columns.keys():
        headers[role], orders[role] = options.split_order(declared[role], headers[role])
    denied = {role for role, header in reading.columns.items() if plain(header) == NONE}
    # A header that was given to one role is no longer an optional role's own.
    taken = {plain(headers[role]) for role in reading.columns}
    needed = [column.name for column in columns[: len(required)] if column.default is None]
    needed += [role for role in reading.columns if role not in denied]
    headers = {
        role: x for role, x in headers.items() if role in needed or plain(x) not in taken
    } | dict.fromkeys({*denied} & {"participant"}, "participant")
    if len({*map(plain, headers.values())}) < len(headers):
        raise InputError(f"One column cannot serve two roles: {headers}.")
    return Roles(declared, headers, needed, reading, orders)
