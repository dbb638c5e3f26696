"""The delta rule: learn a fixed share of every error, m ← m + α (o − m)."""

from jax import Array

from noisecog.core.circle import wrap
from noisecog.core.settings import Settings
from noisecog.core.trials import Params
from noisecog.models.learning import declarations
from noisecog.models.learning.learner import Signals, initial_mean, learner, scan_block


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """The prediction on each trial of one block."""

    def step(mean: Array, outcome: Array, shown: Array) -> tuple[Array, Signals]:
        error = wrap(outcome - mean, settings.get("period"))
        return mean + shown * params["learning_rate"] * error, {"prediction": mean}

    return scan_block(step, initial_mean(outcomes, settings), outcomes)


MODEL = learner(
    track,
    name="delta-rule",
    summary="Delta rule: a fixed learning rate",
    citation="Rescorla & Wagner (1972)",
    parameters=(declarations.rate("learning_rate", "α: the share of each error that is learned"),),
    per_block=True,
    presets=(declarations.least_squares(per_block="yes"),),
)
