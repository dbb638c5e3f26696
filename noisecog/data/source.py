"""A table as it was read, able to say where each of its rows came from."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError

MOST_BYTES = 2**30
"""The largest file that is read, after decompression."""
MOST_ROWS, MOST_COLUMNS, MOST_FILES = 20_000_000, 5000, 100_000
HEADER_WITHIN = 50
"""How many lines may stand above a header."""


@dataclass(frozen=True)
class Source:
    """One file, sheet or table, or several alike.

    Attributes:
        at: Names the source and the row at a position, to begin a message with.
        is_text: Whether cells are text as typed, so that types are still to be worked out.
        commas_are_decimal: Whether the file's form settles that "1,234" is a little over one.
        part: The name of a sheet that is one of several.
    """

    name: str
    frame: pd.DataFrame
    at: Callable[[int], str]
    is_text: bool = False
    commas_are_decimal: bool = False
    part: str = ""

    def keep(self, rows: np.ndarray) -> Source:
        """Only the rows that are marked."""
        if rows.all():
            return self
        places, at = np.flatnonzero(rows), self.at
        frame = self.frame[rows].reset_index(drop=True)
        return replace(self, frame=frame, at=lambda row: at(int(places[row])))

    def find(self, header: str) -> pd.Series | None:
        """The first column of that name."""
        names = list(map(plain, self.frame.columns))
        return self.frame.iloc[:, names.index(plain(header))] if plain(header) in names else None


def locator(sources: Sequence[Source]) -> Callable[[int], str]:
    """`at` for the rows of several sources, one after another. It does not hold on to them."""
    starts, each = np.cumsum([0, *(len(x.frame) for x in sources)]), [x.at for x in sources]

    def at(row: int) -> str:
        index = np.searchsorted(starts, row, "right") - 1
        return each[index](int(row - starts[index]))

    return at


def plain(header: object) -> str:
    """A header without its letter case and stray spaces."""
    return str(header).strip().casefold()


def count_wanted(cells: Iterable[object], wanted: Collection[str]) -> int:
    """How much a row looks like the header."""
    return len({*map(plain, wanted)} & {*map(plain, cells)})


def check_size(name: object, *, size: int = 0, rows: int = 0, columns: int = 0) -> None:
    """Refuse what passes a limit."""
    limits = {
        "bytes": (size, MOST_BYTES),
        "rows": (rows, MOST_ROWS),
        "columns": (columns, MOST_COLUMNS),
    }
    for unit, (count, most) in limits.items():
        if count > most:
            raise InputError(f"{name}: larger than the limit of {most:,} {unit}.")


@contextmanager
def reading_as(name: object, kind: str) -> Iterator[None]:
    """Around a library's reader, in which a damaged file raises errors of many unrelated kinds."""
    try:
        yield
    except InputError, KeyboardInterrupt:
        raise
    except BaseException as error:  # A panic in Rust is no `Exception`.
        cause = getattr(error, "strerror", None) or str(error)[:200] or type(error).__name__
        raise InputError(f"{name}: cannot be read as {kind} ({cause}).") from None
