"""A random walk between two bounds, where each step is a retrieval from memory.

The walk starts at 0 and steps up with probability p = S_A / (S_A + S_B). It answers A at `upper`
and B at −`lower`. The formulas take any positive bounds and the log odds ln S_A − ln S_B.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.engine import counter

EMPTY = 1e-9
"""Added to both sums, so that an empty memory guesses."""
_NEAR_EVEN = 0.1  # Below this drift across the whole walk, a series is more precise.
_WORDS = 4  # Per turn of a loop. Each makes two steps.
_PLACE_BITS = 10
MOST_BOUND = 2 ** (_PLACE_BITS - 1) - 1
"""The farthest bound of a walk that is simulated step by step."""


class Walks(NamedTuple):
    """How each ended, after how many steps, and how long it waited for its retrievals."""

    chose_a: Array
    steps: Array
    waiting: Array


def log_odds(sums: Array) -> Array:
    """Of retrieving an A, from S_A and S_B along the first axis."""
    return jnp.log(sums[0] + EMPTY) - jnp.log(sums[1] + EMPTY)


def choice_probabilities(odds: Array, upper: ArrayLike, lower: ArrayLike) -> tuple[Array, Array]:
    """P(A) and P(B). Each is precise even where it is tiny."""
    is_up = odds >= 0
    drift = jnp.where(is_up, odds, -odds)
    ahead, behind = jnp.where(is_up, upper, lower), jnp.where(is_up, lower, upper)
    along, beyond = _escape(drift, behind), _escape(drift, ahead)
    against = beyond * jnp.exp(-drift * behind)
    along, against = along / (along + against), against / (along + against)
    return jnp.where(is_up, along, against), jnp.where(is_up, against, along)


def expected_steps(odds: Array, upper: ArrayLike, lower: ArrayLike) -> Array:
    """E[N], whichever the answer."""
    p_a, p_b = choice_probabilities(odds, upper, lower)
    is_even = jnp.abs(odds) * jnp.maximum(upper + lower, 1.0) < _NEAR_EVEN
    series = 1 + odds * (upper - lower) / 6 + odds**2 * (1 - upper * lower) / 12
    exact = (upper * p_a - lower * p_b) / jnp.tanh(jnp.where(is_even, 1.0, odds) / 2)
    return jnp.where(is_even, upper * lower * series, exact)


def simulate_walks(key: Array, p: Array, upper: ArrayLike, lower: ArrayLike) -> Walks:
    """One walk for each element of `p`, step by step, between bounds that are whole numbers.

    `waiting` sums a standard exponential time for each step; divide it by S_A + S_B.
    """
    key, slots = jax.random.key_data(key), np.arange(p.size).reshape(p.shape)
    start, width = jnp.asarray(lower).astype(int), jnp.asarray(upper + lower).astype(int)

    def uniforms(turn: Array, stream: int) -> list[Array]:
        addresses = (2 * (_WORDS * turn + word) + stream for word in range(_WORDS))
        return [x for at in addresses for x in counter.halves(counter.words(key, at, slots))]

    # The count of steps and the place share an integer, so that a turn is a single vector pass.
    def is_walking(state: Array) -> Array:
        place = state & (2**_PLACE_BITS - 1)
        return (place > 0) & (place < width)

    def walk(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        turn, state = carry
        for luck in uniforms(turn, 0):
            state += jnp.where(is_walking(state), 2**_PLACE_BITS + jnp.where(luck < p, 1, -1), 0)
        return turn + 1, state

    def wait(turn: Array, total: Array) -> Array:
        taken = steps - 2 * _WORDS * turn
        lucks = [jnp.where(taken > n, x, 1.0) for n, x in enumerate(uniforms(turn, 1))]
        for first, second, third, fourth in zip(*[iter(lucks)] * 4, strict=True):
            total -= jnp.log(first * second * third * fourth)
        return total

    begun = jnp.array(0), jnp.broadcast_to(start, p.shape)
    turns, state = jax.lax.while_loop(lambda carry: is_walking(carry[1]).any(), walk, begun)
    steps, place = state >> _PLACE_BITS, state & (2**_PLACE_BITS - 1)
    return Walks(place > 0, steps, jax.lax.fori_loop(0, turns, wait, jnp.zeros(p.shape)))


def _escape(drift: Array, bound: Array) -> Array:
    """(1 − exp(−drift × bound)) / drift, which tends to `bound`."""
    reach = drift * bound
    is_small = reach < 1e-2
    exact = -jnp.expm1(-reach) / jnp.where(is_small, 1.0, drift)
    return jnp.where(is_small, bound * (1 - reach / 2 + reach**2 / 6 - reach**3 / 24), exact)
