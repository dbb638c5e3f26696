"""The Categorical Bayes Filter (Chen & Piray 2026).

The learner does not know how fast the world drifts (volatility, v) or how noisy its outcomes are
(stochasticity, s). It holds a fixed grid of (v, s) cells, each with its own Kalman filter, and
shifts weight to the cells that predict well. Its parameters say where the grid lies: on each axis
the cells sit at quantiles of a Beta distribution with some mean and dispersion.

`track` is a pure function, ready for `jit`, `vmap` and `grad`:

>>> params = dict(volatility_mean=0.5, stochasticity_mean=0.5,
...               volatility_dispersion=0.25, stochasticity_dispersion=0.25)
>>> signals = track(params, jnp.array([54.0, 56.0, 61.0]), PUBLISHED_SETTINGS)
>>> [round(float(x), 1) for x in signals["prediction"]]
[60.0, 55.3, 55.8]
"""

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.core.declarations import Column, Grid, Panel, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Preset
from noisecog.core.priors import logit_normal
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit
from noisecog.core.values import POSITIVE, SHARE, Count, Number
from noisecog.models.learning import declarations
from noisecog.models.learning.beta_quantiles import beta_quantiles
from noisecog.models.learning.cells import filter_cells, predict_cells
from noisecog.models.learning.declarations import share_of_change
from noisecog.models.learning.learner import Signals, learner


def grid(params: Params, settings: Settings) -> tuple[Array, Array]:
    """Every cell's volatility and stochasticity."""
    size, low, high = settings["grid_size"], settings["variance_min"], settings["variance_max"]
    means = jnp.array([params["volatility_mean"], params["stochasticity_mean"]])
    dispersions = jnp.array([params["volatility_dispersion"], params["stochasticity_dispersion"]])
    shares = jax.vmap(beta_quantiles, (0, 0, None))(means, dispersions, size)
    volatilities, stochasticities = low + (high - low) * shares
    return jnp.repeat(volatilities, size), jnp.tile(stochasticities, size)


def track(params: Params, outcomes: Array, settings: Settings) -> Signals:
    """Every signal on each trial of one block. A NaN outcome is one that was not shown."""
    signals = filter_cells(*grid(params, settings), outcomes, settings)
    return {name: x for name, x in signals.items() if name != "weights"}


def predict(params: Params, outcomes: Array, settings: Settings) -> Array:
    """`track`'s prediction alone, whose derivatives are quicker."""
    return predict_cells(*grid(params, settings), outcomes, settings)


def beliefs(params: Params, trials: Trials, settings: Settings) -> tuple[Array, Array, Array]:
    """The grid's volatilities and stochasticities, and its weights before each outcome."""
    cells, size = grid(params, settings), settings["grid_size"]
    weights = jax.vmap(lambda x: filter_cells(*cells, x, settings)["weights"])(trials["outcome"])
    return cells[0][::size], cells[1][:size], weights.reshape(*weights.shape[:2], size, size)


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    if settings["variance_min"] >= settings["variance_max"]:
        raise InputError(
            f"variance_min ({settings['variance_min']:g}) must be below variance_max "
            f"({settings['variance_max']:g})."
        )


def _mean(axis: str) -> Parameter:
    return Parameter(
        f"{axis}_mean",
        f"μ: where the grid is centred, as a share of the {axis} range",
        prior=lambda settings: logit_normal(0.0, 2.5),
        prior_text="logit μ ~ Normal(0, 2.5)",
        allowed=SHARE,
    )


def _dispersion(axis: str) -> Parameter:
    return Parameter(
        f"{axis}_dispersion",
        f"η: how widely the grid spreads; near 0 the learner cannot revise its {axis}",
        prior=lambda settings: logit_normal(0.0, 2.5, high=0.5),
        prior_text="logit 2η ~ Normal(0, 2.5)",
        allowed=Number(0.0, 0.5, closed=True),
        caveat="One person's dispersions are only moderately identified by 200 trials.",
    )


PUBLISHED_SETTINGS = {
    "grid_size": 10,
    "variance_min": 1.0,
    "variance_max": 70.0,
    "initial_variance": 80.0,
    "initial_mean": 60.0,
    "likelihood_floor": 2.0**-52,
}

MODEL = learner(
    track,
    predict_block=predict,
    name="cbf",
    summary="Categorical Bayes Filter: learns volatility and stochasticity on a fixed grid",
    citation="Chen & Piray (2026)",
    parameters=(
        _mean("volatility"),
        _mean("stochasticity"),
        _dispersion("volatility"),
        _dispersion("stochasticity"),
    ),
    settings=(
        Setting("grid_size", "Cells along each axis", Count(2, 100), 10),
        Setting(
            "variance_min", "Low end of both axes", POSITIVE, share_of_change(0.01), Unit.VARIANCE
        ),
        Setting(
            "variance_max", "High end of both axes", POSITIVE, share_of_change(0.7), Unit.VARIANCE
        ),
        declarations.initial_variance(),
        declarations.LIKELIHOOD_FLOOR,
    ),
    check=_check,
    presets=(
        Preset(
            "chen-piray-2026",
            "The published fit: a fixed grid, independent noise of SD 1, and the mode",
            {**PUBLISHED_SETTINGS, "noise_sd": 1.0, "noise_autocorrelation": 0.0},
            estimator="mode",
        ),
    ),
    signals=(
        declarations.VOLATILITY,
        declarations.STOCHASTICITY,
        declarations.LEARNING_RATE,
        Column("likelihood_mean", "Mean of the cells' likelihoods", Unit.DENSITY),
        Column("likelihood_sd", "Their SD; low on an ambiguous trial", Unit.DENSITY),
    ),
    panels=(Panel("Believed volatility and stochasticity", ("volatility", "stochasticity")),),
    grid=Grid(("volatility", "stochasticity"), beliefs),
    state_size=lambda settings: settings["grid_size"] ** 2,
)
