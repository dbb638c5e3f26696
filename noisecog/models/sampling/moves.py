"""The two ways in which a chain moves: a random walk, and Hamiltonian dynamics.

Arrays are shaped (chains, runs), with a last axis for the dimensions of a vector. Runs come after
chains because there are many of them, which fills a processor's vector lanes.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.settings import Settings
from noisecog.core.trials import Params

LogDensity = Callable[[Array], Array]
"""From all chains' positions to their log densities, before tempering."""


class Chains(NamedTuple):
    """`fresh` marks the velocities that are due to be drawn anew."""

    position: Array
    velocity: Array
    fresh: Array


class Proposal(NamedTuple):
    """Where a move leads, and the log of its Metropolis–Hastings ratio."""

    position: Array
    velocity: Array
    log_density: Array
    log_ratio: Array


Move = Callable[[Array, Array, Array, LogDensity, Array, Params, Settings], Proposal]
"""`move(position, velocity, its log density, log_density, 1 / temperature, params, settings)`."""


def walk(
    position: Array,
    velocity: Array,
    here: Array,
    log_density: LogDensity,
    coldness: Array,
    params: Params,
    settings: Settings,
) -> Proposal:
    """One step along the velocity, rounded on a discrete target."""
    step = velocity
    if (covariance := settings.get("step_covariance")) is not None:
        step = jnp.dot(step, np.linalg.cholesky(covariance).T, precision="highest")
    step = along(params["step_sd"], step[0]) * step
    proposed = jnp.round(position + step) if settings["target"].discrete else position + step
    there = log_density(proposed)
    return Proposal(proposed, velocity, there, (there - here) * coldness)


def leapfrog(
    position: Array,
    velocity: Array,
    here: Array,
    log_density: LogDensity,
    coldness: Array,
    params: Params,
    settings: Settings,
) -> Proposal:
    """A trajectory of unit mass. One that leaves the support on its way is rejected."""

    def push(position: Array) -> tuple[Array, Array]:
        height, pullback = jax.vjp(log_density, position)
        (slope,) = pullback(coldness * jnp.ones_like(height))
        return height, jnp.where(jnp.isfinite(slope), slope, 0.0)

    def step(index: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
        position, momentum, force, there = state
        size = along((index < params["leapfrog_steps"]) * params["leapfrog_size"], position[0])
        momentum += size / 2 * force
        position += size * momentum
        height, force = push(position)
        left = (there == -jnp.inf) & (index > 0)
        return position, momentum + size / 2 * force, force, jnp.where(left, there, height)

    def kinetic(momentum: Array) -> Array:
        return (momentum**2).reshape(*here.shape, -1).sum(-1) / 2

    start = position, velocity, push(position)[1], here
    end, momentum, _, there = jax.lax.fori_loop(0, settings["most_leapfrog_steps"], step, start)
    gain = (there - here) * coldness + kinetic(velocity) - kinetic(momentum)
    return Proposal(end, momentum, there, gain)


def advance(
    move: Move,
    chains: Chains,
    noise: Array,
    log_uniform: Array,
    log_density: LogDensity,
    coldness: Array,
    params: Params,
    settings: Settings,
) -> tuple[Chains, Array, Array]:
    """Refresh the velocity in part, propose, and accept or turn round.

    Reversing the *refreshed* velocity on a rejection is what keeps the target invariant.

    Returns:
        The chains, their log densities, and which of them moved.
    """
    kept = along(jnp.where(chains.fresh, 0.0, params.get("persistence", 0.0)), noise)
    velocity = kept * chains.velocity + jnp.sqrt(1 - kept**2) * noise
    here = log_density(chains.position)
    proposal = move(chains.position, velocity, here, log_density, coldness, params, settings)
    accepted = log_uniform <= proposal.log_ratio  # False for NaN: from outside to outside.
    moved = Chains(
        jnp.where(along(accepted, noise), proposal.position, chains.position),
        jnp.where(along(accepted, noise), proposal.velocity, -velocity),
        jnp.zeros_like(chains.fresh),
    )
    return moved, jnp.where(accepted, proposal.log_density, here), accepted


def along(values: Array, like: Array) -> Array:
    """One value per point, made to broadcast over the dimensions of `like`."""
    return jnp.expand_dims(values, range(jnp.ndim(values), like.ndim))
