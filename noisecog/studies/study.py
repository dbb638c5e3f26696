"""What a study is: parts that each test a few claims, on people's data or on simulations."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.declarations import Column
from noisecog.core.model import Preset
from noisecog.data.reading import Reading
from noisecog.data.table import KEYS
from noisecog.models import get_model
from noisecog.statistics.recovery import mean
from noisecog.workflows import comparison, comparison_summary, fit_summary, fitting, simulation
from noisecog.workflows.choices import choose
from noisecog.workflows.jobs import in_memory
from noisecog.workflows.results import Comparison, FitResult

SIMULATIONS = 30_000
SURE = 3.0
"""How many standard errors make a difference real."""
ERRORS = 4.5
"""How many standard errors a simulated figure may be off by."""
_MAXIMUM_LIKELIHOOD = Preset("maximum-likelihood", "", {}, "maximum likelihood")


class Finding(NamedTuple):
    """A claim, what was measured, and whether that bears the claim out."""

    finding: str
    published: str
    measured: str
    holds: Any


class DataFile(NamedTuple):
    """A public data set: its place in the data folder, the columns needed, and whom to credit."""

    paths: str | tuple[str, ...]
    columns: Sequence[str | Column]
    credit: str

    def find(self, folder: Path) -> list[Path]:
        """The files, in `folder` or in the data set's own, or none if any is absent."""
        paths = [Path(x) for x in ([self.paths] if isinstance(self.paths, str) else self.paths)]
        for files in ([folder / x for x in paths], [folder.joinpath(*x.parts[1:]) for x in paths]):
            if all(file.is_file() for file in files):
                return files
        return []

    def __str__(self) -> str:
        return self.paths if isinstance(self.paths, str) else " and ".join(self.paths)


@dataclass(frozen=True)
class Part:
    """`run(seed, table)` gives findings, and any figures. `table` is the `data`, if any."""

    title: str
    run: Callable[[int, pd.DataFrame], tuple[list[Finding], Figure | list[Figure] | None]]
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
    return simulation.simulate(choices, agents, design, Reading(), as_table=False)


def fit(
    model: str, table: pd.DataFrame, seed: int, preset: str | None = None, **values: Any
) -> FitResult:
    """As the verb does."""
    choices = choose(get_model(model), values, seed=seed, preset=preset)
    return fit_summary.finish(in_memory(fitting.prepare(choices, table, Reading())))


def maximize(model: str, table: pd.DataFrame, **values: Any) -> pd.DataFrame:
    """Each participant's parameters of maximum likelihood, and its `log_likelihood`."""
    choices = replace(choose(get_model(model), values), preset=_MAXIMUM_LIKELIHOOD)
    return fit_summary.finish(in_memory(fitting.prepare(choices, table, Reading()))).participants


def compare(
    models: Sequence[str], table: pd.DataFrame, seed: int, log: bool = False, **values: Any
) -> Any:
    """As the verb does, for models with only a simulator."""
    values |= {"simulations": SIMULATIONS}
    choices = {name: choose(get_model(name), values, seed=seed) for name in models}
    job = comparison.prepare(choices, table, Reading(missing=("none",), log=log), held_out=False)
    return comparison_summary.finish(in_memory(job))


def winners(result: Comparison) -> pd.Series:
    """Each person's best account, even where none is good."""
    evidence = result.evidence.pivot(index="participant", columns="model", values="log_evidence")
    return evidence.dropna().idxmax(axis=1)


def listed(values: Any, form: str) -> str:
    """Numbers in one format, with commas between them."""
    return ", ".join(format(x, form) for x in values)


def generator(seed: int) -> np.random.Generator:
    """NumPy's, for any whole number."""
    return np.random.default_rng(seed % 2**32)


def open_line(truth: np.ndarray, runs: int, trials: int, seed: int) -> pd.DataFrame:
    """A design with a block for each (volatility, stochasticity), fresh outcomes, and no edges."""
    rng, shape = generator(seed), (runs, len(truth), trials)
    drift, scatter = (rng.normal(0, np.sqrt(x)[:, None], shape) for x in truth.T)
    keys = dict(zip(KEYS, np.indices(shape).reshape(3, -1), strict=True))
    return pd.DataFrame(keys | {"outcome": (drift.cumsum(-1) + scatter).ravel()})


class Mean(NamedTuple):
    """A mean over independent people or agents, with its standard error."""

    value: float
    error: float

    @classmethod
    def of(cls, values: Any) -> Mean:
        values = np.asarray(values, float)
        return cls(*mean(values[~np.isnan(values)]))

    def above(self, level: float = 0.0) -> bool:
        return self.value - level > SURE * self.error

    def below(self, level: float = 0.0) -> bool:
        return level - self.value > SURE * self.error

    def near(self, level: float) -> bool:
        return abs(self.value - level) < ERRORS * self.error

    def __str__(self) -> str:
        digits = int(np.clip(np.ceil(-np.log10(self.error)) + 1, 1, 4)) if self.error > 0 else 3
        return f"{self.value:.{digits}f} (SE {self.error:.{digits}f})"
