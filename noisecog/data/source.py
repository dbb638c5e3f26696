"""A table as it was read, able to say where each of its rows came from."""

from collections.abc import Callable
from dataclasses import dataclass

import pandas as pd

MOST_BYTES = 2**30
"""The largest file that is read, after decompression."""
MOST_ROWS = 20_000_000


@dataclass(frozen=True)
class Source:
    """One file or table.

    Attributes:
        place: Names the row at a position, such as "line 12".
        is_text: Whether every cell is text as typed, so that types are still to be worked out.
        commas_are_decimal: Whether the file's form settles that "1,234" is a little over one.
    """

    name: str
    frame: pd.DataFrame
    place: Callable[[int], str]
    is_text: bool = False
    commas_are_decimal: bool = False

    def at(self, row: int) -> str:
        """The source and a row of it, to begin a message with."""
        return f"{self.name}, {self.place(row)}"


def plain(header: object) -> str:
    """A header without its letter case and stray spaces."""
    return str(header).strip().casefold()
