"""The psychometric function, for single trials and for counts.

ψ(x) = guess + (1 − guess − lapse) · F((x − threshold) / spread), with x on a linear or log axis.

>>> round(float(psychometric(0.0, guess=0.5, lapse=0.03)), 3)
0.735
"""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import gammaln
from jax.typing import ArrayLike

from noisecog.core.choice import draw_choice
from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task, Troubles
from noisecog.core.normal import cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Count, Number
from noisecog.models.missing import are_known, known
from noisecog.models.noise_sources import detection, scales
from noisecog.models.noise_sources.tallies import Cells, Tally
from noisecog.models.parameters import logit_normal
from noisecog.statistics.coding import SURE, suspects, totals

_CURVES: dict[str, Callable[[Any], Array]] = {"normal": cdf, "logistic": jax.nn.sigmoid}
_LEVELS = Cells("level")
_FLOOR = 1e-30
_FAR = 1e4  # In spreads: where a level of zero lies on a log axis.
_CONTRARY = 3.0  # Standard errors by which someone must go against `direction` to be reversed.


def psychometric(z: ArrayLike, guess: Any, lapse: Any, curve: str = "normal") -> Array:
    """ψ at `z` spreads above the threshold."""
    return guess + (1 - guess - lapse) * _CURVES[curve](z)


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """One term for each level."""
    tally = _tally(trials, settings)
    z = _direction(tally, settings) * _distance(params, tally.inputs["level"], settings)
    guess, lapse, curve = params["guess"], params["lapse"], settings["curve"]
    # The other answer's own curve, where 1 − ψ would lose a small probability.
    one, zero = psychometric(z, guess, lapse, curve), psychometric(-z, lapse, guess, curve)
    return tally.ones * jnp.log(one + _FLOOR) + tally.zeros * jnp.log(zero + _FLOOR)


def _distance(params: Params, level: Array, settings: Settings) -> Array:
    if settings["axis"] == "linear":
        return (level - params["threshold"]) / params["spread"]
    logs = jnp.log(jnp.where(level == 0, 1.0, level))
    return jnp.where(
        level == 0, -_FAR, (logs - jnp.log(params["threshold"])) / params["log_spread"]
    )


def _counts(columns: Any) -> tuple[Any, Any]:
    """Of the second answer and of the first, in either form of data."""
    if "presentations" not in columns:
        return columns["response"], 1 - columns["response"]
    # Both are NaN if either column is.
    failures = columns["presentations"] - columns["successes"]
    return columns["presentations"] - failures, failures


def _tally(trials: Trials, settings: Settings) -> Tally:
    return _LEVELS.tally(trials, settings, *_counts(trials))


def _trend(level: Any, ones: Any, zeros: Any) -> Any:
    """The Cochran–Armitage statistic: standard normal if answers ignore the level."""
    counts = ones + zeros
    total = counts.sum() + 1e-9
    centred, rate = level - (counts * level).sum() / total, ones.sum() / total
    return (ones * centred).sum() / (rate * (1 - rate) * (counts * centred**2).sum() + 1e-9) ** 0.5


def _direction(tally: Tally, settings: Settings) -> Array:
    """1 or −1. Keys are often counterbalanced, so one who clearly goes the other way may."""
    usual = 1.0 if settings["direction"] == "rising" else -1.0
    trend = _trend(tally.inputs["level"], tally.ones, tally.zeros)
    return jnp.where(usual * trend < -_CONTRARY, -usual, usual)


def _predict(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    z = _direction(_tally(trials, settings), settings) * _distance(
        params, trials["level"], settings
    )
    return {"prediction": psychometric(z, params["guess"], params["lapse"], settings["curve"])}


def _simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    name = "successes" if "presentations" in trials else "response"
    made = _predict(key, params, {**trials, name: jnp.nan * trials["level"]}, settings)
    if name == "response":
        return made | {name: draw_choice(key, made["prediction"])}
    return made | {name: jax.random.binomial(key, trials["presentations"], made["prediction"])}


def _binomial(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    is_known = are_known(trials, "level", "presentations", "successes")
    ones, zeros = (jnp.where(is_known, x, 0.0) for x in _counts(trials))
    orders = (gammaln(ones + zeros + 1) - gammaln(ones + 1) - gammaln(zeros + 1)).sum()
    return log_likelihood(key, params, trials, settings).at[0].add(orders)


def _usual_direction(rows: Rows, settings: Settings) -> str:
    names = ("presentations", "successes") if "presentations" in rows else ("response",)
    level, *answers = known(rows, "level", *names)
    counts = _counts(dict(zip(names, answers, strict=True)))
    return "falling" if _trend(level / scales.spread(level, 0.0), *counts) < -2 else "rising"


def _log_range(rows: Rows, settings: Settings) -> float:
    level = rows["level"][rows["level"] > 0]
    return scales.spread(np.log(level), math.log(scales.geometric_mean(level)))


def _units(rows: Rows, settings: Settings) -> Units:
    (level,) = known(rows, "level")
    if _is_log(settings):
        return Units(0.0, scales.geometric_mean(level))
    centre = float(level.sum() / max(level.size, 1))
    return Units(centre, scales.spread(level, centre))


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    _LEVELS.check(settings, rows)
    if _is_log(settings) and (np.any(fixed.get("threshold", 1) <= 0) or (rows["level"] < 0).any()):
        raise InputError("On a log axis no level can be negative, and the threshold is above 0.")
    if np.any(fixed.get("guess", 0) + fixed.get("lapse", 0) >= 1):
        raise InputError("guess and lapse must add up to less than 1.")
    shown, successes = known(rows, "presentations", "successes")
    if (successes > shown).any() or (successes % 1).any() or (shown % 1).any():
        raise InputError(
            "presentations and successes must be whole numbers, with no more successes than "
            "presentations. Multiply a proportion by its number of trials."
        )
    is_fit = successes.size or known(rows, "response").size
    if is_fit and np.unique(known(rows, "level")).size < 2 and "threshold" not in fixed:
        raise InputError("A curve needs two levels or more, but the column level has only one.")


def _screen(settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray) -> Troubles:
    """No curve goes below its floor, as a count of errors does at the easy end."""
    if not (guess := fixed.get("guess", 0)):
        return {}
    ones, zeros = _counts(rows)
    total, count = totals(owners, rows["level"], ~np.isnan(rows["level"]))
    middle = (total / np.maximum(count, 1))[owners]

    def is_below(ones: Any, count: Any) -> Any:
        return ones - guess * count < -SURE * np.sqrt(count * guess * (1 - guess))

    halves = rows["level"] <= middle, rows["level"] > middle
    low, high = (suspects(is_below, totals(owners, x * ones, x * (ones + zeros))) for x in halves)
    cure = "give the successes" if "successes" in rows else "pass --column response=HEADER:1,0"
    return {f"the answers fall below guess, {guess:g}. If they mark errors, {cure}": low | high}


def _is_log(settings: Settings) -> bool:
    return settings["axis"] == "log"


def _threshold_prior(settings: Settings) -> Any:
    if _is_log(settings):
        return dist.LogNormal(0.0, 1.2 * settings["log_range"])
    return dist.Normal(0.0, 1.2)


def _generate(key: Array, settings: Settings, as_counts: bool = False) -> dict[str, Array]:
    levels = jnp.arange(1.0, settings["levels"] + 1)[None]
    if as_counts:
        return {"level": levels, "presentations": jnp.full_like(levels, settings["repeats"])}
    return {"level": jax.random.permutation(key, jnp.tile(levels, settings["repeats"]), 1)}


_LEVEL = Column("level", "The strength of the stimulus", Unit.POSITION)
_TRIALS = Model(
    name="psychometric",
    summary="Psychometric function: a threshold and spread, with guesses and lapses",
    citation="Wichmann & Hill (2001)",
    parameters=(
        Parameter(
            "threshold",
            "The level at which the curve is halfway between its two ends",
            prior=_threshold_prior,
            prior_text="Normal about the mean level with 1.2 of the levels' SD, on the axis",
            allowed=Number(),
            unit=Unit.POSITION,
        ),
        Parameter(
            "spread",
            "The curve's scale on a linear axis: the noise's SD, if the curve is normal",
            prior=lambda settings: dist.LogNormal(math.log(0.35), 1.2),
            prior_text="LogNormal(ln(0.35 × the levels' SD), 1.2)",
            allowed=POSITIVE,
            unit=Unit.DISTANCE,
            applies=lambda settings: not _is_log(settings),
        ),
        Parameter(
            "log_spread",
            "The curve's scale on a log axis, in natural logarithms",
            prior=lambda settings: dist.LogNormal(jnp.log(0.35 * settings["log_range"]), 1.2),
            prior_text="LogNormal(ln(0.35 × log_range), 1.2)",
            allowed=POSITIVE,
            applies=_is_log,
        ),
        logit_normal(
            "guess",
            "The curve's floor. Fix it at 1 / K for accuracy among K alternatives",
            mean=-1.5,
            sd=2.2,
            high=0.6,
        ),
        logit_normal(
            "lapse", "How far the curve's ceiling is below 1", mean=-3.0, sd=1.4, high=0.6
        ),
    ),
    settings=(
        Setting("curve", "The shape, F", Choice(tuple(_CURVES)), "normal"),
        Setting(
            "axis", "Whether F is of the level or its log", Choice(("linear", "log")), "linear"
        ),
        Setting(
            "direction",
            "How the second answer goes with the level, for all who do not clearly differ",
            Choice(("rising", "falling")),
            FromData("as in the data", _usual_direction),
        ),
        Setting(
            "log_range",
            "The SD of ln level, which scales the priors on a log axis",
            POSITIVE,
            FromData("as in the data", _log_range),
        ),
        _LEVELS.setting,
    ),
    inputs=(_LEVEL,),
    responses=(Column("response", "No, then yes; or incorrect, then correct", options=2),),
    task=Task(
        "constant stimuli",
        settings=(
            Setting("levels", "Levels, numbered from 1", Count(2, 1000), 9),
            Setting("repeats", "Trials at each level", Count(1, 100_000), 40),
        ),
        generate=_generate,
    ),
    simulate=_simulate,
    log_likelihood=log_likelihood,
    digest=_LEVELS.digest,
    scored=lambda trials, settings: ~jnp.isnan(trials["level"] + _counts(trials)[0]),
    ignores_order=True,
    check=_check,
    screen=_screen,
    units=_units,
    signals=(detection.PREDICTION,),
    compute_signals=_predict,
    derived=(
        Column("rises", "1 if this participant's curve rises, and 0 if it falls", is_observed=True),
    ),
    derive=lambda params, trials, settings: {
        "rises": (1 + _direction(_tally(trials, settings), settings)) / 2
    },
    curves=(Curve("The psychometric function", "level"),),
)
_COUNTS = replace(
    _TRIALS,
    name="psychometric-counts",
    summary="The psychometric function, from each level's counts",
    inputs=(_LEVEL, Column("presentations", "Trials at this level", allowed=NON_NEGATIVE)),
    responses=(Column("successes", "How many were yes, or correct", allowed=NON_NEGATIVE),),
    task=replace(_TRIALS.task, generate=partial(_generate, as_counts=True)),
    log_likelihood=_binomial,
    signals=(*_TRIALS.signals, Column("proportion", "successes / presentations")),
    compute_signals=lambda key, params, trials, settings: (
        _predict(key, params, trials, settings)
        | {"proportion": trials["successes"] / trials["presentations"]}
    ),
    curves=(Curve("The psychometric function", "level", observed="proportion"),),
)
MODELS = (_TRIALS, _COUNTS)
