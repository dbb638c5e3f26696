"""Quantiles without sorting."""

import jax
import jax.numpy as jnp
from jax import Array


def quantiles(values: Array, weights: Array, levels: tuple[float, ...], bits: int = 24) -> Array:
    """Weighted quantiles of each column, shaped (levels, columns).

    Bisection, to so many `bits` of the range, is several times faster than a sort on every device.
    """
    columns = values.T
    shape = (len(levels), len(columns))

    def halve(_: int, bracket: tuple[Array, Array]) -> tuple[Array, Array]:
        low, high = bracket
        middle = (low + high) / 2
        mass = jnp.where(columns <= middle[..., None], weights, 0.0).sum(-1)
        enough = mass >= jnp.array(levels)[:, None] * weights.sum()
        return jnp.where(enough, low, middle), jnp.where(enough, middle, high)

    start = jnp.broadcast_to(columns.min(-1), shape), jnp.broadcast_to(columns.max(-1), shape)
    return jax.lax.fori_loop(0, bits, halve, start)[1]
