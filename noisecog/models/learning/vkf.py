"""The volatile Kalman filter (Piray & Daw 2020).

Stochasticity is fixed. Volatility follows, at rate λ, the expected square of the position's change:

    v ← v + λ [(m′ − m)² + w + w′ − 2 (1 − k) w − v]
"""

import jax.numpy as jnp
from jax import Array

from noisecog.core.declarations import Panel
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.models.learning import declarations, kalman
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block

State = tuple[kalman.Belief, Array]


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block."""

    def step(state: State, outcome: Array, shown: Array) -> tuple[State, Signals]:
        belief, volatility = state
        after, update = kalman.step(
            belief, outcome, shown, volatility, params["outcome_variance"], settings.get("period")
        )
        # The variances above, rearranged so that rounding cannot make their sum negative.
        share = volatility / (belief.variance + volatility)
        change = (after.mean - belief.mean) ** 2 + share * after.variance
        change += update.gain * belief.variance
        return (after, volatility + shown * params["volatility_rate"] * (change - volatility)), {
            "prediction": belief.mean,
            "volatility": volatility,
            "learning_rate": jnp.where(shown, update.gain, jnp.nan),
        }

    belief = kalman.belief_at(initial_mean(outcomes, settings), settings["initial_variance"])
    return scan_block(step, (belief, jnp.asarray(params["initial_volatility"], float)), outcomes)


MODEL = learner(
    track,
    name="vkf",
    summary="Volatile Kalman filter: tracks volatility with a delta rule",
    citation="Piray & Daw (2020)",
    parameters=(
        declarations.rate("volatility_rate", "λ: how quickly volatility is revised"),
        declarations.variance("initial_volatility", "v at the start of a block"),
        declarations.OUTCOME_VARIANCE,
    ),
    settings=(declarations.initial_variance(),),
    signals=(declarations.VOLATILITY, declarations.LEARNING_RATE),
    panels=(Panel("Believed volatility", ("volatility",)),),
)
