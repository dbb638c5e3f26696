"""Working out where blocks begin, when no column simply numbers them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data.roles import BLOCK_START, Roles, free_name
from noisecog.data.source import plain

_SHORTEST_BLOCK = 5  # Labels that change sooner are interleaved, or the rows are shuffled.


def settle(
    frame: pd.DataFrame,
    people: list[Any],
    files: np.ndarray,
    within: list[str],
    absent: set[str],
    roles: Roles,
    at: Callable[[int], str],
) -> list[str]:
    """Make `block` identify a block, in place, and say what that took.

    `people` are the columns that identify a participant, `files` has each row's source, and
    `within` names what the files' names said of sessions and runs.
    """

    def person() -> np.ndarray:
        return frame.groupby(people, sort=False).ngroup().to_numpy()

    trial = np.arange(len(frame)) if "trial" in absent else frame["trial"].to_numpy()
    if BLOCK_START in frame:
        if "block" not in absent:
            frame[free_name("block", frame.columns)] = frame["block"]
        flags = frame[BLOCK_START].isin([True, "True"]).to_numpy()
        frame["block"] = _from_flags(person(), trial, flags)
        absent.discard("block")
        return []
    if within and len(frame[within].drop_duplicates()) > 1:
        parts = [
            frame[x].astype("str").fillna("")
            for x in (*within, *["block"] * ("block" not in absent))
        ]
        frame["block"] = parts[0].str.cat(parts[1:], sep="/") if parts[1:] else parts[0]
        absent.discard("block")
        return [f"Each {' and '.join(within)} in the files' names has blocks of its own."]
    if "block" in absent:
        return []
    if _are_flags(frame["block"]):
        raise InputError(
            f"{at(0)}: block seems to flag each block's first row, rather than to name the block. "
            f"Give it as --column {BLOCK_START}={roles.headers['block']}."
        )
    if not _may_return(frame[[*people, "block"]], trial):
        return []
    # The same block in two files is more likely a mistake.
    owner = person() * (files[-1] + 1) + files
    content = frame[[name for name in roles.values if name in frame]]
    numbers = _occurrences(owner, pd.factorize(frame["block"])[0], trial, content)
    if numbers is None:
        return []
    text, row = frame["block"].astype("str"), int((numbers > 1).argmax())
    frame["block"] = text.where(numbers == 1, text + " (" + pd.Series(numbers).astype("str") + ")")
    return [
        f"Block labels come round again, first at {at(row)}. Each return starts a new block, "
        f"named as in “{frame['block'][row]}”. To fit sessions apart, see --by."
    ]


def join_sessions(frame: pd.DataFrame, people: list[str]) -> list[str]:
    """If blocks are numbered within a column of sessions, make that part of `block`, in place."""
    keys = [*people, "block", "trial"]
    sessions = [x for x in frame if plain(x).startswith(("session", "visit", "day"))]
    for name in sessions if sessions and frame.duplicated(keys).any() else ():
        if frame[name].notna().all() and not frame.duplicated([*keys, name]).any():
            frame["block"] = frame[name].astype("str") + "/" + frame["block"].astype("str")
            return [f"Each {name} has blocks of its own, named as in “{frame['block'][0]}”."]
    return []


def in_order_presented(person: np.ndarray, block: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """Each row's block, counted from 0 within each person in the order in which they met them."""
    order = _as_presented(person, trial)
    met = np.empty(len(order), np.int64)
    met[order] = pd.factorize((person * (block.max() + 1) + block)[order])[0]
    return met - pd.Series(met).groupby(person).transform("min").to_numpy()


def _from_flags(person: np.ndarray, trial: np.ndarray, flags: np.ndarray) -> np.ndarray:
    """Each row's block, counted from 1 within each person, from a flag on each first row."""
    order = _as_presented(person, trial)
    is_new_person = _changes(person[order])
    count = np.cumsum(flags[order] | is_new_person)
    blocks = np.empty(len(order), np.int64)
    blocks[order] = count - np.maximum.accumulate(np.where(is_new_person, count, 0)) + 1
    return blocks


def _are_flags(labels: pd.Series) -> bool:
    """Whether supposed labels of blocks only mark their first rows."""
    values = labels.to_numpy() if labels.dtype.kind in "bi" else np.array([2])
    if values.min() != 0 or values.max() != 1 or values.mean() > 1 / _SHORTEST_BLOCK:
        return False
    return bool(values[0] and values.sum() > 1 and not (values[1:] & values[:-1]).any())


def _may_return(labels: pd.DataFrame, trial: np.ndarray) -> bool:
    """A quick look at whether any block's rows come in more than one rising stretch."""
    starts = np.append(True, trial[1:] <= trial[:-1])
    for _, column in labels.items():
        starts[1:] |= np.asarray(column.array[1:] != column.array[:-1])
    if starts.mean() > 1 / _SHORTEST_BLOCK:  # Shuffled rows tell only if numbered straight through.
        people = math.prod(column.nunique() for _, column in labels.iloc[:, :-1].items())
        return bool(people * (np.ptp(trial) + 1) >= len(trial) or trial.dtype.kind == "f")
    return bool(labels[starts].duplicated().any())


def _occurrences(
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
