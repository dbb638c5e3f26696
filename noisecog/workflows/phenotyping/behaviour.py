"""Model-free learning rates, and the people who are blind to one kind of noise."""

import jax
import numpy as np
import pandas as pd
from jax import Array

from noisecog.core.trials import Trials
from noisecog.data.layout import MOST_TRIALS
from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.statistics import learning
from noisecog.workflows.choices import Setup
from noisecog.workflows.dataset import CONDITIONS, Dataset

BLIND = ("volatility-blind", "stochasticity-blind")
_LEVELS = dict.fromkeys(("low", "small", "stable"), 0.0) | dict.fromkeys(
    ("high", "large", "volatile"), 1.0
)


def learning_rates(found: Dataset, setup: Setup) -> pd.DataFrame:
    """A row for each person and block."""
    period, tables = setup.problem.settings["period"], []
    for cohort in found.layout.cohorts:
        values = {"learning_rate": measure(setup.trials(cohort.trials), period)}
        tables.append(
            label_blocks(
                found.table.frame, cohort.members, cohort.source_rows, found.layout.by, values
            )
        )
    return pd.concat(tables).sort_index().reset_index(drop=True)


def measure(trials: Trials, period: float | None) -> np.ndarray:
    """Shaped (people, blocks), from trials in standard units."""
    items, size = (trials["outcome"], trials["response"]), lanes(trials["present"][0].size)
    return map_chunks(_rates, period, items, size=size, label="Measuring learning rates")


def label_blocks(
    frame: pd.DataFrame,
    members: np.ndarray,
    source_rows: np.ndarray,
    by: str | None,
    values: dict[str, np.ndarray],
) -> pd.DataFrame:
    """Values shaped (people, blocks), beside each block's labels and any conditions it has."""
    last = source_rows.max(-1)
    kept = last >= 0
    table = frame[list(dict.fromkeys(["participant", by or "block", "block"]))].take(last[kept])
    for name in (x for x in CONDITIONS if x in frame):
        rows = np.where(source_rows >= 0, source_rows, last[..., None])[kept]
        codes = pd.factorize(frame[name].take(rows.ravel()))[0].reshape(rows.shape)
        # A quantity that changes within a block is no condition of it.
        table[name] = frame[name].take(last[kept]).where((codes == codes[:, :1]).all(1))
    table.index = (members[:, None] * MOST_TRIALS + np.arange(kept.shape[1]))[kept]  # In order.
    return table.assign(**{name: np.asarray(x, float)[kept] for name, x in values.items()})


def phenotypes(rates: pd.DataFrame, keys: list[str]) -> pd.DataFrame | None:
    """Each person's effects of the two conditions, if both vary between their blocks.

    The groups are those of Chen & Piray (2026). With B the mean effect over people, the
    volatility-blind have both effects below B of stochasticity, and the stochasticity-blind both
    above B of volatility.
    """
    people = [rates[key] for key in keys]
    effects = {}
    for name in CONDITIONS:
        level = _as_levels(rates.get(name, pd.Series(np.nan, rates.index)))
        own, rate = level.groupby(people), rates["learning_rate"]
        middle = (own.transform("min") + own.transform("max")) / 2
        high, low = (rate.where(x).groupby(people).mean() for x in (level > middle, level < middle))
        effects[f"{name.removeprefix('true_')}_effect"] = high - low
    table = pd.DataFrame(effects)
    if table.dropna().empty:
        return None
    volatility, stochasticity = table.mean()
    is_blind = [table.max(axis=1) < stochasticity, table.min(axis=1) > volatility]
    # If the cohort does not show the usual effects, someone could qualify as both.
    is_blind = [is_blind[0] & ~is_blind[1], is_blind[1] & ~is_blind[0]]
    group = pd.Series(np.select(is_blind, BLIND, "neither"), table.index, "str")
    table["phenotype"] = group.where(table.notna().all(axis=1))
    table.insert(0, "learning_rate", rates["learning_rate"].groupby(people).mean())
    return table.reset_index()


def _as_levels(column: pd.Series) -> pd.Series:
    if column.dtype.kind in "biuf":
        return column.astype(float)
    return column.astype("str").str.lower().map(_LEVELS).astype(float)


@compiled
def _rates(period: float | None, items: tuple[Array, Array]) -> Array:
    return jax.vmap(learning.learning_rates, (0, 0, None))(*items, period)
