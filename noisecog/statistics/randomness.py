"""The measures of random generation of Castillo et al. (2024). All but `shape` take integers."""

import math

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.statistics.series import Series


def repetitions(series: Series) -> Array:
    """R: the share of items that repeat the one before."""
    changes = series.changes()
    return changes.mean(changes.values == 0)


def adjacencies(series: Series) -> Array:
    """A: the share of moves that go one up or one down. A repeat is no move."""
    moves = _moves(series)
    return (jnp.abs(moves) == 1).sum() / (moves != 0).sum()


def turning_points(series: Series) -> Array:
    """TP: the share of moves that reverse the one before."""
    moves = _moves(series)
    # Twice the place of the latest move, plus 1 if it went up.
    latest = jax.lax.cummax(jnp.where(moves != 0, 2 * jnp.arange(len(moves)) + (moves > 0), -1))
    follows = (moves[1:] != 0) & (latest[:-1] >= 0)
    return (follows & (latest[:-1] % 2 != (moves[1:] > 0))).sum() / follows.sum()


def distance(series: Series) -> Array:
    """D: the mean size of a move."""
    moves = _moves(series)
    return jnp.abs(moves).sum() / (moves != 0).sum()


def shape(series: Series) -> Array:
    """S: the mean log density under the best normal, less that under the best uniform."""
    centred, sd = series.centred(), series.sd()
    normal = -series.mean((centred / sd) ** 2) / 2 - math.log(2 * math.pi) / 2
    return normal + jnp.log((centred.max() - centred.min()) / sd)


def _moves(series: Series) -> Array:
    changes = series.changes()
    return jnp.where(changes.mask, changes.values, 0)
