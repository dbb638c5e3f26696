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

    def draw(self, keys: Array, step: Array, settings: Settings) -> Array:
        """The random words of transition `step`, shaped (uses, chains, runs).

        Draw them a step ahead and carry them, or the compiler draws them anew for each use.
        """
        uses = np.arange(2 + math.prod(settings["target"].shape))[:, None, None]
        chain = np.arange(self.count_chains(settings))[:, None]
        return counter.words(keys, step, uses * MOST_CHAINS + chain)

    def transition(
        self,
        chains: Chains,
        words: Array,
        log_density: LogDensity,
        params: Params,
        settings: Settings,
    ) -> tuple[Chains, Array]:
        """Move every chain once, then attempt swaps. Also says which chains accepted their move."""
        count = self.count_chains(settings)
        coldness = tempering.coldness(params, count) if count > 1 else jnp.ones(())
        noise = counter.normal(
            jnp.moveaxis(words[2:], 0, -1) if settings["target"].shape else words[2]
        )
        log_accept, log_swap = (jnp.log(counter.uniform(word)) for word in words[:2])
        chains, heights, accepted = moves.advance(
            self.move, chains, noise, log_accept, log_density, coldness, params, settings
        )
        if count > 1:
            chains = tempering.swap(
                chains, heights, coldness, counter.spare(words[:3]), log_swap, params
            )
        return chains, accepted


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

    def fill() -> Array:
        return jax.lax.scan(step, jnp.zeros_like(values[0]), values)[1]

    return jax.lax.cond(jnp.isnan(values).any(), fill, lambda: values)
