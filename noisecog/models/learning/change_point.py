"""The reduced Bayesian change-point learner (Nassar et al. 2010).

The position stays put until, with hazard h, it jumps to anywhere in a range R. The learning rate
is Ω + (1 − Ω) τ, where Ω is the probability of a jump just now, and τ = w / (w + s) the share of
the uncertainty that is about the position.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.circle import wrap
from noisecog.core.declarations import Column, FromData, Panel, Setting
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows
from noisecog.core.units import Unit
from noisecog.core.values import POSITIVE
from noisecog.models.learning import declarations
from noisecog.models.learning.kalman import Belief, belief_at
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block."""
    hazard, noise = params["hazard"], params["outcome_variance"]
    prior_log_odds = jnp.log(hazard / settings["outcome_range"]) - jnp.log1p(-hazard)

    def step(belief: Belief, outcome: Array, shown: Array) -> tuple[Belief, Signals]:
        error, total = wrap(outcome - belief.mean, settings.get("period")), belief.variance + noise
        log_odds = prior_log_odds + (error**2 / total + jnp.log(2 * math.pi * total)) / 2
        changed, stayed = jax.nn.sigmoid(log_odds), jax.nn.sigmoid(-log_odds)
        rate = changed + stayed * belief.variance / total
        variance = rate * noise + changed * stayed * (error * noise / total) ** 2
        after = Belief(
            belief.mean + shown * rate * error, jnp.where(shown, variance, belief.variance)
        )
        return after, {
            "prediction": belief.mean,
            "change_probability": jnp.where(shown, changed, jnp.nan),
            "learning_rate": jnp.where(shown, rate, jnp.nan),
        }

    start = belief_at(initial_mean(outcomes, settings), settings["initial_variance"])
    return scan_block(step, start, outcomes)


def _range(rows: Rows, settings: Settings) -> float:
    return settings["period"] or float(np.nanmax(rows["outcome"]) - np.nanmin(rows["outcome"]))


MODEL = learner(
    track,
    name="change-point",
    summary="Change-point learner: starts afresh when an outcome is too surprising",
    citation="Nassar, Wilson, Heasly & Gold (2010)",
    parameters=(
        declarations.rate("hazard", "h: the chance of a change on any trial"),
        declarations.OUTCOME_VARIANCE,
    ),
    settings=(
        declarations.initial_variance(),
        Setting(
            "outcome_range",
            "R: the span within which a new position lies",
            POSITIVE,
            FromData("the period, or else the range of the outcomes", _range),
            Unit.DISTANCE,
        ),
    ),
    signals=(
        Column("change_probability", "Ω: the probability that this outcome followed a change"),
        declarations.LEARNING_RATE,
    ),
    panels=(Panel("Probability of a change", ("change_probability",)),),
)
