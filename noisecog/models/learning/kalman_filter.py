"""The Kalman filter, for a learner who takes volatility and stochasticity as known.

Predictions depend only on ratios of variances, so s and the starting variance are 1.
"""

import jax.numpy as jnp
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Parameter
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.core.values import NON_NEGATIVE
from noisecog.models.learning import declarations, kalman
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block."""
    ratio, one = params["variance_ratio"], jnp.ones(())

    def step(belief: kalman.Belief, outcome: Array, shown: Array) -> tuple[kalman.Belief, Signals]:
        after, update = kalman.step(belief, outcome, shown, ratio, one, settings.get("period"))
        learning_rate = jnp.where(shown, update.gain, jnp.nan)
        return after, {"prediction": belief.mean, "learning_rate": learning_rate}

    return scan_block(step, kalman.Belief(initial_mean(outcomes, settings), one), outcomes)


MODEL = learner(
    track,
    name="kalman",
    summary="Kalman filter: a known ratio of volatility to stochasticity",
    citation="Kalman (1960)",
    parameters=(
        Parameter(
            "variance_ratio",
            "v / s: the volatility that the learner assumes, over the stochasticity",
            # The learning rate that it settles on is then close to uniform.
            prior=lambda settings: dist.LogNormal(-0.7, 2.5),
            prior_text="its logarithm ~ Normal(−0.7, 2.5)",
            allowed=NON_NEGATIVE,
        ),
    ),
    per_block=True,
    presets=(declarations.least_squares(per_block="yes"),),
    signals=(declarations.LEARNING_RATE,),
)
