"""A mixture of Student-t distributions: the proposal that the adaptive sampler learns."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import logsumexp, softmax
from jax.scipy.special import erfinv

from noisecog.engine.matrices import cholesky_and_inverse

_DEGREES = 6  # Even, so that a chi-square draw is a sum of exponentials.
_SHRINKAGE = 0.02  # The share of all points that pulls each component towards the pooled shape.
# A proposal that is too wide wastes draws. A narrower one with fewer components misses peaks.
_INFLATION = 1.4


class Mixture(NamedTuple):
    """Per component: its share, its centre, and the Cholesky factor of its shape with inverse."""

    share: Array
    centre: Array
    factor: Array
    inverse_factor: Array


def uniforms_needed(dimensions: int) -> int:
    """How many uniform numbers `sample` turns into one draw."""
    return 1 + dimensions + _DEGREES // 2


def sample(mixture: Mixture, uniforms: Array) -> Array:
    """Turn rows of uniform numbers into draws, so that quasi-random rows keep their evenness."""
    dimensions = mixture.centre.shape[-1]
    # Draws lie along the last axis, which suits vector units.
    choice, normal, spread = jnp.split(jnp.clip(uniforms.T, 1e-7, 1 - 1e-7), [1, 1 + dimensions])
    component = (choice > jnp.cumsum(mixture.share)[:-1, None]).sum(0)
    chi_square = -2 * jnp.log(spread.prod(0))
    standard = erfinv(2 * normal - 1) * jnp.sqrt(2 * _DEGREES / chi_square)
    each = mixture.centre[..., None] + mixture.factor @ standard
    return jax.lax.select_n(jnp.broadcast_to(component, standard.shape), *each).T


def log_density(mixture: Mixture, points: Array) -> Array:
    """The mixture's log density at each row of `points`."""
    dimensions = points.shape[-1]
    power = (_DEGREES + dimensions) / 2
    constant = math.lgamma(power) - math.lgamma(_DEGREES / 2)
    constant -= dimensions / 2 * math.log(_DEGREES * math.pi)
    kernels = -power * jnp.log1p(_distances(mixture, points) / _DEGREES)
    return constant + logsumexp(_log_heights(mixture) + kernels, axis=0)


def fit(points: Array, components: int = 8) -> Mixture:
    """Cover equally weighted points, by a step of expectation–maximisation for each component."""
    count, dimensions = points.shape
    identity = jnp.tile(jnp.eye(dimensions), (components, 1, 1))
    pull = _SHRINKAGE * count

    def step(_: int, mixture: Mixture) -> Mixture:
        closeness = _log_heights(mixture) - _INFLATION / 2 * _distances(mixture, points)
        membership = softmax(closeness, axis=0) + 1e-6
        sizes = membership.sum(1)
        centre = membership @ points / sizes[:, None]
        offsets = points.T - centre[..., None]
        scatter = jnp.einsum("cin,cjn->cij", offsets * membership[:, None], offsets)
        shape = (scatter + pull * scatter.sum(0) / count) / (sizes + pull)[:, None, None]
        # The small ridge keeps a shape positive definite when its points coincide or line up.
        shape = shape * (_INFLATION + 1e-4 * identity) + 1e-10 * identity
        share = (sizes + pull / 2) / (count + components * pull / 2)
        return Mixture(share, centre, *cholesky_and_inverse(shape))

    radius = jnp.sqrt(points.T.var(1).mean() + 1e-10)
    anchors = points[:: count // components]
    start = Mixture(jnp.ones(components), anchors, identity * radius, identity / radius)
    return jax.lax.fori_loop(0, components, step, start)


def _distances(mixture: Mixture, points: Array) -> Array:
    """Squared Mahalanobis distances, shaped (components, points)."""
    return ((mixture.inverse_factor @ (points.T - mixture.centre[..., None])) ** 2).sum(1)


def _log_heights(mixture: Mixture) -> Array:
    diagonal = jnp.diagonal(mixture.factor, axis1=1, axis2=2)
    return (jnp.log(mixture.share) - jnp.log(diagonal).sum(1))[:, None]
