"""A random walk between two bounds, where each step is a retrieval from memory.

The walk starts at 0 and steps up with probability p = S_A / (S_A + S_B). It answers A at `upper`
and B at −`lower`. The formulas take any positive bounds and the log odds ln S_A − ln S_B.
"""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

EMPTY = 1e-9
"""Added to both sums, so that an empty memory guesses."""
_NEAR_EVEN = 0.1  # Below this drift across the whole walk, a series is more precise.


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
    upper, lower = jnp.asarray(upper), jnp.asarray(lower)
    p_a, p_b = choice_probabilities(odds, upper, lower)
    is_even = jnp.abs(odds) * jnp.maximum(upper + lower, 1.0) < _NEAR_EVEN
    series = 1 + odds * (upper - lower) / 6 + odds**2 * (1 - upper * lower) / 12
    exact = (upper * p_a - lower * p_b) / jnp.tanh(jnp.where(is_even, 1.0, odds) / 2)
    return jnp.where(is_even, upper * lower * series, exact)


def _escape(drift: Array, bound: Array) -> Array:
    """(1 − exp(−drift × bound)) / drift, which tends to `bound`."""
    reach = drift * bound
    is_small = reach < 1e-2
    exact = -jnp.expm1(-reach) / jnp.where(is_small, 1.0, drift)
    return jnp.where(is_small, bound * (1 - reach / 2 + reach**2 / 6 - reach**3 / 24), exact)
