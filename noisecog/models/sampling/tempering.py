"""Chains at rising temperatures that swap positions, so that the coldest can cross valleys."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.trials import Params
from noisecog.models.sampling.moves import Chains, along

SWAPS = ("all", "one")
MOST_CHAINS = 64


def coldness(params: Params, most_chains: int) -> Array:
    """One over each chain's temperature, 1 + kΔ."""
    return 1 / (1 + np.arange(most_chains)[:, None] * params["temperature_step"])


def pairs_tried(params: Params) -> Array:
    """How many swaps a transition attempts."""
    every = params["chains"] // 2
    return jnp.where(params["swaps"] == SWAPS.index("one"), jnp.minimum(every, 1), every)


def swap(
    chains: Chains,
    log_density: Array,
    coldness: Array,
    lots: Array,
    log_uniform: Array,
    params: Params,
) -> Chains:
    """Pair the chains off in the order of their random `lots`, and let pairs exchange positions.

    A run with fewer chains than the arrays hold leaves the rest out. Comparing all with all costs
    less here than a sort or a gather, which do not vectorise. Those that swap are marked `fresh`.
    """
    index = np.arange(len(lots), dtype=np.int32)[:, None]
    lots = jnp.where(index < params["chains"], lots, 2**24) * MOST_CHAINS + index
    place: Any = sum((other < lots).astype(np.int32) for other in lots)

    def partners(values: Array) -> Array:
        found = values
        for other_place, other in zip(place, values, strict=True):
            found = jnp.where(along(other_place == place ^ 1, values), other, found)
        return found

    def exchange() -> tuple[Array, Array]:
        log_ratio = (coldness - partners(coldness)) * (partners(log_density) - log_density)
        shared_draw = jnp.where(place & 1, partners(log_uniform), log_uniform)
        swapped = (place >> 1 < tried) & (shared_draw <= log_ratio)
        return partners(chains.position), swapped

    # A branch also makes the compiler store what goes in, rather than redo it for each partner.
    tried, none = pairs_tried(params), jnp.zeros(place.shape, bool)
    offered, swapped = jax.lax.cond(tried.any(), exchange, lambda: (chains.position, none))
    position = jnp.where(along(swapped, offered), offered, chains.position)
    return Chains(position, chains.velocity, swapped)
