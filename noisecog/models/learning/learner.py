"""Turning a learning rule into a model.

A learner supplies one function, `track`, that follows a block of outcomes and predicts each before
it is shown. Response noise, missing data, circles, units and the task come from here.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core import noise
from noisecog.core.circle import wrap
from noisecog.core.declarations import Column, FromData, Panel, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Derive, Model
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import POSITIVE, Choice, Count, Number, OrNone
from noisecog.models.learning import bird
from noisecog.statistics.circularity import PERIODS, likely_period
from noisecog.statistics.residuals import autocorrelation, kurtosis

Signals = dict[str, Array]
Track = Callable[..., Signals]
"""`track(params, outcomes, settings)` gives `prediction` and other signals for one block.

A rule that draws random numbers takes a key first.
"""


def learner(
    track: Track,
    *,
    parameters: tuple[Parameter, ...],
    predict_block: Callable[[Params, Array, Settings], Array] | None = None,
    per_block: bool = False,
    is_random: bool = False,
    settings: tuple[Setting, ...] = (),
    signals: tuple[Column, ...] = (),
    derived: tuple[Column, ...] = (),
    derive: Derive = lambda params, trials, settings: {},
    panels: tuple[Panel, ...] = (),
    check: Callable[[Settings, Params, Rows], None] = lambda settings, fixed, rows: None,
    **declarations: Any,
) -> Model:
    """The model whose responses are the shared noise around `track`'s predictions.

    The arguments are the rule's own; any other field of `Model` passes through. `per_block` adds
    the setting of that name, with which each block has its own values of the rule's parameters.
    `predict_block` is a quicker way to `track`'s prediction, if the rule has one.
    """
    # Fitting and reports make more of a learning rate, if the rule gives one.
    has_rate = any(signal.name == "learning_rate" for signal in signals)
    adds_mean = has_rate and _MEAN_RATE.name not in [column.name for column in derived]
    if has_rate and not any("learning_rate" in panel.signals for panel in panels):
        panels = (*panels, Panel("Learning rate", ("learning_rate",)))

    def over_blocks(
        rule: Callable[..., Any], key: Array, params: Params, trials: Trials, settings: Settings
    ) -> Any:
        def one_block(block: Array, outcomes: Array) -> Any:
            own = dict(params)
            if per_block and settings.get("per_block") == "yes":
                own |= {p.name: jnp.take(own[p.name], block, mode="clip") for p in parameters}
            return rule(
                *[jax.random.fold_in(key, block)] if is_random else [], own, outcomes, settings
            )

        return jax.vmap(one_block)(jnp.arange(len(trials["outcome"])), trials["outcome"])

    def compute_signals(key: Array, params: Params, trials: Trials, settings: Settings) -> Signals:
        found = over_blocks(track, key, params, trials, settings)
        for name in {c.name for c in (_PREDICTION, *signals)} - found.keys():
            raise InputError(f"{declarations['name']}: track does not return the signal {name!r}.")
        return found | {"prediction": wrap(found["prediction"], settings.get("period"))}

    def predict(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        if predict_block is None:  # The compiler drops the signals that nobody reads.
            return compute_signals(key, params, trials, settings)["prediction"]
        found = over_blocks(predict_block, key, params, trials, settings)
        return wrap(found, settings.get("period"))

    def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        prediction = predict(key, params, trials, settings)
        terms = noise.log_likelihood(prediction, params, trials, settings)
        return jnp.where(jnp.isnan(terms), -jnp.inf, terms)

    def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> Signals:
        found = compute_signals(key, params, trials, settings)
        response = noise.respond(key, found["prediction"], params, trials, settings)
        return {"response": response, **{c.name: found[c.name] for c in (_PREDICTION, *signals)}}

    def derive_all(params: Params, trials: Trials, settings: Settings) -> Signals:
        residuals = noise.residuals(trials["prediction"], trials, settings)
        counted = noise.scored(trials, settings)
        return {
            **derive(params, trials, settings),
            **({_MEAN_RATE.name: jnp.nanmean(trials["learning_rate"])} if adds_mean else {}),
            "squared_error": (residuals**2).sum(),
            "residual_autocorrelation": autocorrelation(residuals, counted),
            "residual_kurtosis": kurtosis(residuals, counted),
        }

    def check_all(settings: Settings, fixed: Params, rows: Rows) -> None:
        _check_period(settings, rows)
        check(settings, fixed, rows)

    return Model(
        parameters=(*(map(_by_block, parameters) if per_block else parameters), *noise.PARAMETERS),
        settings=(*_SETTINGS, *_BLOCK_SETTINGS * per_block, *settings),
        inputs=(Column("outcome", "What was shown after the response", Unit.POSITION),),
        responses=(Column("response", "The prediction of this row's outcome", Unit.POSITION),),
        signals=(_PREDICTION, *signals),
        task=bird.TASK,
        simulate=simulate,
        log_likelihood=log_likelihood,
        predict=predict,
        scored=noise.scored,
        compute_signals=compute_signals,
        derived=(*derived, *[_MEAN_RATE] * adds_mean, *_DERIVED),
        derive=derive_all,
        panels=panels,
        check=check_all,
        is_random=is_random,
        units=_units,
        **declarations,
    )


def scan_block[State](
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


def _by_block(parameter: Parameter) -> Parameter:
    def prior(settings: Settings) -> Any:
        single, is_array = parameter.prior(settings), settings["per_block"] == "yes"
        return single.expand((settings["block_count"],)) if is_array else single

    return replace(parameter, prior=prior)


def _count_blocks(rows: Rows, settings: Settings) -> int:
    return int(rows["block"].max()) + 1 if settings["per_block"] == "yes" else 1


def _ask_for_period(rows: Rows, settings: Settings) -> None:
    if period := likely_period(rows):
        raise InputError(
            f"The positions look like {PERIODS[period]} on a circle: outcomes step across the ends "
            f"of their range. Give --set period={period:.10g} or, for a line, --set period=none."
        )


def _check_period(settings: Settings, rows: Rows) -> None:
    given, likely = settings["period"], settings["period"] and likely_period(rows)
    # Orientations repeat twice in a turn.
    if likely and not any(math.isclose(given * x, likely, rel_tol=0.02) for x in (1, 2)):
        raise InputError(
            f"period is {given:g}, but the positions look like {PERIODS[likely]}, with a period of "
            f"{likely:.10g}."
        )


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


_PREDICTION = Column("prediction", "The response without its noise", Unit.POSITION)
_MEAN_RATE = Column("mean_learning_rate", "The learning rate, averaged over trials")
_BLOCK_SETTINGS = (
    Setting("per_block", "Whether each block has its own value", Choice(("no", "yes")), "no"),
    Setting(
        "block_count",
        "How many blocks have their own; any later ones share the last",
        Count(1, 24),
        FromData("all", _count_blocks),
    ),
)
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
        FromData("none, unless the data look circular", _ask_for_period),
        Unit.DISTANCE,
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
