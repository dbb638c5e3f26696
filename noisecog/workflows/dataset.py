"""Reading a data set for the models that will be fitted to it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Order
from noisecog.data.files import Data
from noisecog.data.layout import Layout, lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import Table, read_table
from noisecog.statistics.circularity import likely_period
from noisecog.workflows import timing
from noisecog.workflows.choices import Choices, Setup

CONDITIONS = ("true_volatility", "true_stochasticity")
"""Columns that say what each block of a learning task was like."""
MOST_CONDITIONS = 50


@dataclass(frozen=True)
class Dataset:
    """The rows, the same as arrays, and what a user should know of how they were understood.

    Attributes:
        troubles: For each participant, why their responses cannot be used, or else empty text.
    """

    table: Table
    layout: Layout
    troubles: np.ndarray
    notes: tuple[str, ...]

    def has_responses(self, model: Model) -> np.ndarray:
        """Who has any that can be used."""
        answered = np.any([~np.isnan(self.table.numbers(c.name)) for c in model.responses], axis=0)
        return (np.bincount(self.layout.owners, answered) > 0) & (self.troubles == "")

    def resolve(self, choices: Choices) -> Setup:
        """A model's settings for these data."""
        try:
            setup = choices.resolve(self.layout.rows)
        except InputError as error:
            raise InputError(f"{self.table.name}: {error}") from None
        setup.require_common_values()
        return setup

    def screened(self, *setups: Setup) -> Dataset:
        """With the troubles that these models find. If they leave no one, the data are refused."""
        cohorts, troubles = self.layout.cohorts, self.troubles.copy()
        owners = np.concatenate(
            [x.members.repeat(x.trials["present"].sum((1, 2))) for x in cohorts]
        )
        for setup in setups:
            model = setup.problem.model
            found = model.screen(setup.settings, setup.choices.fixed, self.layout.rows, owners)
            if not np.any(list(found.values())):
                continue
            causes, usable = (
                np.select(list(found.values()), list(found), ""),
                self.has_responses(model),
            )
            if usable.any() and (causes[usable] != "").all():
                names, counts = np.unique(causes[usable], return_counts=True)
                raise InputError(f"{self.table.name}: {names[counts.argmax()]}.")
            is_new = usable & (causes != "") & (troubles == "")
            troubles[is_new] = [f"no estimate: {cause}" for cause in causes[is_new]]
        return replace(self, troubles=troubles)


def read(
    choices: Sequence[Choices], data: Data, reading: Reading, by: str | None = None
) -> Dataset:
    """Read and check every column that any of the models needs."""
    models = [chosen.model for chosen in choices]
    declared = _columns_of(models)
    if by in ("participant", "trial", *declared):
        raise InputError(f"--by takes a column of sessions or conditions, not {by}.")
    if by in ("status", "n_trials", *(name for model in models for name in model.unit_of)):
        raise InputError(
            f"--by {by}: the results need that name. Write --by condition --column condition={by}."
        )
    learns = any(model.predict for model in models)
    if reading.timing and not learns:
        raise InputError("--timing is for learners, whose responses predict outcomes.")
    if reading.log and any(model.log_likelihood for model in models):
        raise InputError("--log is for samplers and their rivals, whose responses have any scale.")
    required: list[str | Column] = ["participant", *declared.values()]
    required += [Column(by, "", labels=())] if by else []
    optional = ["trial", *["block"] * (by != "block")]
    carried = ["rt", *CONDITIONS] * learns
    order = max((model.order for model in models), key=get_args(Order).index)
    table = read_table(data, required, optional, reading, carried, by, order)
    responses = [column.name for column in models[0].responses]
    if not {*responses} & {*table.headers}:
        raise InputError(
            f"{table.name}: has none of the columns {', '.join(responses)}. See --column."
        )
    if by and not 1 < len(table.labels[by]) <= MOST_CONDITIONS:
        count = len(table.labels[by])
        raise InputError(f"--by {by}: it has {count:,} values, but needs 2 to {MOST_CONDITIONS}.")
    layout = lay_out(table, declared, by=by, in_sequence=learns)
    if reading.timing == "after":
        table = timing.move_to_next_row(table, layout)
        layout = lay_out(table, declared, by=by)

    numbered = [
        f"Estimates for each {column.name} are numbered: "
        + ", ".join(f"{n} is {x}" for n, x in enumerate(table.labels[column.name], start=1))
        + "."
        for column in declared.values()
        if column.labels == () and column.numbers_estimates
    ]
    found = Dataset(
        table, layout, np.full(len(layout.participants), "", object), (*layout.notes, *numbered)
    )
    if not learns or reading.timing:
        return found
    given = next(chosen for chosen in choices if chosen.model.predict).settings
    if "period" not in given and likely_period(layout.rows):
        return found  # `resolve` asks for the period, without which the timing cannot be judged.
    return replace(found, troubles=timing.screen(table, layout, given.get("period")))


def _columns_of(models: Sequence[Model]) -> dict[str, Column]:
    """Each column once. It is optional only if it is so for every model that reads it."""
    declared: dict[str, Column] = {}
    for column in (c for model in models for c in (*model.inputs, *model.responses)):
        earlier = declared.get(column.name, column)
        kinds = {(bool(c.options), c.is_vector, c.labels is None) for c in (earlier, column)}
        if len(kinds) > 1:
            raise InputError(
                f"These models read {column.name} as different kinds of column, so they cannot "
                "be compared on the same data."
            )
        declared[column.name] = replace(
            column,
            default=None if earlier.default is None else column.default,
            options=min(earlier.options, column.options),
        )
    return declared
