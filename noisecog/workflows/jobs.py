"""Long runs: doing whatever is still missing, piece by piece."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from noisecog.data.writing import staged, write_csv
from noisecog.engine.progress import announce
from noisecog.engine.shards import Shard
from noisecog.workflows.pieces import Pieces, Plan, overlap

SO_FAR = "summary-so-far.csv"
Tables = dict[str, pd.DataFrame]


@dataclass(frozen=True)
class Stretch:
    """Consecutive items that are computed in the same way.

    Attributes:
        piece: The most items to compute at once.
        compute: Gives the tables of the items at these places in the stretch. An item's rows must
            not depend on the others, as a run may be cut anywhere.
    """

    count: int
    piece: int
    compute: Callable[[np.ndarray], Mapping[str, pd.DataFrame]]


@dataclass(frozen=True)
class Job:
    """A plan, and the way to carry it out.

    Attributes:
        stretches: Made one at a time, so that each can let go of what it holds.
        summarize: Sums up the pieces so far, for those who cannot wait.
    """

    plan: Plan
    stretches: Iterable[Stretch]
    summarize: Callable[[Pieces], pd.DataFrame] | None = None


def work(job: Job, pieces: Pieces, shard: Shard) -> None:
    """Add the pieces of `shard` that are missing."""
    gaps = pieces.missing(shard.items(job.plan.count))
    planned, label = sum(map(len, gaps)), job.plan.noun.capitalize()
    announce(label, planned=planned)
    first = done = summarized = 0
    for stretch in job.stretches:
        for gap in (overlap(x, range(first, first + stretch.count)) for x in gaps):
            for items in (gap[i : i + stretch.piece] for i in range(0, len(gap), stretch.piece)):
                pieces.add(items, stretch.compute(np.arange(items.start, items.stop) - first))
                announce(label, finished=len(items))
                done += len(items)
                # At each doubling, so that all summaries together cost about as much as the last.
                if shard.number == 1 and 2 * summarized <= done < planned:
                    _write_summary(job, pieces)
                    summarized = done
        first += stretch.count


def in_memory(job: Job) -> Pieces:
    """Do all of a job, and save nothing."""
    pieces = Pieces(job.plan)
    work(job, pieces, Shard())
    return pieces


def _write_summary(job: Job, pieces: Pieces) -> None:
    """Of all pieces on disk, those of other shards included."""
    if job.summarize and pieces.folders:
        with staged(pieces.folders[0]) as scratch:
            write_csv(job.summarize(Pieces(job.plan, pieces.folders)), scratch / SO_FAR)
