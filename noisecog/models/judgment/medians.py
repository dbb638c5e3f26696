"""How long will it last in all? The posterior median of a total T, given that t has elapsed.

With t uniform on (0, T), p(T | t) ∝ p(T) / T for T ≥ t. On a grid that is even in ln T the
posterior's weight is therefore the prior's density. All functions broadcast over `elapsed`.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.errors import InputError
from noisecog.core.values import Numbers, read_value
from noisecog.models.arguments import within

_REACH = 5.5  # In SDs. Beyond it a normal prior has nothing that float32 could add.


def power_law(elapsed: ArrayLike, exponent: ArrayLike) -> Array:
    """For p(T) ∝ T^−γ: a fixed multiple.

    >>> round(float(power_law(10, 1.5)), 3)
    15.874
    """
    return within("elapsed", elapsed, 0) * 2 ** (1 / within("exponent", exponent, 0))


def erlang(elapsed: ArrayLike, scale: ArrayLike) -> Array:
    """For p(T) ∝ T exp(−T / β): a fixed amount more."""
    return within("elapsed", elapsed, 0) + math.log(2) * within("scale", scale, 0)


def gaussian(elapsed: ArrayLike, mean: ArrayLike, sd: ArrayLike, cells: int = 256) -> Array:
    """For a normal prior, on a grid of so many `cells` that follows the posterior.

    >>> round(float(gaussian(61, 75, 16)), 1)
    76.9
    """
    return _gaussian(within("elapsed", elapsed, 0), mean, within("sd", sd, 0), cells)


@partial(jax.jit, static_argnames="cells")
def _gaussian(elapsed: Array, mean: ArrayLike, sd: Array, cells: int) -> Array:
    start = jnp.maximum(elapsed, mean - _REACH * sd)
    score, size = jnp.maximum((elapsed - mean) / sd, -_REACH), start / sd
    above = jnp.maximum(score, 0.0)
    width = _REACH**2 / (jnp.sqrt(above**2 + _REACH**2) + above) + (above - score)

    def log_prior(growth: Array) -> Array:
        # Relative to the start, which keeps its precision far out in the tail.
        step = size * _expm1(growth)
        return -step * (score + step / 2)

    return start * jnp.exp(_median(log_prior, jnp.log1p(width / size), cells))


def samples(elapsed: ArrayLike, totals: Any) -> Array:
    """For a prior made of known `totals`, which cannot be traced. NaN if none reaches `elapsed`.

    >>> float(samples(3, [2, 4, 5, 6, 40]))
    5.0
    """
    totals = np.sort(np.ravel(read_value("totals", Numbers(), totals)))
    if totals[0] <= 0:
        raise InputError(f"totals must be above 0, not {totals[0]:g}.")
    left = np.append(np.cumsum(1 / totals[::-1])[::-1], 0.0)
    # A sum that is exactly a half, but for rounding, counts as having reached it.
    medians = totals[np.searchsorted(-left[1:], -left[:-1] * (0.5 + 1e-12))]
    elapsed = within("elapsed", elapsed, 0)
    first = jnp.searchsorted(jnp.asarray(totals, float), elapsed)
    return jnp.asarray(np.append(medians, np.nan), float)[first]


def on_grid(
    elapsed: ArrayLike, log_prior: Callable[[Array], Array], reach: float = 1e9, cells: int = 4096
) -> Array:
    """For any smooth prior, given by its log density in JAX, up to `reach` times `elapsed`."""
    elapsed = within("elapsed", elapsed, 0)
    span = jnp.full(elapsed.shape, math.log(reach))
    median = jax.jit(partial(_median, lambda x: log_prior(elapsed * jnp.exp(x)), cells=cells))
    return elapsed * jnp.exp(median(span))


def _median(log_weight: Callable[[Array], Array], span: Array, cells: int) -> Array:
    """Of a density on [0, span]. The error falls with the fourth power of `cells`."""
    width = span / cells
    nodes = jnp.arange(cells + 1.0).reshape(-1, *[1] * span.ndim) * width
    logs, slopes = jax.jvp(log_weight, (nodes,), (jnp.broadcast_to(width, nodes.shape),))
    weights = jnp.exp(logs - jax.lax.stop_gradient(logs.max(0)))
    # The trapezoid rule, with the Euler–Maclaurin correction for its ends.
    mass = jnp.cumsum(weights, 0) - weights * (0.5 + jnp.where(weights > 0, slopes, 0.0) / 12)
    half = (mass[0] + mass[-1]) / 2
    cell = (mass[1:-1] < half).sum(0)
    (before, after), (first, last) = (
        jnp.take_along_axis(x, jnp.stack([cell, cell + 1]), 0) for x in (mass, weights)
    )
    # Newton's method on the cubic that has the mass and the density of both ends of the cell.
    gain = after - before
    square, cube = 3 * gain - 2 * first - last, first + last - 2 * gain
    place = (half - before) / gain
    for _ in range(2):
        excess = before - half + place * (first + place * (square + place * cube))
        place -= excess / jnp.maximum(first + place * (2 * square + 3 * place * cube), gain / 8)
    return (cell + place) * width


def _expm1(x: Array) -> Array:
    """As precise as XLA's own, which is not vectorised on a CPU."""
    return jnp.tanh(x / 2) * (jnp.exp(x) + 1)
