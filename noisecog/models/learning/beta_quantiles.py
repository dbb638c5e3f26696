"""Beta quantiles that are differentiable in the distribution's mean and dispersion.

JAX has no such function, and its float32 `betainc` is too coarse to invert at shapes from 1e-4 to
1e4. The quantiles are smooth in logit(mean) and logit(2 · dispersion), so a bicubic spline through
SciPy's values stands in for them, with errors below 1e-5.
"""

from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import ndimage, special

_SPACING = 0.25
_REACH = 16.0  # Logits are clamped here, about where float32 stops telling a mean from 1.
_MARGIN = 2.0  # Knots beyond the reach absorb the spline's edge effects.


def levels(count: int) -> np.ndarray:
    """The probabilities at which `beta_quantiles` cuts the distribution."""
    return np.linspace(0.005, 0.995, count)


def beta_quantiles(mean: Array, dispersion: Array, count: int) -> Array:
    """Quantiles of Beta(mean / dispersion, (1 − mean) / dispersion) at `levels(count)`."""
    row, row_weights = _locate(mean)
    column, column_weights = _locate(2 * dispersion)
    coefficients = jnp.asarray(_spline(count), row_weights.dtype)
    patch = jax.lax.dynamic_slice(coefficients, (row, column, jnp.zeros_like(row)), (4, 4, count))
    weights = row_weights[:, None, None] * column_weights[:, None]
    return jnp.clip((weights * patch).sum((0, 1)), 0.0, 1.0)


def _locate(share: Array) -> tuple[Array, Array]:
    """The first of the four knots around logit(share), and their cubic B-spline weights."""
    edge = float(special.expit(-_REACH))
    share = jnp.clip(share, edge, 1 - edge)
    place = (jnp.log(share) - jnp.log1p(-share)) / _SPACING
    knot = jnp.floor(place)
    t = place - knot
    u = 1 - t
    weights = jnp.stack([u**3, 4 - 6 * t**2 + 3 * t**3, 4 - 6 * u**2 + 3 * u**3, t**3]) / 6
    return knot.astype(int) + round((_REACH + _MARGIN) / _SPACING) - 1, weights


@cache
def _spline(count: int) -> np.ndarray:
    """Coefficients shaped (mean knots, dispersion knots, levels)."""
    knots = np.arange(-_REACH - _MARGIN, _REACH + _MARGIN + _SPACING / 2, _SPACING)
    mean = special.expit(knots[knots <= 0])[:, None, None]
    dispersion = special.expit(knots)[:, None] / 2
    lower = special.betaincinv(mean / dispersion, (1 - mean) / dispersion, levels(count))
    # Means above one half mirror those below, as the levels are symmetric.
    values = np.concatenate([lower, 1 - lower[-2::-1, :, ::-1]])
    for axis in (0, 1):
        values = ndimage.spline_filter1d(values, order=3, axis=axis)
    return values
