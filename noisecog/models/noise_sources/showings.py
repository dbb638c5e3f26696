"""The probability of a stimulus's answers, when its showings share a part of their error.

On each showing the answer is 1 if `drive + √share · u + √(1 − share) · ε` is positive, where the
standard normal u belongs to the stimulus and ε to the showing.

>>> round(float(agreement(0.0, 1 / 3)), 4)
0.6082
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.normal import cdf, log_cdf

_LEGENDRE = np.polynomial.legendre.leggauss(8)
_HERMITE = np.polynomial.hermite_e.hermegauss(16)
_NEWTON_STEPS = 8
_FLOOR = 1e-30
_EDGE = 1e-6  # How near a share comes to 0 or 1, where its functions have no slope.


def agreement(drive: ArrayLike, share: ArrayLike) -> Array:
    """The probability that two showings get the same answer."""
    return 1 - 2 * _sheppard(jnp.asarray(drive, float), share, True)


def log_pair_probability(drive: Array, share: ArrayLike, ones: Array, zeros: Array) -> Array:
    """Of these answers in one given order, for at most two showings."""
    count, differ = ones + zeros, ones * zeros > 0
    single = cdf(jnp.where(ones > 0, drive, -drive))
    pair = jnp.where(differ, 0.0, single**2) + _sheppard(drive, share, differ)
    chance = jnp.where(count > 1, pair, single) + _FLOOR
    lift = jnp.where(chance < 1e-12, 1e18, 1.0)  # Or the second derivative's 1/p² would overflow.
    return jnp.where(count > 0, jnp.log(lift * chance) - jnp.log(lift), 0.0)


def log_probability(drive: Array, share: ArrayLike, ones: Array, zeros: Array) -> Array:
    """The same for any number of showings, by integrating over u.

    Where all answers agree and the share is high, the integrand is nearly a step. Integration by
    parts, over the most contrary of the showings' own errors, makes it smooth again.
    """
    share, count = jnp.clip(share, _EDGE, 1 - _EDGE), ones + zeros
    drive = jnp.where(ones >= zeros, drive, -drive)
    more, fewer = jnp.maximum(ones, zeros), jnp.minimum(ones, zeros)
    centre, width = drive / jnp.sqrt(1 - share), jnp.sqrt(share / (1 - share))
    by_parts = (fewer == 0) & (more > 0) & (width**2 * (1 + jnp.log(more + (more == 0))) > 1)

    def pick(parts: tuple[ArrayLike, ArrayLike], plain: tuple[ArrayLike, ArrayLike]) -> Array:
        return jnp.stack([jnp.where(by_parts, *both) for both in zip(parts, plain, strict=True)])

    integral = _log_integral(
        pick((0.0, centre / width), (centre, -centre)),
        pick((1.0, -1 / width), (width, -width)),
        pick((more - 1, 1.0), (more, fewer)),
    )
    return jnp.where(count > 0, integral + jnp.log(jnp.where(by_parts, more, 1.0)), 0.0)


def _sheppard(drive: Array, share: ArrayLike, differ: ArrayLike) -> Array:
    """∫ exp(−drive² / (1 + sin t)) dt / 2π, from 0 to asin(share) or from there to π/2.

    The first is what sharing adds to the chance of two like answers; the second is the chance of
    two unlike ones. Neither needs a subtraction, so unlikely pairs keep their precision.
    """
    share = jnp.minimum(share, 1 - _EDGE)
    # With x = tan(π/4 − t/2), the integrand is exp(−drive² (1 + x²) / 2) / π(1 + x²).
    split = jnp.sqrt((1 - share) / (1 + share))
    start, length = jnp.where(differ, 0.0, split), jnp.where(differ, split, 1 - split)
    total = jnp.zeros(())
    for node, weight in zip(*(x.tolist() for x in _LEGENDRE), strict=True):
        stretch = 1 + (start + length * ((node + 1) / 2)) ** 2
        total += weight / stretch * jnp.exp(-0.5 * drive**2 * stretch)
    return total * length / (2 * math.pi)


def _log_integral(intercepts: Array, slopes: Array, powers: Array) -> Array:
    """log ∫ φ(z) Π Φ(intercept + slope · z)^power dz, with nodes placed about the one peak."""
    peak, width = _peak(*jax.lax.stop_gradient((intercepts, slopes, powers)))
    nodes, weights = (x.reshape(-1, *[1] * peak.ndim) for x in _HERMITE)
    z = peak + width * nodes
    heights = sum(powers[i] * log_cdf(intercepts[i] + slopes[i] * z) for i in range(2)) - z**2 / 2
    log_weights = np.log(weights / math.sqrt(2 * math.pi)) + nodes**2 / 2
    return jax.nn.logsumexp(heights + log_weights, axis=0) + jnp.log(width)


def _peak(intercepts: Array, slopes: Array, powers: Array) -> tuple[Array, Array]:
    """The integrand is log-concave, so Newton's method finds its peak and width."""

    def step(_: int, state: tuple[Array, Array]) -> tuple[Array, Array]:
        x = intercepts + slopes * state[0]
        near = jnp.maximum(x, -8.0)  # Further out, φ/Φ runs parallel to −x.
        hazard = jnp.exp(-(near**2) / 2 - log_cdf(near)) / math.sqrt(2 * math.pi)
        slope = (powers * slopes * (hazard + near - x)).sum(0) - state[0]
        curvature = 1 + (powers * slopes**2 * hazard * (hazard + near)).sum(0)
        return state[0] + slope / curvature, jax.lax.rsqrt(curvature)

    pull = powers * slopes
    start = -(pull * intercepts).sum(0) / (1 + (pull * slopes).sum(0))
    return jax.lax.fori_loop(0, _NEWTON_STEPS, step, (start, jnp.ones_like(start)))
