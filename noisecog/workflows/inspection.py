"""Showing how data were understood, without fitting."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecog.data import options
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
    setup = found.resolve(choices)
    found, settings, table, layout = (
        found.screened(setup),
        setup.settings,
        found.table,
        found.layout,
    )
    frame = table.frame
    names = [c.name for c in (*model.inputs, *model.responses) if c.name in found.table.headers]

    people = layout.labels(np.arange(len(layout.participants)))
    counts = np.empty((len(people), 2 + len(names)), np.int64)
    for cohort in layout.cohorts:
        present = cohort.trials["present"]
        empty = (np.isnan(cohort.trials[x]).reshape(*present.shape, -1).all(-1) for x in names)
        missing = [(present & x).sum((1, 2)) for x in empty]
        counts[cohort.members] = np.transpose(
            [present.any(-1).sum(1), present.sum((1, 2)), *missing]
        )
    people[["blocks", "trials", *(f"missing_{name}" for name in names)]] = counts
    needed = [c.name for c in (*model.inputs, *model.responses) if c.default is None]
    lacks = [(counts[:, 2 + i] == counts[:, 1]) & (x in needed) for i, x in enumerate(names)]
    status = np.select(lacks, [f"no usable {name}s" for name in names], "ok")
    people["status"] = np.where(found.troubles == "", status, found.troubles).astype(str)

    def describe(role: str) -> tuple[int, str]:
        if role in table.codings:
            return int(np.isnan(table.numbers(role)).sum()), options.describe(table.codings[role])
        if role in table.vectors:
            values = table.numbers(role)
            gaps = int(np.isnan(values).all(1).sum())
            return gaps, f"{_range(values)}, up to {values.shape[1]} a trial"
        column = frame[role]
        gaps = int(np.count_nonzero(column.isna()))
        if column.dtype.kind in "if" and column.name not in ("participant", "block"):
            return gaps, _range(column.to_numpy())
        labels = people.get(column.name, column).unique()
        shown = ", ".join(map(str, labels[:4])) + f", … ({len(labels):,} in all)" * (
            len(labels) > 4
        )
        return gaps, shown

    rows = [(role, header, *describe(role)) for role, header in table.headers.items()]
    columns = pd.DataFrame(rows, columns=["role", "header", "missing", "values"])
    files = [source["name"] for source in found.table.inputs]
    return DataCheck(columns, people, frame, dict(settings), files, list(found.notes))


def _range(values: np.ndarray) -> str:
    low, high = (end.reduce(values, axis=None) for end in (np.fmin, np.fmax))
    return f"{low:g} to {high:g}"
