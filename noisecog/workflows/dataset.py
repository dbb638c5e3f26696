"""Reading a data set for the models that will be fitted to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.data.layout import Layout, lay_out
from noisecog.data.table import Data, Table, read_table
from noisecog.workflows.choices import Choices, Setup

CONDITIONS = ("true_volatility", "true_stochasticity")
"""Columns that say what each block of a learning task was like."""
MOST_CONDITIONS = 50


@dataclass(frozen=True)
class Dataset:
    """The rows, the same as arrays, and what a user should know of how they were understood."""

    table: Table
    layout: Layout
    notes: tuple[str, ...]

    def resolve(self, choices: Choices) -> Setup:
        """A model's settings for these data."""
        try:
            setup = choices.resolve(self.layout.rows)
        except InputError as error:
            names = ", ".join(source.name for source in self.table.sources)
            raise InputError(f"{names}: {error}") from None
        setup.require_common_values()
        return setup


def read(
    models: Sequence[Model], data: Data, columns: Mapping[str, str], by: str | None = None
) -> Dataset:
    """Read and check every column that any of the models needs."""
    declared = {c.name: c for model in models for c in (*model.inputs, *model.responses)}
    if by in ("participant", "trial", *declared):
        raise InputError(f"--by takes a column of sessions or conditions, not {by}.")
    learns = any(model.predict for model in models)
    required = ["participant", "trial", *declared.values(), *[Column(by, "", labels=())] * bool(by)]
    optional = ["block"] * (by != "block")
    table = read_table(data, required, optional, columns, carried=["rt", *CONDITIONS] * learns)
    if by and not 1 < len(table.labels[by]) <= MOST_CONDITIONS:
        count = len(table.labels[by])
        raise InputError(f"--by {by}: it has {count:,} values, but needs 2 to {MOST_CONDITIONS}.")
    layout = lay_out(table, declared, by=by, in_sequence=learns)
    numbered = [
        f"Estimates for each {column.name} are numbered: "
        + ", ".join(f"{n} is {x}" for n, x in enumerate(table.labels[column.name], start=1))
        + "."
        for column in declared.values()
        if column.labels == ()
    ]
    return Dataset(table, layout, (*layout.notes, *numbered))
