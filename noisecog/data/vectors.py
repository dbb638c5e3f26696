"""Finding the columns that together hold a vector, such as `llr_1`, `llr_2`, …"""

import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data.source import Source, plain

MOST_ELEMENTS, MOST_NUMBERS = 1024, 200_000_000
"""In one vector, and in all the vectors of one role."""


def elements(name: str, columns: Iterable[str]) -> list[str]:
    """A role's columns in order, in a table that has been read."""
    found = (x for x in columns if re.fullmatch(rf"{re.escape(name)}_\d+", x))
    return sorted(found, key=lambda x: (len(x), x))


def find(source: Source, prefix: str) -> tuple[Source, list[str]]:
    """The headers of a vector's elements in order. A lone column of lists is spread out first."""
    # Someone may well name the first element in place of the prefix.
    for start in (prefix, re.sub(r"[ _.]?0*[01]$", "", prefix)):
        pattern = re.compile(rf"{re.escape(plain(start))}[ _.]?(\d{{1,9}})")
        matches = ((pattern.fullmatch(plain(x)), str(x).strip()) for x in source.frame.columns)
        if numbered := sorted((int(match[1]), header) for match, header in matches if match):
            numbers, headers = map(list, zip(*numbered, strict=True))
            check_size(source.name, start, len(source.frame), len(numbers))
            if numbers[0] > 1 or (np.diff(numbers) != 1).any():
                raise InputError(
                    f"{source.name}: the columns of {start} must be numbered from 1 or 0, once "
                    f"each and without gaps, but they are {', '.join(headers)[:300]}."
                )
            return source, headers
    if (cells := source.find(prefix)) is None:
        return source, []
    if cells.dtype.kind in "iuf":
        return source, [prefix]
    if cells.dtype == object:
        cells = cells.map(lambda x: " ".join(map(str, x)) if np.ndim(x) else x)
    text = cells.astype("str").str.strip("[]() ")
    separator = r"\s*;\s*|,?\s+" if source.commas_are_decimal else r"\s*[,;]\s*|\s+"
    check_size(source.name, prefix, len(text), int(text.str.count(separator).fillna(0).max()) + 1)
    parts = text.str.split(separator, regex=True, expand=True).fillna("")
    parts.columns = pd.Index([f"{prefix}_{index + 1}" for index in range(parts.shape[1])])
    frame = pd.concat([source.frame.drop(columns=cells.name), parts], axis=1)
    return replace(source, frame=frame), list(parts)


def check_size(name: str, role: str, rows: int, width: int) -> None:
    """Refuse what passes a limit."""
    if width > MOST_ELEMENTS or rows * width > MOST_NUMBERS:
        raise InputError(
            f"{name}: {role} has {width:,} numbers on each of {rows:,} trials. The limits are "
            f"{MOST_ELEMENTS:,} on a trial and {MOST_NUMBERS:,} in all."
        )
