"""Working out where blocks begin, when no column simply numbers them."""

import numpy as np
import pandas as pd

_SHORTEST_BLOCK = 5  # Labels that change sooner are interleaved, or the rows are shuffled.


def from_flags(person: np.ndarray, trial: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Each row's block, counted from 1 within each person, from a flag on each first row."""
    order = _as_presented(person, trial)
    is_new_person = _changes(person[order])
    count = np.cumsum(flags[order] | is_new_person)
    blocks = np.empty(len(order), np.int64)
    blocks[order] = count - np.maximum.accumulate(np.where(is_new_person, count, 0)) + 1
    return blocks


def are_flags(labels: pd.Series) -> bool:
    """Whether supposed labels of blocks only mark their first rows."""
    values = labels.to_numpy() if labels.dtype.kind in "bi" else np.array([2])
    if values.min() != 0 or values.max() != 1 or values.mean() > 1 / _SHORTEST_BLOCK:
        return False
    return bool(values[0] and values.sum() > 1 and not (values[1:] & values[:-1]).any())


def may_return(labels: pd.DataFrame, trial: np.ndarray) -> bool:
    """A quick look at whether any block's rows come in more than one rising stretch."""
    starts = np.append(True, trial[1:] <= trial[:-1])
    for _, column in labels.items():
        starts[1:] |= np.asarray(column.array[1:] != column.array[:-1])
    return bool(labels[starts].duplicated().any())


def occurrences(
    person: np.ndarray, label: np.ndarray, trial: np.ndarray, content: pd.DataFrame
) -> np.ndarray | None:
    """If a label comes round again for a new block, the how-manieth of its blocks each row is in.

    Rows whose `content` is the same again were pasted twice, and are left to be refused.
    """
    pair = person * (label.max() + 1) + label
    order = _as_presented(person, trial)
    pair, trial = pair[order], trial[order]
    starts = np.flatnonzero(_changes(pair) | (np.diff(trial, prepend=0) <= 0))
    lengths = np.diff(starts, append=len(order))
    runs = pd.DataFrame(
        {"pair": pair[starts], "first": trial[starts], "last": trial[starts + lengths - 1]}
    )
    by_pair = runs.groupby("pair")
    number = by_pair.cumcount().to_numpy()
    if (
        not number.any()
        or np.median(lengths[by_pair["pair"].transform("size") > 1]) < _SHORTEST_BLOCK
    ):
        return None
    keys = pd.DataFrame({"person": person[order], "pair": pair, "trial": trial})
    if keys.duplicated(["person", "trial"]).any():
        # Trials are numbered within blocks, so stretches that do not overlap are one block.
        restarts = runs["first"] == by_pair["first"].transform("min")
        if not keys.duplicated(["pair", "trial"]).any() or not restarts.all():
            return None
        hashes = pd.util.hash_pandas_object(content.take(order), index=False).to_numpy()
        is_copy = keys.assign(content=hashes).duplicated().to_numpy()
        if np.logical_and.reduceat(is_copy, starts).any():
            return None
    found = np.empty(len(order), np.int64)
    found[order] = np.repeat(number + 1, lengths)
    return found


def _as_presented(person: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """The order of trials that are numbered straight through, and otherwise that of the rows."""
    order = np.lexsort((trial, person))
    is_straight = (_changes(person[order]) | _changes(trial[order])).all()
    return order if is_straight else np.argsort(person, kind="stable")


def _changes(values: np.ndarray) -> np.ndarray:
    return np.append(True, values[1:] != values[:-1])
