"""Statistics of series, tested against the same responses in random orders."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from noisecog.engine.progress import announce
from noisecog.statistics import sequences

_SHUFFLED_VALUES = 2**23  # At once.


def batches(series: list[np.ndarray], copies: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Series of similar length together, always with room to spare so that they share a program."""
    classes = np.array([max(len(x) - 1, 255).bit_length() for x in series])
    for size in np.unique(classes):
        members, step = (
            np.flatnonzero(classes == size),
            max((_SHUFFLED_VALUES >> int(size)) // copies, 1),
        )
        for rows in np.split(members, range(step, len(members), step)):
            yield rows, sequences.as_array([np.append(series[row], np.nan) for row in rows])


def against_shuffles(
    labels: pd.DataFrame,
    series: list[np.ndarray],
    keys: np.ndarray,
    names: list[str],
    shuffles: int,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Tables of series and of participants, whose blocks are averaged within each shuffle."""
    found = np.empty(
        (len(series), 1 + shuffles, len(names)), np.float32 if len(series) > 10**4 else float
    )
    announce("Series", planned=len(series))
    for rows, values in batches(series, 1 + shuffles):
        generators = [np.random.default_rng(key) for key in keys[rows]]
        step = max(_SHUFFLED_VALUES // values.size, 1)
        for start in range(0, 1 + shuffles, step):
            copies = np.repeat(values[:, None], min(step, 1 + shuffles - start), axis=1)
            for own, row, generator in zip(copies, rows, generators, strict=True):
                part = own[int(start == 0) :, : len(series[row])]  # The first stays as it was.
                generator.permuted(part, axis=1, out=part)
            measured = sequences.measure(copies.reshape(-1, copies.shape[-1]), names)
            stacked = np.stack(list(measured.values()), axis=-1).reshape(*copies.shape[:2], -1)
            found[rows, start : start + step] = stacked
        announce("Series", finished=len(rows))

    person, people = pd.factorize(labels["participant"])
    counts = labels["n_trials"].to_numpy()
    totals = pd.DataFrame(
        {"n_trials": np.bincount(person, counts).astype(np.int64)}, people.rename("participant")
    )
    averaged = average(np.where(np.isnan(found[:, :1]), np.nan, found), counts, person)
    return labels.assign(**_columns(found, names)), totals.assign(**_columns(averaged, names))


def average(values: np.ndarray, counts: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """Over each owner's series that have a value, in proportion to their lengths."""
    if owner.max() + 1 == len(owner):
        return values
    weights = (~np.isnan(values).T * counts).T
    sums = np.zeros((2, owner.max() + 1, *values.shape[1:]))
    np.add.at(sums[0], owner, np.nan_to_num(values) * weights)
    np.add.at(sums[1], owner, weights)
    return sums[0] / np.where(sums[1] > 0, sums[1], np.nan)


def _columns(found: np.ndarray, names: list[str]) -> dict[str, Any]:
    """The statistics, their means over shuffles, and two-sided permutation p values."""
    observed, shuffled = found[:, 0].astype(float), found[:, 1:]
    count = (~np.isnan(shuffled)).sum(1)
    count = np.where(np.isnan(observed) | (count == 0), np.nan, count)
    gap = shuffled - found[:, :1]
    tie = 1e-5 * (np.abs(found[:, :1]) + 1e-30)  # Rounding must not make equal values differ.
    rarer = np.minimum((gap >= -tie).sum(1), (gap <= tie).sum(1))
    kinds = {
        "": observed,
        "_shuffled": np.nansum(shuffled, axis=1, dtype=float) / count,
        "_p": np.minimum(2 * (rarer + 1) / (count + 1), 1),
    }
    columns = {name + kind: x[:, i] for kind, x in kinds.items() for i, name in enumerate(names)}
    return columns | {"status": sequences.reasons({x: columns[x] for x in names}).astype(str)}
