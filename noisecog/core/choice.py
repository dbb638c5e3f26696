"""A choice between two options: its likelihood, its lapses, and drawing it."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.normal import log_cdf


def log_probit_choice(z: ArrayLike, chose_one: ArrayLike, lapse: ArrayLike = 0.0) -> Array:
    """Option 1 is chosen with probability Φ(z), except on lapses, which are guesses."""
    return log_cdf(jnp.where(chose_one, 1.0, -1.0) * z, lapse / 2, 1 - lapse)


def with_lapses(probability: Any, lapse: Any) -> Array:
    """The probability of either option, once guesses are mixed in."""
    return lapse / 2 + (1 - lapse) * probability


def draw_choice(key: Array, probability: Array) -> Array:
    """1 with this probability and otherwise 0, or NaN where there is none."""
    return jnp.where(jnp.isnan(probability), jnp.nan, jax.random.bernoulli(key, probability))
