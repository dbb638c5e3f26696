"""The likelihood of a choice between two options."""

import jax.numpy as jnp
from jax import Array
from jax.typing import ArrayLike

from noisecog.core.normal import log_cdf


def log_probit_choice(z: ArrayLike, chose_one: ArrayLike, lapse: ArrayLike = 0.0) -> Array:
    """Option 1 is chosen with probability Φ(z), except on lapses, which are guesses."""
    return log_cdf(jnp.where(chose_one, 1.0, -1.0) * z, lapse / 2, 1 - lapse)
