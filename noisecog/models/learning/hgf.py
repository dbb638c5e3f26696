"""The hierarchical Gaussian filter with two levels (Mathys et al. 2011).

Volatility is v = exp(κ μ + ω), where a second level with mean μ and precision π drifts with
variance ν. The update can make π negative. From there on the model predicts nothing (NaN), so
those parameters have no likelihood.
"""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from noisecog.core.declarations import Panel, Setting
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.core.values import NON_NEGATIVE, POSITIVE
from noisecog.models.learning import declarations, kalman
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block
from noisecog.models.parameters import uniform

_REACH = 30.0  # exp(κ μ) stays within float32.


class Levels(NamedTuple):
    """The belief about the position, and the second level's mean and precision."""

    belief: kalman.Belief
    mean: Array
    precision: Array
    is_sound: Array


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block."""
    coupling = params["coupling"]

    def step(levels: Levels, outcome: Array, shown: Array) -> tuple[Levels, Signals]:
        belief = levels.belief
        phasic = jnp.exp(jnp.clip(coupling * levels.mean, -_REACH, _REACH))
        volatility = params["tonic_volatility"] * phasic
        after, update = kalman.step(
            belief, outcome, shown, volatility, params["outcome_variance"], settings.get("period")
        )
        drifted = belief.variance + volatility
        share = volatility / drifted
        surprise = (after.variance + (after.mean - belief.mean) ** 2) / drifted - 1
        precision = 1 / (1 / levels.precision + shown * params["volatility_drift"])
        precision += shown * coupling**2 / 2 * share * (share + (2 * share - 1) * surprise)
        is_sound = levels.is_sound & (precision > 0)
        precision = jnp.where(is_sound, precision, 1.0)
        mean = levels.mean + shown * is_sound * coupling / 2 * share * surprise / precision
        signals = {
            "prediction": belief.mean,
            "volatility": volatility,
            "learning_rate": jnp.where(shown, update.gain, jnp.nan),
        }
        return Levels(after, mean, precision, is_sound), {
            name: jnp.where(levels.is_sound, x, jnp.nan) for name, x in signals.items()
        }

    belief = kalman.belief_at(initial_mean(outcomes, settings), settings["initial_variance"])
    precision = jnp.asarray(settings["initial_precision"], float)
    return scan_block(step, Levels(belief, jnp.zeros(()), precision, jnp.array(True)), outcomes)


MODEL = learner(
    track,
    name="hgf",
    summary="Hierarchical Gaussian filter: a second level tracks log volatility",
    citation="Mathys, Daunizeau, Friston & Stephan (2011)",
    parameters=(
        uniform(
            "coupling", "κ: how strongly the second level drives volatility", allowed=NON_NEGATIVE
        ),
        declarations.variance("tonic_volatility", "exp(ω): v while the second level is at 0"),
        uniform(
            "volatility_drift",
            "ν: the variance with which the second level drifts",
            allowed=NON_NEGATIVE,
        ),
        declarations.OUTCOME_VARIANCE,
    ),
    settings=(
        declarations.initial_variance(),
        Setting("initial_precision", "π at the start of a block, where μ is 0", POSITIVE, 1.0),
    ),
    signals=(declarations.VOLATILITY, declarations.LEARNING_RATE),
    panels=(Panel("Believed volatility", ("volatility",)),),
)
