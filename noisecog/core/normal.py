"""The normal distribution function, for likelihoods that call it on every trial.

JAX's `log_ndtr` evaluates three approximations and keeps one. These need one short polynomial and
one exponential, and keep their relative precision however far out the tail is.
"""

import math
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike
from scipy.special import erfcx

_KNEE = 4.0  # The distance that is mapped to the middle of the polynomial's range.
_DEGREES = {4: 9, 8: 22}  # By the bytes of a float.
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)


def split_tail(z: ArrayLike) -> tuple[Array, Array]:
    """Φ(−|z|) as `factor * exp(exponent)`, where the factor never underflows."""
    z = jnp.asarray(z, float)
    nearness = 1 / (1 + jnp.where(z < 0, -z, z) / _KNEE)
    place, factor = 2 * nearness - 1, jnp.zeros_like(z)
    for term in _coefficients(_DEGREES[z.dtype.itemsize]):
        factor = factor * place + term
    return nearness * factor, -0.5 * z * z


def cdf(z: ArrayLike) -> Array:
    """Φ(z).

    >>> round(float(cdf(1.0)), 5)
    0.84134
    """
    factor, exponent = split_tail(z)
    tail = factor * jnp.exp(exponent)
    return jnp.where(jnp.asarray(z) < 0, tail, 1 - tail)


def log_cdf(z: ArrayLike, floor: ArrayLike = 0.0, span: ArrayLike = 1.0) -> Array:
    """log Φ(z) or, more generally, log(floor + span · Φ(z))."""
    factor, exponent = split_tail(z)
    is_below = jnp.asarray(z) < 0
    # With nothing to add to the tail, its exponent can go round the logarithm.
    outside = jnp.where(is_below & (jnp.asarray(floor) == 0), exponent, 0.0)
    tail = factor * jnp.exp(jnp.where(exponent == outside, 0.0, exponent))
    return jnp.log(floor + span * jnp.where(is_below, tail, 1 - tail)) + outside


def bivariate_cdf(h: ArrayLike, k: ArrayLike, correlation: ArrayLike) -> Array:
    """Φ₂(h, k; ρ), by Sheppard's integral over the angle asin ρ. Its error is absolute."""
    h, k = jnp.asarray(h, float), jnp.asarray(k, float)
    angle = jnp.arcsin(jnp.clip(correlation, -1 + 1e-6, 1 - 1e-6))
    squares, product, total = (h * h + k * k) / 2, h * k, jnp.zeros(())
    for node, weight in zip(_NODES.tolist(), _WEIGHTS.tolist(), strict=True):
        sine = _sine(angle * (node + 1) / 2)
        total += weight * jnp.exp((product * sine - squares) / ((1 - sine) * (1 + sine)))
    return cdf(h) * cdf(k) + total * angle / (4 * math.pi)


def _sine(angle: Array) -> Array:
    """Up to a right angle. XLA's own sine is not vectorised on a CPU."""
    series = jnp.ones_like(angle)
    for n in range(3 * angle.dtype.itemsize, 0, -2):
        series = 1 - series * angle * angle / (n * (n + 1))
    return angle * series


@cache
def _coefficients(degree: int) -> list[float]:
    """From the highest power down."""

    def factor(place: Any) -> Any:
        nearness = (place + 1) / 2
        return erfcx(_KNEE * (1 / nearness - 1) / math.sqrt(2)) / (2 * nearness)

    chebyshev = np.polynomial.chebyshev
    return chebyshev.cheb2poly(chebyshev.chebinterpolate(factor, degree))[::-1].tolist()
