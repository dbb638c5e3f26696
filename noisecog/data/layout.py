"""Laying a tidy table out as padded arrays, shaped (participants, blocks, trials)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.core.trials import Rows
from noisecog.data import vectors
from noisecog.data.blocks import in_order_presented
from noisecog.data.files import natural
from noisecog.data.source import MOST_ROWS, plain
from noisecog.data.table import KEYS, Table

MOST_TRIALS = 100_000
"""The most trials for one participant, counting every block as long as the longest."""
_FREE_PADDING = 20_000  # Trials. Less than this costs less than compiling for another shape.


@dataclass(frozen=True)
class Cohort:
    """Participants who are padded to one shape.

    Attributes:
        members: Their places among all participants.
        source_rows: Each trial's row in the table, or −1 where it has none.
        trials: The columns, in float64 and the data's units, and `present`.
    """

    members: np.ndarray
    source_rows: np.ndarray
    trials: dict[str, np.ndarray]


@dataclass(frozen=True)
class Layout:
    """A data set in the forms that models need, and anything a user should know about it.

    Attributes:
        participants: One for each set of parameters. With `by`, a person comes once for each of
            their `conditions`.
        owners: For each row of the table, its place among `participants`.
    """

    participants: pd.Index
    cohorts: tuple[Cohort, ...]
    rows: Rows
    notes: tuple[str, ...]
    owners: np.ndarray
    by: str | None
    conditions: pd.Index

    @property
    def identities(self) -> pd.Index:
        """A different name for each of `participants`."""
        if self.by is None:
            return self.participants
        return self.participants.astype("str") + "/" + self.conditions.astype("str")

    def labels(self, members: np.ndarray) -> pd.DataFrame:
        """The first columns of a table about these participants, indexed by their places."""
        conditions = {self.by: self.conditions[members]} if self.by else {}
        return pd.DataFrame({"participant": self.participants[members], **conditions}, members)


def lay_out(
    table: Table,
    names: Iterable[str],
    *,
    one_shape: bool = False,
    by: str | None = None,
    in_sequence: bool = True,
) -> Layout:
    """Sort trials into blocks and participants, and pad the columns `names`.

    Each value of the column `by` starts a participant afresh. If trials are `in_sequence`, so
    that each depends on those before, the values may not alternate within a block. If the
    order matters across blocks, those that have words for labels stay in the order they came in.
    """
    frame, is_ordered = table.frame, table.order != "nowhere"
    person, participants = _number(frame["participant"])
    block, trial = _number(frame["block"])[0], frame["trial"].to_numpy()
    if table.order == "across blocks" and frame["block"].dtype.kind not in "iuf":
        block = in_order_presented(person, block, trial)
    conditions = pd.Index([])
    if by:
        condition, conditions = _number(frame[by])
        if in_sequence:
            _check_unmixed(table, by, np.stack([trial, block, person]), condition)
        pairs, person = np.unique(person * len(conditions) + condition, return_inverse=True)
        participants = participants[pairs // len(conditions)]
        conditions = conditions[pairs % len(conditions)]
    owners = person
    pair = person * (block.max() + 1) + block
    is_sorted = ((np.diff(pair) > 0) | (np.diff(pair) == 0) & (np.diff(trial) > 0)).all()
    order = np.arange(len(pair)) if is_sorted else _sort(pair, trial)
    if not is_sorted:
        person, block, trial = person[order], block[order], trial[order]
    new_person = np.diff(person, prepend=-1) != 0
    new_block = new_person | (np.diff(block, prepend=-1) != 0)
    steps = np.diff(trial)[~new_block[1:]]
    if not steps.all():
        second = np.flatnonzero(~new_block)[np.argmin(steps != 0)]
        raise _duplicate(table, int(order[second - 1]), int(order[second]))

    advance = np.zeros(len(order), np.int64)
    has_holes = is_ordered and (in_sequence or not by)
    advance[~new_block] = _trials_apart(steps) if has_holes else 1
    position, starts = _count_since(advance, new_block), np.flatnonzero(new_block)
    ranks = _count_since(np.ones(len(starts), int), new_person[starts])
    if block.max() < 1.5 * (ranks.max() + 1):
        rank = block  # People share their blocks, so one who lacks a block keeps a gap for it.
    else:
        rank = np.repeat(ranks, np.diff(starts, append=len(order)))
    firsts = np.flatnonzero(new_person)
    shapes = np.stack([np.maximum.reduceat(x, firsts) + 1 for x in (rank, position)], axis=1)
    _check_size(table, shapes, participants, order[firsts], one_shape)

    for name, columns in table.vectors.items():
        vectors.check_size(table.name, name, int(shapes.prod(1).sum()), len(columns))
    values = {name: table.numbers(name) for name in names}
    cohorts = []
    for members in [np.arange(len(shapes))] if one_shape else _similar_shapes(shapes):
        shape = (len(members), *shapes[members].max(0))
        if len(members) == len(shapes) and math.prod(shape) == len(order):
            source_rows = order.reshape(shape)
        else:
            places, source_rows = np.full(len(shapes), -1), np.full(shape, -1)
            places[members] = np.arange(len(members))
            mine = places[person] >= 0
            source_rows[places[person[mine]], rank[mine], position[mine]] = order[mine]
        present = np.logical_or.accumulate(source_rows[..., ::-1] >= 0, axis=-1)[..., ::-1]
        trials = {name: column[source_rows] for name, column in values.items()}
        for column in trials.values():
            column[source_rows < 0] = np.nan
        cohorts.append(Cohort(members, source_rows, trials | {"present": present}))

    notes = [*table.notes]
    if skipped := int((advance[~new_block] - 1).sum()):
        notes.append(
            f"The trial numbers skip {skipped:,} trials. They count as trials with no response "
            "and nothing shown; to do better, add their rows and leave only the response empty."
        )
    if "trial" in table.absent and is_ordered:
        notes.append("There is no trial column, so the rows are taken in their order.")
    if "block" in table.absent and is_ordered:
        notes.append("There is no block column, so each participant's trials form one block.")
    rows = flatten(cohort.trials for cohort in cohorts)
    return Layout(participants, tuple(cohorts), rows, tuple(notes), owners, by, conditions)


def flatten(batches: Iterable[dict[str, np.ndarray]]) -> Rows:
    """The present trials of padded batches, one after another."""
    parts = []
    for trials in batches:
        present = trials["present"]
        block, trial = np.ogrid[: present.shape[1], : present.shape[2]]
        kept = slice(None) if present.all() else present.ravel()
        marks = {"block": block, "block_start": trial == 0}
        columns = trials | {name: np.broadcast_to(x, present.shape) for name, x in marks.items()}
        parts.append({name: x.reshape(-1, *x.shape[3:])[kept] for name, x in columns.items()})
    if len(parts) == 1:
        return parts[0]
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _number(labels: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """Codes in natural order, with p2 before p10, so that the order of the rows never matters."""
    codes, names = pd.factorize(labels, sort=True)
    if not pd.api.types.is_string_dtype(names):
        return codes, names
    order = sorted(range(len(names)), key=list(map(natural, names)).__getitem__)
    return np.argsort(order)[codes], names[order]


def _sort(block: np.ndarray, trial: np.ndarray) -> np.ndarray:
    """One key sorts ten times as fast as two."""
    span = int(trial.max()) - int(trial.min()) + 1
    if trial.dtype.kind != "i" or span * (int(block.max()) + 1) * len(trial) >= 2**63:
        return np.lexsort((trial, block))
    keys = (block * span + trial - trial.min()) * len(trial) + np.arange(len(trial))
    return np.sort(keys) % len(trial)


def _check_unmixed(table: Table, by: str, keys: np.ndarray, condition: np.ndarray) -> None:
    """Conditions may follow each other, or each number the same trials afresh."""
    trials = pd.DataFrame(keys.T, columns=KEYS[::-1]).assign(condition=condition)
    blocks = [trials["participant"], trials["block"]]
    are_afresh = trials.duplicated(list(KEYS)).groupby(blocks).transform("any")
    ordered = trials[~are_afresh].sort_values(list(KEYS)).drop(columns="trial")
    returns = ordered.duplicated() & (ordered != ordered.shift()).any(axis=1)
    if returns.any():
        raise InputError(
            f"{table.at(returns.idxmax())}: {by} changes back and forth within a block. A learner "
            "carries its beliefs from trial to trial, so --by needs whole blocks or sessions."
        )


def _trials_apart(steps: np.ndarray) -> np.ndarray | int:
    """Holes in regular numbering are skipped trials. Irregular numbers only give the order."""
    if not steps.size or steps.dtype.kind != "i":
        return 1
    if steps.min() == steps.max():
        return 1
    sizes, counts = np.unique(steps, return_counts=True)
    usual = sizes[counts.argmax()]
    return 1 if (sizes % usual).any() else np.minimum(steps // usual, MOST_TRIALS)


def _count_since(steps: np.ndarray, restart: np.ndarray) -> np.ndarray:
    total, starts = np.cumsum(steps), np.flatnonzero(restart)
    total -= np.repeat(total[starts], np.diff(starts, append=len(total)))
    return total


def _similar_shapes(shapes: np.ndarray) -> list[np.ndarray]:
    """Group participants so that padding at most doubles the work."""
    distinct, kind, counts = np.unique(shapes, axis=0, return_inverse=True, return_counts=True)
    groups: list[list[int]] = []
    for index in np.argsort(-distinct.prod(1), kind="stable"):
        for group in groups:
            joined = [*group, index]
            padded = counts[joined].sum() * distinct[joined].max(0).prod()
            if padded <= 2 * counts[joined] @ distinct[joined].prod(1) + _FREE_PADDING:
                group.append(index)
                break
        else:
            groups.append([index])
    return [np.flatnonzero(np.isin(kind, group)) for group in groups]


def _check_size(
    table: Table,
    shapes: np.ndarray,
    participants: pd.Index,
    first_rows: np.ndarray,
    one_shape: bool,
) -> None:
    sizes = shapes.prod(1)
    largest = sizes.argmax()
    total = len(shapes) * shapes.max(0).prod() if one_shape else sizes.sum()
    if sizes[largest] > MOST_TRIALS or total > 2 * MOST_ROWS:
        blocks, length = shapes[largest]
        raise InputError(
            f"{table.at(first_rows[largest])}: participant {participants[largest]} has {blocks:,} "
            f"blocks of up to {length:,} trials, counting skipped trial numbers. The limits are "
            f"{MOST_TRIALS:,} trials a participant and {2 * MOST_ROWS:,} in all, padding included."
        )


def _duplicate(table: Table, first: int, second: int) -> InputError:
    keys = [key for key in KEYS if key not in table.absent]
    trial = ", ".join(f"{key} {table.frame[key].iloc[second]}" for key in keys)
    hints = "".join(f" There is no {key} column: see --column." for key in sorted(table.absent))
    others = [
        x for x in table.frame if plain(x).startswith(("session", "visit", "condition", "day"))
    ]
    hints += "".join(f" If {name} tells repeats apart, `fit` takes --by {name}." for name in others)
    return InputError(
        f"{table.at(second)}: duplicate trial ({trial}), first at {table.at(first)}.{hints}"
    )
