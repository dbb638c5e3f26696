"""Finding a code for missing values that nobody declared, such as −999."""

import re
from collections.abc import Callable

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError

_FAR, _FAR_FOR_NINES = 4.0, 0.7  # In widths of the bulk of the values.
_MOST_CODES, _FEWEST_VALUES = 3, 8


def refuse_code(
    name: str,
    values: np.ndarray,
    at: Callable[[int], str],
    places: np.ndarray | None = None,
    once: bool = False,
) -> None:
    """Name the first row with a code, if there is one."""
    if (row := find_code(values, places, once)) is not None:
        code, count = f"{values[row]:.10g}", (values == values[row]).sum()
        raise InputError(
            f"{at(row)}: {name} {code} comes {'once' if count == 1 else f'{count:,} times'}, far "
            f"outside the other values. If it marks a missing value, pass --missing {code}; if it "
            "is real, pass --missing none."
        )


def find_code(
    values: np.ndarray, places: np.ndarray | None = None, once: bool = False
) -> int | None:
    """The first row with one value that is repeated, and far outside the rest.

    Real outliers differ from each other. People may share a stimulus, so give its `places` in the
    sequence: it then counts as repeated only if it comes at several. With `once`, as for a
    person's age, a single −999 is enough.
    """
    distinct = np.sort(pd.unique(values[~np.isnan(values)]))
    ends = np.unique(np.append(distinct[:_MOST_CODES], distinct[-_MOST_CODES:]))
    nines = [x for x in ends if re.fullmatch(r"-?(99+|888+|777+)(\.9*|\.0)", str(x))]
    rest = distinct[~np.isin(distinct, nines)]
    if len(rest) < 2:
        return None
    is_rich = len(rest) >= _FEWEST_VALUES
    low, high = (
        np.quantile(rest, [0.05, 0.95], method="closest_observation") if is_rich else rest[[0, -1]]
    )
    with np.errstate(over="ignore", invalid="ignore"):
        distances = np.maximum(low - distinct, distinct - high) / (high - low)
    for candidate in ends:
        distance = distances[np.searchsorted(distinct, candidate)]
        # A heavy tail has values all along the way, where a code has a gap before it.
        company = (
            (distances > distance / 2) & (np.sign(distinct - low) == np.sign(candidate - low))
        ).sum()
        if distance > (_FAR_FOR_NINES if candidate in nines else _FAR) and company <= _MOST_CODES:
            rows = np.flatnonzero(values == candidate)
            if len(
                rows if places is None or candidate in nines else np.unique(places[rows])
            ) > 1 or (once and candidate in nines and abs(candidate) > 100):
                return int(rows[0])
    return None
