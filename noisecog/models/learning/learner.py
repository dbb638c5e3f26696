"""Turning a learning rule into a model.

A learner supplies one function, `track`, that follows a block of outcomes and predicts each before
it is shown. Response noise, missing data, circles, units and the task come from here.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core import noise
from noisecog.core.circle import wrap
from noisecog.core.declarations import Column, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Derive, Model
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import POSITIVE, Number, OrNone
from noisecog.models.learning import bird
from noisecog.statistics.residuals import autocorrelation, kurtosis

State = TypeVar("State")
Signals = dict[str, Array]
Track = Callable[[Params, Array, Settings], Signals]
"""`track(params, outcomes, settings)` gives `prediction` and other signals for one block."""


def learner(
    track: Track,
    *,
    parameters: tuple[Parameter, ...],
    settings: tuple[Setting, ...] = (),
    signals: tuple[Column, ...] = (),
    derived: tuple[Column, ...] = (),
    derive: Derive = lambda params, trials, settings: {},
    **declarations: Any,
) -> Model:
    """The model whose responses are the shared noise around `track`'s predictions.

    The arguments are the rule's own; any other field of `Model` passes through.
    """

    def compute_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Signals:
        return jax.vmap(lambda outcomes: track(params, outcomes, settings))(trials["outcome"])

    def predict(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        # The compiler drops the signals that nobody reads.
        return compute_signals(key, params, trials, settings)["prediction"]

    def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        prediction = predict(key, params, trials, settings)
        return noise.log_likelihood(prediction, params, trials, settings)

    def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> Signals:
        prediction = predict(key, params, trials, settings)
        return {"response": noise.respond(key, prediction, params, trials, settings)}

    def derive_all(params: Params, trials: Trials, settings: Settings) -> Signals:
        residuals = noise.residuals(trials["prediction"], trials, settings)
        counted = noise.scored(trials, settings)
        return {
            **derive(params, trials, settings),
            "squared_error": (residuals**2).sum(),
            "residual_autocorrelation": autocorrelation(residuals, counted),
            "residual_kurtosis": kurtosis(residuals, counted),
        }

    return Model(
        parameters=(*parameters, *noise.PARAMETERS),
        settings=(*_SETTINGS, *settings),
        inputs=(Column("outcome", "What was shown after the response", Unit.POSITION),),
        responses=(Column("response", "The prediction of this row's outcome", Unit.POSITION),),
        signals=(Column("prediction", "The response without its noise", Unit.POSITION), *signals),
        task=bird.TASK,
        simulate=simulate,
        log_likelihood=log_likelihood,
        predict=predict,
        scored=noise.scored,
        compute_signals=compute_signals,
        derived=(*derived, *_DERIVED),
        derive=derive_all,
        units=_units,
        **declarations,
    )


def scan_block(
    step: Callable[[State, Array, Array], tuple[State, Signals]], state: State, outcomes: Array
) -> Signals:
    """Run `step(state, outcome, shown)` over a block, and stack the signals that it returns.

    `shown` is 1.0, or 0.0 with an outcome of 0.0 where the outcome is missing.
    """
    shown = ~jnp.isnan(outcomes)
    trials = jnp.where(shown, outcomes, 0.0), shown.astype(float)
    return jax.lax.scan(lambda state, trial: step(state, *trial), state, trials)[1]


def initial_mean(outcomes: Array, settings: Settings) -> Array:
    """Where a block's belief starts: at the setting or, on a circle, at its first outcome."""
    if settings.get("period") is None:
        return jnp.asarray(settings["initial_mean"], float)
    return jnp.nan_to_num(outcomes[jnp.argmax(~jnp.isnan(outcomes))]).astype(float)


def share_of_change(share: float) -> FromData:
    """A default variance that follows the data's units."""
    return FromData(f"{share:g} D", lambda rows, settings: share * settings["mean_square_change"])


def _mean_square_change(rows: Rows, settings: Settings) -> float:
    changes = wrap(np.diff(rows["outcome"]), settings["period"])[~rows["block_start"][1:]]
    changes = changes[~np.isnan(changes)]
    if not changes.any():
        raise InputError(
            "The outcome never changes from one trial of a block to the next, so the data have no "
            "scale. Check the outcome and block columns, or set mean_square_change."
        )
    with np.errstate(over="ignore"):  # The setting's own check reports an infinite result.
        return float(np.mean(changes**2))


def _typical_start(rows: Rows, settings: Settings) -> float:
    block = np.cumsum(rows["block_start"])
    for values in (rows[name] for name in ("response", "outcome") if name in rows):
        known = ~np.isnan(values)
        # Blocks whose very first trial has a value say most; failing those, any first value.
        first = np.flatnonzero(known)[np.diff(block[known], prepend=0) > 0]
        opening = first[rows["block_start"][first]]
        if first.size:
            return float(np.median(values[opening if opening.size else first]))
    return 0.0


def _units(rows: Rows, settings: Settings) -> Units:
    """Standard units make D equal 100, about its size in the bird task."""
    scale, period = float(np.sqrt(settings["mean_square_change"])) / 10, settings["period"]
    if period is None:
        return Units(settings["initial_mean"], scale)
    # Wrapped positions lie within half a period of the origin; match the data's convention.
    return Units(0.0 if (rows["outcome"] < 0).any() else period / 2, scale)


_DERIVED = (
    Column("squared_error", "Sum of squared residuals, response minus prediction", Unit.VARIANCE),
    Column("residual_autocorrelation", "Correlation of neighbouring residuals"),
    Column("residual_kurtosis", "Kurtosis of the residuals; 3 for normal noise"),
)
_SETTINGS = (
    Setting(
        "period",
        "The circumference, for a task on a circle; none for a line",
        OrNone(POSITIVE),
        default=None,
        unit=Unit.DISTANCE,
    ),
    Setting(
        "mean_square_change",
        "D: the scale that other defaults follow",
        POSITIVE,
        FromData("mean squared change of the outcome within blocks", _mean_square_change),
        Unit.VARIANCE,
    ),
    Setting(
        "initial_mean",
        "The position believed at the start of a block, on a line",
        Number(),
        FromData("median first response, or else first outcome", _typical_start),
        Unit.POSITION,
    ),
    noise.DEGREES_OF_FREEDOM,
)
