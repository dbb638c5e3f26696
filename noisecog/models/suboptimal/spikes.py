"""Poisson counts by inversion, as a fixed run of arithmetic that fuses into one vector pass.

`jax.random.poisson` draws again and again until every element is done, which is many times slower.
"""

import itertools

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from noisecog.engine import counter

# At a rate of 12, a count above 36 has probability 6e-9, which a float32 uniform cannot resolve.
_PIECE, _MOST = 12.0, 36
_PIECES = 16


def poisson(key: Array, step: ArrayLike, rates: Array, first_slot: int = 0) -> Array:
    """Counts, as floats. Each depends only on the key, the step, its own place and its rate."""
    key = jax.random.key_data(key)
    slots = _PIECES * (first_slot + jnp.arange(rates.size).reshape(rates.shape))

    def piece(index: ArrayLike) -> Array:
        uniform = counter.uniform(counter.words(key, step, slots + index))
        return small_quantile(uniform, jnp.clip(rates - _PIECE * index, 0.0, _PIECE))

    def add_piece(index: Array, counts: Array) -> Array:
        # The last turn's draw is kept. With one address for all, it would be moved out of the loop.
        large = large_quantile(counter.normal(counter.words(key, step, slots + index)), rates)
        return jnp.where(rates > _PIECE * _PIECES, large, counts + piece(index))

    # A higher rate is split into pieces, since a sum of Poisson counts is one too. Unlike `cond`,
    # a loop of no turns is still skipped under `vmap`.
    pieces = jnp.minimum(jnp.ceil(rates.max() / _PIECE), _PIECES).astype(int)
    return jax.lax.fori_loop(1, pieces, add_piece, piece(0))


def small_quantile(level: Array, rate: Array) -> Array:
    """For rates up to 12. The terms' own sum stands for e^rate, so no level passes them all."""
    terms = itertools.accumulate(
        range(1, _MOST + 1), lambda term, k: term * (rate * (1 / k)), initial=jnp.ones_like(rate)
    )
    *partial_sums, total = itertools.accumulate(terms)
    threshold = level * total
    return sum((jnp.where(x < threshold, 1.0, 0.0) for x in partial_sums), jnp.zeros_like(rate))


def large_quantile(normal: Array, rate: Array) -> Array:
    """For rates above 192, from the level's normal quantile, by the Cornish–Fisher expansion."""
    sd, square = jnp.sqrt(rate), normal**2
    excess = sd * normal + (2 + square) / 6 - normal * (2 + square) / (72 * sd)
    excess += (3 * square**2 + 7 * square - 16) / (810 * rate)
    whole = jnp.floor(rate)
    return whole + jnp.floor(rate - whole + excess)
