"""Showing how data were understood, without fitting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.workflows import dataset
from noisecog.workflows.choices import Choices


@dataclass(frozen=True, eq=False, repr=False)
class DataCheck:
    """What `check` found.

    Attributes:
        columns: One row for each role that was found: its header, missing values and range.
        participants: One row each: blocks, trials, missing values and a status.
        trials: The rows as a fit would read them.
        settings: As they would be resolved.
    """

    columns: pd.DataFrame
    participants: pd.DataFrame
    trials: pd.DataFrame
    settings: dict[str, Any]
    files: list[str]
    notes: list[str]

    def __repr__(self) -> str:
        return f"<DataCheck: {len(self.participants)} participants, {len(self.trials):,} rows>"


def inspect(choices: Choices, data: Data, reading: Reading, by: str | None) -> DataCheck:
    """Do all that a fit does before it runs the model."""
    found, model = dataset.read([choices], data, reading, by), choices.model
    settings, frame, layout = found.resolve(choices).settings, found.table.frame, found.layout
    names = [c.name for c in (*model.inputs, *model.responses) if c.name in found.table.headers]

    people = layout.labels(np.arange(len(layout.participants)))
    counts = np.empty((len(people), 2 + len(names)), np.int64)
    for cohort in layout.cohorts:
        present = cohort.trials["present"]
        missing = [(present & np.isnan(cohort.trials[name])).sum((1, 2)) for name in names]
        counts[cohort.members] = np.transpose(
            [present.any(-1).sum(1), present.sum((1, 2)), *missing]
        )
    people[["blocks", "trials", *(f"missing_{name}" for name in names)]] = counts
    lacks = [counts[:, 2 + index] == counts[:, 1] for index in range(len(names))]
    status = np.select(lacks, [f"no usable {name}s" for name in names], "ok")
    people["status"] = np.where(found.troubles == "", status, found.troubles).astype(str)

    def describe(column: pd.Series) -> tuple[int, str]:
        gaps = int(np.count_nonzero(column.isna()))
        if column.dtype.kind in "if" and column.name not in ("participant", "block"):
            low, high = (end.reduce(column.to_numpy()) for end in (np.fmin, np.fmax))
            return gaps, f"{low:g} to {high:g}"
        labels = people.get(column.name, column).unique()
        shown = ", ".join(map(str, labels[:4])) + f", … ({len(labels):,} in all)" * (
            len(labels) > 4
        )
        return gaps, shown

    rows = [(role, header, *describe(frame[role])) for role, header in found.table.headers.items()]
    columns = pd.DataFrame(rows, columns=["role", "header", "missing", "values"])
    files = [source["name"] for source in found.table.inputs]
    return DataCheck(columns, people, frame, dict(settings), files, list(found.notes))
