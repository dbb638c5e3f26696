"""The random walk itself, step by step, for millions of walks.

Walks run side by side and differ widely in length, so the few that go on longest are gathered into
a smaller array. Random numbers are addressed by walk and step, so that changes none of them.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.errors import InputError
from noisecog.core.values import Count, read_value
from noisecog.engine import counter
from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.engine.keys import keys_for

_WORDS = 4  # Per turn of the loop. Each makes two steps.
_TOGETHER, _THINNING, _FEWEST_GATHERED = 2**13, 8, 128
_PLACE_BITS = 10  # A walk's count of steps and its place share an integer: one vector pass a turn.
MOST_BOUND = 2 ** (_PLACE_BITS - 1) - 1


class Walks(NamedTuple):
    """How each ended, after how many steps, and how long it waited for its retrievals."""

    chose_a: Array
    steps: Array
    waiting: Array


def simulate_walks(key: Array, p: Array, upper: ArrayLike, lower: ArrayLike) -> Walks:
    """One walk for each element of `p`, between the whole numbers −`lower` and `upper`.

    `waiting` is the sum of a standard exponential time for each step; divide it by S_A + S_B.
    """
    step_key, time_key = jax.random.key_data(jax.random.split(key))
    start, width = jnp.asarray(lower).astype(int), jnp.asarray(upper + lower).astype(int)
    state = _finish(step_key, 0, jnp.full(p.size, start), p.ravel(), jnp.arange(p.size), width)
    steps = state >> _PLACE_BITS
    walks = _place(state) > 0, steps, _sum_of_exponentials(time_key, steps)
    return Walks(*(x.reshape(p.shape) for x in walks))


def run_walks(p: ArrayLike, upper: int, lower: int, seed: int = 0) -> Walks:
    """`simulate_walks` for any number of walks, on all cores."""
    chances = np.asarray(p, float_type())
    bounds = tuple(read_value("A bound", Count(1, MOST_BOUND), x) for x in (upper, lower))
    if not (chances.size and chances.min() >= 0 and chances.max() <= 1):
        raise InputError("p must hold one or more probabilities.")
    rows = np.resize(chances, (math.ceil(chances.size / _TOGETHER), _TOGETHER))
    items, size = (keys_for(seed, "walk", range(len(rows))), rows), chunk_size(_TOGETHER, 8)
    found = map_chunks(_walk_rows, bounds, items, size=size, label="Walking")
    return Walks(*(x.ravel()[: chances.size].reshape(chances.shape) for x in found))


@compiled
def _walk_rows(bounds: tuple[Array, Array], rows: tuple[Array, Array]) -> Walks:
    return vectorize(lambda row: simulate_walks(row[0], row[1], *bounds), rows, 4 * _TOGETHER)


def _place(state: Array) -> Array:
    """Counted from the lower bound."""
    return state & (2**_PLACE_BITS - 1)


def _finish(
    key: Array, turn: ArrayLike, state: Array, p: Array, slots: Array, width: Array
) -> Array:
    """Walk on from `turn` until all have ended."""
    room = len(state) // _THINNING if len(state) >= _THINNING * _FEWEST_GATHERED else 0

    def is_walking(state: Array) -> Array:
        return (_place(state) > 0) & (_place(state) < width)

    def advance(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        turn, state = carry
        for word in range(_WORDS):
            for luck in counter.halves(counter.words(key, _WORDS * turn + word, slots)):
                move = 2**_PLACE_BITS + jnp.where(luck < p, 1, -1)
                state += jnp.where(is_walking(state), move, 0)
        return turn + 1, state

    begun = jnp.asarray(turn), state
    turn, state = jax.lax.while_loop(lambda x: is_walking(x[1]).sum() > room, advance, begun)
    if not room:
        return state
    seats = jnp.where(is_walking(state), is_walking(state).cumsum() - 1, room)
    rows = jnp.zeros(room, int).at[seats].set(jnp.arange(len(state)), mode="drop")
    return state.at[rows].set(_finish(key, turn, state[rows], p[rows], slots[rows], width))


def _sum_of_exponentials(key: Array, counts: Array) -> Array:
    """Gamma draws (Marsaglia & Tsang 2000). `jax.random.gamma` takes them one at a time."""
    shape, slots = counts - 1 / 3, jnp.arange(len(counts))

    def attempt(carry: tuple[Array, Array]) -> tuple[Array, Array]:
        turn, found = carry
        half, luck = counter.halves(counter.words(key, turn, slots))
        score = counter.coarse_normal(half)
        cube = jnp.maximum(1 + score * jax.lax.rsqrt(9 * shape), 1e-9) ** 3
        is_accepted = jnp.log(luck) < score**2 / 2 + shape * (1 - cube + jnp.log(cube))
        return turn + 1, jnp.where((found == 0) & is_accepted, shape * cube, found)

    begun = jnp.array(0), jnp.zeros(len(counts))
    return jax.lax.while_loop(lambda x: ((x[1] == 0) & (counts > 0)).any(), attempt, begun)[1]
