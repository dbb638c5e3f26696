"""Parts that several default tasks share."""

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.core.declarations import Setting
from noisecog.core.values import Count


def trial_count(doc: str, default: int, fewest: int = 1) -> Setting:
    """The length of a task's blocks."""
    return Setting("trials", doc, Count(fewest, 100_000), default)


def shuffled_passes(key: Array, blocks: int, items: int) -> Array:
    """Every item's number once in each block, in an order of that block's own."""
    return jax.random.permutation(
        key, jnp.tile(jnp.arange(items), (blocks, 1)), 1, independent=True
    )
