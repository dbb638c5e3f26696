"""What a study is: parts that each test a few claims, on people's data or on simulations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.declarations import Column
from noisecog.models import get_model
from noisecog.statistics.recovery import mean
from noisecog.workflows import simulation
from noisecog.workflows.choices import choose

SURE = 3.0
"""How many standard errors make a difference real."""


class Finding(NamedTuple):
    """A claim, what was measured, and whether that bears the claim out."""

    finding: str
    published: str
    measured: str
    holds: Any


class DataFile(NamedTuple):
    """A public data set: its place in the data folder, the columns needed, and whom to credit."""

    path: str
    columns: Sequence[str | Column]
    credit: str


@dataclass(frozen=True)
class Part:
    """`run(seed, table)` gives findings, and perhaps a figure. `table` is the `data`, if any."""

    title: str
    run: Callable[[int, pd.DataFrame], tuple[list[Finding], Figure | None]]
    data: DataFile | None = None


@dataclass(frozen=True)
class Study:
    """One paper."""

    name: str
    summary: str
    parts: tuple[Part, ...]


def simulate(
    model: str, agents: int, seed: int, design: pd.DataFrame | None = None, **values: Any
) -> simulation.Simulation:
    """As the verb does. `preset` and `priors` may be among the values."""
    options = {name: values.pop(name, None) for name in ("preset", "priors")}
    choices = choose(
        get_model(model), values, seed=seed, with_task=True, takes_defaults=True, **options
    )
    return simulation.simulate(choices, agents, design, {}, as_table=False)


class Mean(NamedTuple):
    """A mean over independent people or agents, with its standard error."""

    value: float
    error: float

    @classmethod
    def of(cls, values: Any) -> "Mean":
        values = np.asarray(values, float)
        return cls(*mean(values[~np.isnan(values)]))

    def above(self, level: float = 0.0) -> bool:
        return self.value - level > SURE * self.error

    def below(self, level: float = 0.0) -> bool:
        return level - self.value > SURE * self.error

    def __str__(self) -> str:
        digits = int(np.clip(np.ceil(-np.log10(self.error)) + 1, 1, 4)) if self.error > 0 else 3
        return f"{self.value:.{digits}f} (SE {self.error:.{digits}f})"
