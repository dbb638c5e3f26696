"""Passing over missing values, in one agent's trials and in a whole data set's rows."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.trials import Rows, Trials


def are_known(trials: Trials, *names: str) -> Array:
    """The trials that have all of these columns."""
    return ~jnp.isnan(jnp.stack([trials[name] for name in names])).any(0)


def where_known(values: Array, trials: Trials, *names: str) -> Array:
    """Emptied on the trials that lack any of these columns."""
    return jnp.where(are_known(trials, *names), values, jnp.nan)


def known(rows: Rows, *names: str) -> np.ndarray:
    """These columns, one to a row, without the trials that lack any. A design has no responses."""
    if not all(name in rows for name in names):
        return np.zeros((len(names), 0))
    columns = np.stack([rows[name] for name in names])
    return columns[:, ~np.isnan(columns).any(0)]
