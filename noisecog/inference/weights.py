"""Working with weighted draws. Draws lie along the first axis; weights are given as logarithms."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special
from scipy.stats import qmc

from noisecog.engine.particles import effective_size, systematic

Stream = int | np.ndarray
_COOLING = 0.7


def uniform_points(count: int, dimensions: int, stream: Stream = 0) -> np.ndarray:
    """Scrambled Sobol points in the unit cube. Different streams are independent.

    Reorder them before resampling: a regular stride through Sobol's order is far from uniform.
    """
    return qmc.Sobol(dimensions, rng=np.random.default_rng(stream)).random(count)


def normal_halves(count: int, dimensions: int, stream: Stream = 0) -> np.ndarray:
    """Two independent sets of standard normal Sobol points, shaped (2, count, dimensions)."""
    halves = [
        uniform_points(count, dimensions, np.array([*np.ravel(stream), half])) for half in (1, 2)
    ]
    return special.ndtri(np.clip(halves, 1e-9, 1 - 1e-9))


def neighbours_together(scores: np.ndarray) -> np.ndarray:
    """Normal scores along a Z-shaped curve, where systematic resampling is also stratified."""
    places, cell = special.ndtr(scores), np.zeros(len(scores), int)
    for bit in range(20):
        level, axis = divmod(bit, scores.shape[1])
        cell = 2 * cell + (places[:, axis] * 2 ** (level + 1)).astype(int) % 2
    return scores[np.argsort(cell)]


def temper(log_weights: Array, wanted: float, power: float = 1.0) -> Array:
    """Normalised log weights, flattened by a power until they are worth `wanted` draws."""
    below_best = log_weights - log_weights.max()

    def too_sharp(state: tuple[Array, Array]) -> Array:
        power, size = state
        return (size < wanted) & (power > 1e-12)

    def flatten(state: tuple[Array, Array]) -> tuple[Array, Array]:
        power = state[0] * _COOLING
        return power, effective_size(jnp.exp(power * below_best))

    start = jnp.asarray(power / _COOLING, below_best.dtype), jnp.zeros((), below_best.dtype)
    found, _ = jax.lax.while_loop(too_sharp, flatten, start)
    return jax.nn.log_softmax(found * below_best)


def resample(log_weights: Array, count: int, offset: Array | float = 0.5) -> Array:
    """Systematic resampling of normalised weights: sorted indices, in proportion to them."""
    return systematic(jnp.exp(log_weights), count, offset)


def spread_best(points: Array, scores: Array, count: int, apart: float) -> Array:
    """Indices of the best point, the best that lies `apart` from it, and so on."""
    coordinates = points.T

    def pick(remaining: Array, _: None) -> tuple[Array, Array]:
        best = jnp.argmax(remaining)
        distance = sum((axis - axis[best]) ** 2 for axis in coordinates)
        return jnp.where(distance <= apart**2, -jnp.inf, remaining), best

    return jax.lax.scan(pick, scores, length=count)[1]
