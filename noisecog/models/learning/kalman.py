"""The Kalman step that learners are built from."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from noisecog.core.circle import wrap


class Belief(NamedTuple):
    """A normal belief about the hidden position."""

    mean: Array
    variance: Array


class Update(NamedTuple):
    """What one outcome did to a belief: its density beforehand, and the Kalman gain."""

    likelihood: Array
    gain: Array


def belief_at(mean: Array, variance: Array | float) -> Belief:
    """A first belief, of the type that later ones have."""
    return Belief(jnp.asarray(mean, float), jnp.asarray(variance, float))


def step(
    belief: Belief,
    outcome: Array,
    shown: Array,
    volatility: Array,
    stochasticity: Array,
    period: float | None = None,
) -> tuple[Belief, Update]:
    """Let the position drift, then learn from the outcome.

    `shown` is 1.0 or 0.0. Without an outcome the belief only widens, and the update means nothing.
    The mask is arithmetic because that compiles to faster CPU code than `where`.
    """
    drifted = belief.variance + volatility
    precision = 1 / (drifted + stochasticity)
    error = wrap(outcome - belief.mean, period)
    likelihood = jnp.exp(-0.5 * precision * error**2) * jnp.sqrt(precision) / math.sqrt(2 * math.pi)
    gain = shown * drifted * precision
    variance = gain * stochasticity + (1 - shown) * drifted
    return Belief(belief.mean + gain * error, variance), Update(likelihood, gain)
