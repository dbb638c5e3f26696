"""What the tests of Giguère & Love (2013) measure, from a learner's choice probabilities."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.models.memory.designs import BOUNDARY, LENGTHS


def optimal_agreement(p_a: Array | np.ndarray) -> Array:
    """The share of answers that the best boundary gives too. The last axis is the 60 lengths."""
    return jnp.where(LENGTHS < BOUNDARY, p_a, 1 - p_a).mean(-1)


def game_accuracy(p_first: Array, remaining: Array) -> Array:
    """The share of pairings in which the team with more remaining wins is picked.

    Entry (i, j) of `p_first` is the chance of picking i over j. Level pairings are left out.
    """
    leads = remaining > jnp.swapaxes(remaining, -1, -2)
    return (p_first * leads).sum((-1, -2)) / leads.sum((-1, -2))
