"""Finding each role's column in a source, and reading it."""

import re
from collections.abc import Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import partial

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.data import cells, vectors
from noisecog.data.reading import Reading
from noisecog.data.source import Source, plain
from noisecog.engine.hardware import workers

BLOCK_START = "block_start"
NONE = "none"
"""As a role's header: there is no such column, whatever the others are called."""
_NUMBER = r"[ _.-]?(p?id|nr|no|num|number|n|index|code|name|label|)"
_OTHER_NAMES = {
    "participant": rf"(sub(j|ject)?|particip[a-z]*|person|ppt|worker|prolific|user){_NUMBER}|p?id",
    "block": rf"(new.?)?(block|blk).*|(run|session){_NUMBER}",
    "trial": r"(trial|index|order).*",
    "boundary": r"(bound|criterion|reference).*",
    "anchor": r"anchor.*",
    "stimulus": r"stim.*",
}
LIKE_SUBJECT = (
    rf"{_OTHER_NAMES['participant']}"
    rf"|(observer|listener|patient|child|animal|mouse|rat|monkey|bird|fish){_NUMBER}"
)
LIKE_SESSION = rf"(ses|sess|session|recording|visit){_NUMBER}"
_NOT_NUMBERS_OF_TRIALS = ("trial_type", "trial_index")  # Of BIDS and jsPsych.


@dataclass(frozen=True)
class Roles:
    """The columns that a verb reads.

    Attributes:
        declared: By role. A role that has a header but no declaration may hold anything.
        required: The roles that must be there.
        orders: The codes of each choice whose order the user stated.
    """

    declared: Mapping[str, Column]
    headers: Mapping[str, str]
    required: Collection[str]
    reading: Reading
    orders: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    @property
    def wanted(self) -> dict[str, list[str]]:
        """The headers by which each role may be recognised."""
        vector_roles = [name for name, column in self.declared.items() if column.is_vector]
        return {
            role: [header, *[f"{header}_1"] * (role in vector_roles)]
            for role, header in self.headers.items()
        }

    @property
    def values(self) -> list[str]:
        """The roles that hold a model's numbers."""
        keys = ("participant", "block", "trial")
        return [x for x, column in self.declared.items() if x not in keys and column.labels is None]

    def assign(self, source: Source, implied: Collection[str] = ()) -> pd.DataFrame:
        """All columns, with the roles' under their names. Those `implied` came from file names."""
        declared, headers = dict(self.declared), dict(self.headers)
        for role in (x for x in self.headers if x in declared and declared[x].is_vector):
            source, found = vectors.find(source, headers[role])
            if found:
                del headers[role]
            else:
                headers[role] += "_1"
            for index, header in enumerate(found, start=1):
                declared[f"{role}_{index}"], headers[f"{role}_{index}"] = declared[role], header
        return replace(self, declared=declared, headers=headers)._assign(source, implied)

    def _assign(self, source: Source, implied: Collection[str]) -> pd.DataFrame:
        found = [str(header).strip() for header in source.frame.columns]
        roles = {plain(header): role for role, header in self.headers.items()}
        names = list(map(plain, found))
        if BLOCK_START not in self.reading.columns and plain(self.headers.get("block")) in names:
            roles.pop(BLOCK_START, None)  # Beside numbered blocks it is more likely a time.
        spare = [x for x in found if plain(x) not in roles and x not in implied]
        for role, header in self.headers.items():
            if (count := names.count(plain(header))) > 1:
                raise InputError(f"{source.name}: {count} columns are called {header!r}.")
            is_replaced = role == "block" and plain(self.headers.get(BLOCK_START)) in names
            if (not count and not is_replaced) or (role in implied and role == "participant"):
                self._check_absence(source, role, found, spare, role in self.required and not count)
        if source.frame.empty:
            raise InputError(
                f"{source.name}: there is a header but no rows, so the table is empty."
            )

        columns: dict[str, pd.Series] = {}
        for index, header in enumerate(found):
            column = source.frame.iloc[:, index].rename(header)
            if plain(header) in roles:
                columns[roles[plain(header)]] = column
            elif header or (column != "").any():
                taken = [*columns, *self.headers, *self.declared]
                for role in {x.name for x in self.declared.values() if x.is_vector}:
                    taken += vectors.elements(role, [header])
                columns[free_name(header or f"column_{index + 1}", taken)] = column
        with ThreadPoolExecutor(workers()) as pool:
            read = pool.map(partial(self._read, source), columns.values(), columns)
        return pd.DataFrame(dict(zip(columns, read, strict=True)), copy=False)

    def _check_absence(
        self, source: Source, role: str, found: list[str], spare: list[str], required: bool
    ) -> None:
        """Refuse a missing role if it is needed, or if another column seems to be meant for it."""
        header = self.headers[role]
        own = self.declared[role].lookalikes if role in self.declared else ""
        likely = [
            x
            for x in spare
            if re.fullmatch(own or _OTHER_NAMES.get(role, "(?!)"), plain(x).rpartition(".")[2])
            and plain(x) not in _NOT_NUMBERS_OF_TRIALS
        ]
        if role == "trial" and not required:  # A trial's duration or onset does not number it.
            likely = [x for x in likely if cells.could_count(source.find(x))]
        if role == "block":
            likely = [x for x in likely if source.find(x).astype("str").nunique() > 1]  # type: ignore[union-attr]
        if required or (likely and role not in self.reading.columns):
            by_name = {plain(x): x for x in spare}
            close = [by_name[x] for x in get_close_matches(plain(header), by_name, 1, 0.5)]
            nearest = [*likely, *close, "HEADER"][0]
            nearest = f'"{nearest}"' if " " in nearest else nearest
            listed = ", ".join(found)
            flag = f" If it flags each block's first row, use --column {BLOCK_START}={nearest}."
            raise InputError(
                f"{source.name}: no column {header!r}. "
                f"Found: {listed[:600] + '…' * (len(listed) > 600) or 'none'}. "
                f"If it has another name, give it, as in --column {role}={nearest}."
                + flag * (role == "block")
                + f" If there is none, say --column {role}={NONE}." * (not required)
            )

    def _read(self, source: Source, column: pd.Series, name: str) -> pd.Series | np.ndarray:
        if name == BLOCK_START:
            return cells.flags(source, column)
        if name not in self.declared:
            codes = self.reading.codes(name) if name == "rt" else []
            return cells.carried(source, cells.without_codes(column, codes))
        role = self.declared[name]
        if role.options:
            return cells.carried(source, cells.without_codes(column, self.reading.codes(name)))
        if role.labels:
            return cells.words(source, column, role.labels)
        if role.may_be_empty and (is_empty := cells.is_missing(column)).any():
            return column.astype("str").str.strip().mask(is_empty)
        if name in ("participant", "block") or role.labels is not None:
            return cells.labels(source, column)
        if name != "trial":
            return cells.numbers(
                source, cells.without_codes(column, self.reading.codes(role.name)), role.allowed
            )
        if source.is_text and (whole := cells.plain_integers(column)) is not None:
            return whole
        values = cells.numbers(source, column)
        cells.require(source, column, np.isnan(values))
        return cells.whole_if_possible(values)


def free_name(name: str, taken: Collection[str]) -> str:
    """`name`, or a variant of it that no other column has."""
    while name in taken:
        name = f"input_{name}"
    return name
