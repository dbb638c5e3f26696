"""A sampler: one of the two moves, with or without tempering and persistence."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Trials
from noisecog.engine import counter
from noisecog.models.sampling import moves, tempering
from noisecog.models.sampling.moves import Chains, LogDensity, Move
from noisecog.models.sampling.tempering import MOST_CHAINS

FIRST_FREE_SLOT = 2**30
"""Where a model's own random numbers begin, among the addresses of a step."""


class Noise(NamedTuple):
    """The random numbers of one transition."""

    velocity: Array
    log_accept: Array
    log_swap: Array
    lots: Array


class Outcome(NamedTuple):
    """Which chains moved, and which swapped."""

    accepted: Array
    swapped: Array


class Sampler(NamedTuple):
    """`persistence` is the default share of velocity that is kept, or None if none can be."""

    name: str
    summary: str
    move: Move
    tempered: bool
    persistence: float | None

    def count_chains(self, settings: Settings) -> int:
        """How many chains the arrays hold."""
        return settings["most_chains"] if self.tempered else 1

    def begin(self, position: Array, settings: Settings) -> Chains:
        """All chains at one position for each run."""
        position = jnp.broadcast_to(position, (self.count_chains(settings), *position.shape))
        return Chains(position, jnp.zeros_like(position), jnp.ones(position.shape[:2], bool))

    def draw(self, keys: Array, step: Array, settings: Settings) -> Noise:
        """Each run's numbers for its transition `step`."""
        shape, chain = settings["target"].shape, np.arange(self.count_chains(settings))[:, None]
        accept, swap, *velocity = (
            counter.words(keys, step, chain + use * MOST_CHAINS) for use in range(3)
        )
        lots = jnp.zeros_like(accept)
        for word in (accept, swap, velocity[0]):
            lots = lots << counter.SPARE_BITS | word % 2**counter.SPARE_BITS
        if shape:
            slots = chain[..., None] + (3 + np.arange(math.prod(shape))) * MOST_CHAINS
            velocity = [counter.words(keys[:, None], jnp.reshape(step, (-1, 1)), slots)]
        log_accept, log_swap = (jnp.log(counter.uniform(word)) for word in (accept, swap))
        return Noise(counter.normal(velocity[0]), log_accept, log_swap, lots.astype(np.int32))

    def transition(
        self,
        chains: Chains,
        noise: Noise,
        log_density: LogDensity,
        params: Params,
        settings: Settings,
    ) -> tuple[Chains, Outcome]:
        """Move every chain once, then attempt swaps."""
        count = self.count_chains(settings)
        coldness = tempering.coldness(params, count) if count > 1 else jnp.ones(())
        chains, heights, accepted = moves.advance(
            self.move,
            chains,
            noise.velocity,
            noise.log_accept,
            log_density,
            coldness,
            params,
            settings,
        )
        if count == 1:
            return chains, Outcome(accepted, jnp.zeros_like(accepted))
        chains, swapped = tempering.swap(
            chains, heights, coldness, noise.lots, noise.log_swap, params
        )
        return chains, Outcome(accepted, swapped)


SAMPLERS = {
    sampler.name: sampler
    for sampler in (
        Sampler("mh", "Metropolis–Hastings: a random walk", moves.walk, False, 0.0),
        Sampler("mc3", "Metropolis-coupled MCMC: tempered random walks", moves.walk, True, 0.0),
        Sampler("hmc", "Hamiltonian Monte Carlo", moves.leapfrog, False, None),
        Sampler("rec", "Hamiltonian moves with recycled momentum", moves.leapfrog, False, 0.1),
        Sampler("mchmc", "Tempered Hamiltonian Monte Carlo", moves.leapfrog, True, None),
        Sampler("mcrec", "Tempered moves with recycled momentum", moves.leapfrog, True, 0.1),
    )
}


def as_runs(key: Array, params: Params, trials: Trials) -> tuple[Array, Params, Trials]:
    """Each block of each agent, of one agent or of many, as a run of its own.

    Returns:
        Raw keys and parameters with a first axis of runs, and columns shaped (trials, runs).
    """
    *agents, blocks, length = trials["present"].shape
    keys = jax.random.key_data(key).reshape(-1, 1, 2)
    keys = counter.words(keys[..., None, :], np.arange(blocks)[:, None], np.arange(2))

    def per_run(value: Array) -> Array:
        value = jnp.asarray(value, float)
        return jnp.repeat(value.reshape(-1, *value.shape[len(agents) :]), blocks, axis=0)

    columns = {name: x.reshape(-1, length).T for name, x in trials.items()}
    return keys.reshape(-1, 2), {name: per_run(x) for name, x in params.items()}, columns


def from_runs(values: Array, trials: Trials) -> Array:
    """A column shaped (trials, runs), back in the shape of the agents' own."""
    return values.swapaxes(0, 1).reshape(*trials["present"].shape, *values.shape[2:])


def hold_last(values: Array) -> Array:
    """Fill each missing trial from the one before, or with 0 at the start."""

    def step(last: Array, value: Array) -> tuple[Array, Array]:
        return (jnp.where(jnp.isnan(value), last, value),) * 2

    return jax.lax.scan(step, jnp.zeros_like(values[0]), values)[1]
