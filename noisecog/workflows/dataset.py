"""Reading a data set for the models that will be fitted to it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.data.layout import Layout, lay_out
from noisecog.data.table import Data, Table, read_table
from noisecog.workflows.choices import Choices, Setup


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


def read(models: Sequence[Model], data: Data, columns: Mapping[str, str]) -> Dataset:
    """Read and check every column that any of the models needs."""
    declared = {c.name: c for model in models for c in (*model.inputs, *model.responses)}
    table = read_table(data, ["participant", "trial", *declared.values()], ["block"], columns)
    layout = lay_out(table, declared)
    numbered = [
        f"Estimates for each {column.name} are numbered: "
        + ", ".join(f"{n} is {x}" for n, x in enumerate(table.labels[column.name], start=1))
        + "."
        for column in declared.values()
        if column.labels == ()
    ]
    return Dataset(table, layout, (*layout.notes, *numbered))
