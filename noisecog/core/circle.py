"""Differences and means of positions, on a line (`period` is None) or on a circle."""

from typing import Any

import jax.numpy as jnp
from jax import Array


def wrap(difference: Any, period: float | None) -> Any:
    """The shortest way round, within half a period of zero. Works on NumPy and JAX arrays."""
    if period is None:
        return difference
    return difference - period * (difference / period).round()


def mean_position(positions: Array, weights: Array, period: float | None) -> Array:
    """The weighted mean over the last axis. The weights need not sum to one."""
    if period is None:
        return (weights * positions).sum(-1) / weights.sum(-1)
    radians = 2 * jnp.pi / period
    angles = positions * radians
    # Raw weights can be too small to square, which the angle's gradient does.
    weights = weights / weights.sum(-1, keepdims=True)
    east, north = (weights * jnp.cos(angles)).sum(-1), (weights * jnp.sin(angles)).sum(-1)
    return jnp.arctan2(north, east) / radians
