"""Random numbers addressed by counters, for kernels that take millions of tiny steps.

`words` is Threefry-2x32 (Salmon et al. 2011), bit for bit the generator behind `jax.random`. JAX
runs it on CPUs as a loop over memory; written out, it fuses into one vector pass and is two to five
times as fast. An address also keeps an agent's numbers the same whatever else is in its batch.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

_ROTATIONS = ((13, 15, 26, 6), (17, 29, 16, 24))
_PARITY = np.uint32(0x1BD11BDA)
_SPARE_BITS = 8
# A least-squares polynomial, from the highest power down.
_QUANTILE_FIT = (
    5.304358e-7,
    -2.822752e-5,
    5.925619e-4,
    -5.974793e-3,
    0.02073035,
    0.3251363,
    1.253807,
)


def words(keys: Array, step: ArrayLike, slot: ArrayLike) -> Array:
    """32 random bits for each raw key, shaped (..., 2), at each address. All three broadcast."""
    schedule = keys[..., 0], keys[..., 1], keys[..., 0] ^ keys[..., 1] ^ _PARITY
    left = schedule[0] + jnp.asarray(step).astype(np.uint32)
    right = schedule[1] + jnp.asarray(slot).astype(np.uint32)
    for stage in range(1, 6):
        for distance in _ROTATIONS[(stage - 1) % 2]:
            left += right
            right = left ^ ((right << distance) | (right >> (32 - distance)))
        left += schedule[stage % 3]
        right += schedule[(stage + 1) % 3] + np.uint32(stage)
    return left ^ right


def uniform(word: Array) -> Array:
    """Above 0 and at most 1, so that its logarithm is finite."""
    return (_top(word) + 1).astype(float) / 2**24


def normal(word: Array) -> Array:
    """Standard normal and exactly symmetric, out to 5.4 SD."""
    return math.sqrt(2) * jax.lax.erf_inv((2 * _top(word) + 1 - 2**24).astype(float) / 2**24)


def halves(word: Array) -> tuple[Array, Array]:
    """Two independent uniform numbers, strictly between 0 and 1, where 16 bits are fine enough."""
    high, low = (half.astype(np.int32).astype(float) for half in (word >> 16, word % 2**16))
    return (high + 0.5) / 2**16, (low + 0.5) / 2**16


def coarse_normal(half: Array) -> Array:
    """The normal quantile of one of `halves`, to within 2e-4. Far cheaper than `normal`."""
    centred = 2 * half - 1
    depth = -jnp.log((1 - centred) * (1 + centred))
    ratio = jnp.zeros(())
    for term in _QUANTILE_FIT:
        ratio = ratio * depth + term
    return centred * ratio


def spare(three: Array) -> Array:
    """A number below 2²⁴, from the bits of three words that `uniform` and `normal` do not use."""
    low, middle, high = ((word % 2**_SPARE_BITS).astype(np.int32) for word in three)
    return low | middle << _SPARE_BITS | high << 2 * _SPARE_BITS


def _top(word: Array) -> Array:
    return (word >> _SPARE_BITS).astype(np.int32)
