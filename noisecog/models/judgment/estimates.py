"""Estimating a quantity from one noisy measurement and a prior that is a mixture of normals."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.normal import cdf

NODES = np.linspace(-5.0, 5.0, 41)
"""Sensory noise, in its SDs. Between these a mixture's estimate counts as straight."""
_STEP = float(NODES[1] - NODES[0])
_MASSES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
_FAR = 30.0  # The outermost pieces run on to here.


class Prior(NamedTuple):
    """The components' means, SDs and relative weights: single numbers, or one for each."""

    mean: ArrayLike
    sd: ArrayLike
    weight: ArrayLike = 1.0

    def components(self) -> tuple[Array, ...]:
        """All three as vectors."""
        return jnp.broadcast_arrays(*(jnp.atleast_1d(jnp.asarray(x, float)) for x in self))


class Moments(NamedTuple):
    """An estimate's mean and variance over sensory noise, and the mean's slope on the stimulus."""

    mean: Array
    variance: Array
    slope: Array


def estimate(measurement: ArrayLike, sensory_sd: ArrayLike, prior: Prior) -> Array:
    """The posterior mean.

    >>> float(estimate(2.0, 0.5, Prior(mean=1.0, sd=0.5)))
    1.5
    """
    measurement, noise = jnp.broadcast_arrays(jnp.asarray(measurement, float), sensory_sd)
    means, sds, weights = (x.reshape(-1, *[1] * noise.ndim) for x in prior.components())
    variances, offsets = sds**2 + jnp.asarray(sensory_sd) ** 2, measurement - means
    shares = jax.nn.softmax(jnp.log(weights / jnp.sqrt(variances)) - offsets**2 / variances / 2, 0)
    return (shares * (means + sds**2 / variances * offsets)).sum(0)


def moments(stimulus: Array, sensory_sd: Array, prior: Prior) -> Moments:
    """Exact for one component, and by quadrature for more."""
    means, sds, _ = prior.components()
    if len(means) == 1:
        slope = sds[0] ** 2 / (sds[0] ** 2 + sensory_sd**2)
        return Moments(means[0] + slope * (stimulus - means[0]), (slope * sensory_sd) ** 2, slope)
    nodes, values = _at_nodes(stimulus, sensory_sd, prior)
    masses = _MASSES.reshape(nodes.shape)
    mean = (masses * values).sum(0)
    slope = (masses * nodes * (values - mean)).sum(0) / jnp.maximum(sensory_sd, 1e-30)  # Stein.
    return Moments(jnp.asarray(mean), jnp.sum(masses * (values - mean) ** 2, 0), slope)


def mixture_log_density(
    response: Array, stimulus: Array, sensory_sd: Array, motor_sd: Array, prior: Prior
) -> Array:
    """Of the estimate plus motor noise.

    Each straight piece is integrated exactly. Quadrature would step over the integrand's peak
    wherever the motor noise is much smaller than the sensory.
    """
    nodes, values = _at_nodes(stimulus, sensory_sd, prior)
    # Chords all lie to one side of a bend. This moves them to the middle.
    values = values.at[1:-1].add(-jnp.diff(values, 2, 0) / 12)
    slope = jnp.diff(values, axis=0) / _STEP
    error = response - (values[:-1] - slope * nodes[:-1])
    inverse_sd = jax.lax.rsqrt(slope**2 + motor_sd**2)
    score, edges = error * inverse_sd, np.r_[-_FAR, NODES[1:-1], _FAR].reshape(nodes.shape)
    low, high = ((x / inverse_sd - slope * score) / motor_sd for x in (edges[:-1], edges[1:]))
    side = jnp.where(low > 0, -1.0, 1.0)  # Lower tails keep their precision.
    inside = side * (cdf(side * high) - cdf(side * low))
    density = (inside * inverse_sd * jnp.exp(-(score**2) / 2)).sum(0) / math.sqrt(2 * math.pi)
    return jnp.log(jnp.maximum(density, 1e-30))


def _at_nodes(stimulus: Array, sensory_sd: Array, prior: Prior) -> tuple[np.ndarray, Array]:
    nodes = NODES.reshape(-1, *[1] * stimulus.ndim)
    return nodes, estimate(stimulus + sensory_sd * nodes, sensory_sd, prior)
