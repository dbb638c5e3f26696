"""Following a noisy learner's two values, which only its choices reveal.

Each function takes one block. `by_particles` is exact on average; `by_moments` is smooth and cheap.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.engine import counter, particles

Values = tuple[Array, Array]

START = 0.5
"""Both values at the start of a block, and what stands in for a reward that was not seen."""
_REACH = 1e6  # Strong Weber noise makes values diverge. This keeps them within float32.
_LEAST_LOGIT = -60.0  # So that the weights of all particles cannot vanish.


class Events(NamedTuple):
    """A block's trials, without NaN. A missed trial changes nothing.

    Attributes:
        side: −1 or 1 for the arm that was played, and 0 on a missed trial.
        previous: The side that was played last, or 0.
        is_free: Whether the agent chose, so that the trial is scored.
    """

    side: Array
    previous: Array
    is_free: Array
    rewards: Values


class Filtered(NamedTuple):
    """On each trial, given the choices before it.

    Attributes:
        evidence: The probability of the choice, or 1 if it was not free.
        favoured: The probability that the values favour the arm that was played, given that too.
    """

    evidence: Array
    prediction: Array
    values: Values
    favoured: Array


def logit(params: Params, gap: Array, previous: Array) -> Array:
    """Of choosing the second arm, whose value leads by `gap`."""
    return params["inverse_temperature"] * gap + params["repetition"] * previous


def learn(
    params: Params, values: Values, event: Events, shocks: Values, settings: Settings
) -> Values:
    """Both values after a trial, given a standard normal shock for each."""
    rates, noise = _rates(params, event, settings)

    def update(arm: int) -> Array:
        error = event.rewards[arm] - values[arm]
        sd = noise * jnp.abs(error) if settings["scaling"] == "weber" else noise
        return jnp.clip(values[arm] + rates[arm] * error + sd * shocks[arm], -_REACH, _REACH)

    return update(0), update(1)


def by_particles(key: Array, params: Params, events: Events, settings: Settings) -> Filtered:
    """A bootstrap filter. The product of its `evidence` estimates the likelihood without bias."""
    count, trials = settings["particles"], jnp.arange(len(events.side))
    seeds = counter.words(jax.random.key_data(key), trials[:, None], jnp.arange(2))

    def step(
        before: particles.Cloud, trial: tuple[Events, Array]
    ) -> tuple[particles.Cloud, Filtered]:
        event, seed = trial
        gap = before.particles[1] - before.particles[0]
        lean = logit(params, gap, event.previous)
        support = jax.nn.sigmoid(jnp.maximum(event.side * lean, _LEAST_LOGIT))
        after, evidence = particles.reweigh(before, jnp.where(event.is_free, support, 1.0))
        seen = Filtered(
            evidence,
            before.mean(jax.nn.sigmoid(lean)),
            jax.tree.map(before.mean, before.particles),
            after.mean(event.side * gap > 0),
        )
        values, weights = particles.renew(after, counter.uniform(seed[0]))
        moved = learn(params, values, event, _shocks(seed[1], count), settings)
        return particles.Cloud(moved, weights), seen

    return jax.lax.scan(step, particles.start((START, START), count), (events, seeds))[1]


def by_moments(params: Params, events: Events, settings: Settings) -> Array:
    """Each choice's log probability, if the two values were jointly normal before each."""

    def step(state: tuple[Values, Values, Array], event: Events) -> tuple[tuple, Array]:
        means, variances, covariance = state
        links = covariance - variances[0], variances[1] - covariance  # Covariances with the gap.
        beta = params["inverse_temperature"]
        # Averaged over a normal, a logistic is nearly a flatter logistic (MacKay 1992).
        flatten = jax.lax.rsqrt(1 + math.pi / 8 * beta**2 * jnp.maximum(links[1] - links[0], 0.0))
        lean = flatten * event.side * logit(params, means[1] - means[0], event.previous)
        surprise, reach = event.is_free * jax.nn.sigmoid(-lean), flatten * beta
        pull, narrowing = event.side * reach * surprise, reach**2 * surprise * (1 - surprise)
        rates, noise = _rates(params, event, settings)

        def update(arm: int) -> Values:
            mean = means[arm] + links[arm] * pull
            variance, error = (
                variances[arm] - narrowing * links[arm] ** 2,
                event.rewards[arm] - mean,
            )
            added = noise**2 * (error**2 + variance if settings["scaling"] == "weber" else 1.0)
            variance = jnp.clip((1 - rates[arm]) ** 2 * variance + added, 0.0, _REACH)
            return mean + rates[arm] * error, variance

        kept = (1 - rates[0]) * (1 - rates[1]) * (covariance - narrowing * links[0] * links[1])
        return (*zip(update(0), update(1), strict=True), kept), lean

    half, none = jnp.full((), START, float), jnp.zeros(())
    leans = jax.lax.scan(step, ((half, half), (none, none), none), events)[1]
    # `log_sigmoid` goes through log1p, which a CPU does not vectorise.
    below = jnp.where(leans < 0, leans, 0.0)
    return jnp.where(events.is_free, below - jnp.log(1 + jnp.exp(2 * below - leans)), 0.0)


def _rates(params: Params, event: Events, settings: Settings) -> tuple[Values, Array]:
    """Each arm's learning rate, and ζ."""
    chosen, is_played = params["learning_rate"], jnp.abs(event.side)
    other = is_played * (chosen if settings["rates"] == "shared" else params["unchosen_rate"])
    rates = jnp.where(event.side < 0, chosen, other), jnp.where(event.side > 0, chosen, other)
    return rates, is_played * params["learning_noise"]


def _shocks(seed: Array, count: int) -> Values:
    """Two normal numbers for each particle, far more cheaply than from a random word for each.

    Every step of the hash is one-to-one, so each particle's word is exactly as uniform as the seed.
    That is all that an unbiased filter needs. Neighbours get opposite shocks, which nearly halves
    the estimate's variance.
    """
    pair, is_mirrored = np.divmod(np.arange(count, dtype=np.uint32), np.uint32(2))
    word = seed + pair * np.uint32(0x9E3779B9)
    for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):  # MurmurHash3's finaliser.
        word = (word ^ (word >> shift)) * np.uint32(factor)
    first, second = counter.halves(word ^ (word >> 16) ^ (is_mirrored * np.uint32(2**32 - 1)))
    return counter.coarse_normal(first), counter.coarse_normal(second)
