"""Statistics of one agent's columns, shaped (blocks, trials), that pass over NaN."""

from typing import Any

import jax.numpy as jnp
from jax import Array

from noisecog.statistics.weighted import quantiles


def mean(values: Array, where: Array | bool = True) -> Array:
    """NaN if there is nothing to average."""
    known = ~jnp.isnan(values) & where
    return jnp.where(known, values, 0.0).sum() / known.sum()


def sd(values: Array) -> Array:
    """With the divisor n."""
    return jnp.sqrt(mean((values - mean(values)) ** 2))


def earlier(values: Array, trials: int = 1) -> Array:
    """What came so many trials before, within the block."""
    return jnp.concatenate([jnp.full_like(values[:, :trials], jnp.nan), values[:, :-trials]], 1)


def slope(y: Array, x: Array) -> Array:
    """By least squares."""
    x = x + 0 * y
    x -= mean(x)
    return mean(x * y) / mean(x**2)


def correlation(first: Array, second: Array) -> Array:
    """Over the trials that have both."""
    first, second = first + 0 * second, second + 0 * first
    first, second = first - mean(first), second - mean(second)
    return mean(first * second) / jnp.sqrt(mean(first**2) * mean(second**2))


def named(name: str, levels: Any, values: Any) -> dict[str, Array]:
    """Such as `change at lag 2`."""
    return {f"{name} {level:g}": x for level, x in zip(levels, values, strict=True)}


def named_quantiles(name: str, values: Array, levels: tuple[float, ...]) -> dict[str, Array]:
    """Such as `rt quantile 0.1`."""
    known = ~jnp.isnan(values.ravel())
    filled = jnp.where(known, values.ravel(), jnp.nanmax(values))[:, None]
    return named(f"{name} quantile", levels, quantiles(filled, 1.0 * known, levels, bits=14)[:, 0])
