"""Particle filters that learn volatility and stochasticity (Piray & Daw 2021, 2024).

Each particle is a guess at (v, s) with a Kalman filter of its own. Unlike the CBF's cells the
guesses move, by occasional jumps or by steady diffusion, and those that predict well multiply.

`track` takes a key first, and is otherwise as any learner's:

>>> params = dict(volatility_rate=0.0, stochasticity_rate=0.0, jump_sd=0.5)
>>> settings = {**PUBLISHED_SETTINGS, "particles": 16}
>>> signals = track(jax.random.key(0), params, jnp.array([48.0, 56.0]), settings)
>>> [round(float(x), 1) for x in signals["prediction"]]
[60.0, 49.0]
"""

from dataclasses import replace
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array

from noisecog.core.circle import mean_position
from noisecog.core.declarations import Panel, Parameter, Setting
from noisecog.core.model import Preset
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.core.units import Unit
from noisecog.core.values import POSITIVE, Choice, Count, Number
from noisecog.engine import counter, particles
from noisecog.models.learning import declarations, kalman
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block
from noisecog.models.parameters import uniform

_AXES = ("volatility", "stochasticity")
_REACH = 1e12  # Variances stay within this factor of 1, and so within float32.


class Particle(NamedTuple):
    """One guess, and the belief that follows from it."""

    volatility: Array
    stochasticity: Array
    belief: kalman.Belief


def jump(words: Array, rate: Array, sd: Array) -> Array:
    """Factors on a variance: with probability `rate`, the exponential of a normal step."""
    chance, size = counter.halves(words)
    return jnp.exp(jnp.where(chance < rate, sd, 0.0) * counter.coarse_normal(size))


def diffuse(words: Array, rate: Array) -> Array:
    """Factors on a variance: (1 − λ) / B, with B ~ Beta((1 − λ) / 2λ, ½).

    1 / B is 1 + T² / ν for a Student-t T, which Bailey's (1994) method draws without rejection.
    """
    radius, angle = counter.halves(words)
    kept = jnp.maximum(1 - rate, 1e-6)
    reach = jnp.exp(jnp.minimum(-2 * rate / kept * jnp.log(radius), 60.0)) - 1
    return kept * (1 + reach * jnp.cos(jnp.pi / 2 * angle) ** 2)


def track(key: Array, params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block. A NaN outcome is one that was not shown."""
    count, period = settings["particles"], settings.get("period")
    key, by_jumps = jax.random.key_data(key), settings["moves"] == "jumps"

    def move(variances: Array, trial: Array, axis: int, shown: Array) -> Array:
        words = counter.words(key, trial, axis * count + jnp.arange(count))
        rate = shown * params[f"{_AXES[axis]}_rate"]
        factors = jump(words, rate, params["jump_sd"]) if by_jumps else diffuse(words, rate)
        return jnp.clip(variances * factors, 1 / _REACH, _REACH)

    def step(
        state: tuple[Array, particles.Cloud], outcome: Array, shown: Array
    ) -> tuple[tuple[Array, particles.Cloud], Signals]:
        trial, before = state
        moved = (
            move(before.particles[0], trial, 0, shown),
            move(before.particles[1], trial, 1, shown),
        )
        belief, update = kalman.step(before.particles.belief, outcome, shown, *moved, period)
        support = shown * (update.likelihood + settings["likelihood_floor"]) + (1 - shown)
        after, _ = particles.reweigh(before._replace(particles=Particle(*moved, belief)), support)
        offset = counter.uniform(counter.words(key, trial, 2 * count))
        return (trial + 1, particles.renew(after, offset)), {
            "prediction": mean_position(before.particles.belief.mean, before.weights, period),
            "learning_rate": jnp.where(shown, after.mean(update.gain), jnp.nan),
            **{
                name: before.mean(x) if by_jumps else 1 / before.mean(1 / x)
                for name, x in zip(_AXES, moved, strict=True)
            },
        }

    belief = kalman.Belief(initial_mean(outcomes, settings), settings["initial_variance"])
    first = Particle(settings["initial_volatility"], settings["initial_stochasticity"], belief)
    return scan_block(step, (jnp.array(0), particles.start(first, count)), outcomes)


def _rate(axis: str) -> Parameter:
    doc = f"The chance of a jump in {axis} or, under diffusion, its update rate λ"
    return replace(
        declarations.rate(f"{axis}_rate", doc),
        prior=lambda settings: dist.Uniform(0.01, 1.0 if settings["moves"] == "jumps" else 0.5),
        prior_text="Uniform(0.01, 1) for jumps, Uniform(0.01, 0.5) for diffusion",
        applies=lambda settings: settings["lesion"] != axis,
    )


def _start(axis: str) -> Setting:
    default = declarations.share_of_change(0.01)
    doc = f"Every particle's {axis} at the start of a block"
    return Setting(f"initial_{axis}", doc, POSITIVE, default, Unit.VARIANCE)


PUBLISHED_SETTINGS = {
    "moves": "jumps",
    "particles": 10_000,
    "initial_volatility": 1.0,
    "initial_stochasticity": 1.0,
    "initial_variance": 10.0,
    "initial_mean": 60.0,
    "likelihood_floor": 2.0**-52,
}
_DIFFUSION = {
    "moves": "diffusion",
    "particles": 100,
    "initial_stochasticity": 2.0,
    "initial_variance": 100.0,
    "initial_mean": 0.0,
    "volatility_rate": 0.1,
    "stochasticity_rate": 0.1,
}

MODEL = learner(
    track,
    is_random=True,
    differentiable=False,
    name="particle-filter",
    summary="Particle filter: learns volatility and stochasticity with guesses that move",
    citation="Piray & Daw (2021, 2024)",
    parameters=(
        *map(_rate, _AXES),
        uniform(
            "jump_sd",
            "The SD of a jump in ln v or ln s",
            low=0.05,
            high=1.0,
            allowed=Number(0.0, 10.0, closed=True),
            applies=lambda settings: settings["moves"] == "jumps",
        ),
    ),
    settings=(
        Setting("moves", "How particles move", Choice(("jumps", "diffusion")), "jumps"),
        Setting("lesion", "The axis that cannot move", Choice(("none", *_AXES)), "none"),
        Setting("particles", "Particles in a filter", Count(1, 1_000_000), 1000),
        *map(_start, _AXES),
        declarations.initial_variance(0.1),
        declarations.LIKELIHOOD_FLOOR,
    ),
    presets=(
        declarations.least_squares(**PUBLISHED_SETTINGS),
        Preset("piray-daw-2021", "The simulated learner", PUBLISHED_SETTINGS | _DIFFUSION),
    ),
    signals=(declarations.VOLATILITY, declarations.STOCHASTICITY, declarations.LEARNING_RATE),
    panels=(Panel("Believed volatility and stochasticity", _AXES),),
    state_size=lambda settings: settings["particles"],
)
