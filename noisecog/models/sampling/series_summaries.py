"""What a fit sees of a series of responses, whichever account made it.

All summaries are of the series in its own frame, so they serve any units. Simulations are rounded
to grains from none to coarse, so that a fit learns to tell a repeat from a rounding.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Column, FromData, Setting
from noisecog.core.errors import InputError
from noisecog.core.settings import Settings
from noisecog.core.summaries import Summaries
from noisecog.core.trials import Rows, Trials
from noisecog.core.units import Unit
from noisecog.core.values import Choice
from noisecog.engine.hardware import float_type
from noisecog.statistics import masked
from noisecog.statistics.masked import earlier, mean, named, named_quantiles

_LAGS = (2, 3, 4, 6, 10, 20, 50, 120)
_FINEST = 0.01  # Of a typical change. Anything less counts as no change.
_GRAINS, _UNROUNDED = (0.003, 1.0), 0.5  # In SDs of the series; the share of simulations.
_SPREADS = (0.2, 30.0)  # A moving target's, in the stimulus's own steps.
_CENTRE = Column("target_centre", "Where the target lies", Unit.POSITION)
_SPREAD = Column("target_spread", "Its spread: for a normal target, the SD", Unit.DISTANCE)


def _usual_placement(rows: Rows, settings: Settings) -> str:
    target = settings["target"]
    if target.discrete or target.shape or target.moves_itself:
        return "known"
    centre, spread = target.landmarks
    return "fitted" if abs(centre) < 0.2 * spread and 0.5 < spread < 2 else "known"


PLACEMENT = Setting(
    "placement",
    "Whether a fit takes the target's centre and spread as known, or only its shape",
    Choice(("known", "fitted")),
    FromData("fitted for a target near 0 with a spread near 1, or else known", _usual_placement),
)


def check_precision(rows: Rows) -> None:
    """Refuse responses that lie so far from 0 that their changes would be rounded away."""
    known = rows.get("response", np.zeros(0))
    if (changes := np.abs(np.diff(known[~np.isnan(known)]))).any():
        level, step = np.nanmedian(np.abs(known)), np.median(changes[changes > 0])
        if np.finfo(float_type()).eps * level > _FINEST * step:
            raise InputError(
                f"At {level:g}, {float_type()} is too coarse for changes of {step:g}. Subtract a "
                "constant from the responses, or set JAX_ENABLE_X64=1."
            )


def _stimulus(trials: Trials) -> Array:
    stimulus = jnp.where(jnp.isnan(trials["stimulus"]).all(), 0.0, trials["stimulus"])
    return jnp.where(trials["present"], stimulus, jnp.nan)


def _own_frame(errors: Array) -> tuple[Array, Array]:
    """A mean and a mean distance in which far values count for less, with no need to sort."""
    origin = mean(errors)
    scale = mean(jnp.abs(errors - origin))
    for _ in range(3):
        origin += mean(jnp.clip(errors - origin, -2 * scale, 2 * scale))
        scale = mean(jnp.minimum(jnp.abs(errors - origin), 4 * scale))
    return origin, scale


def _frame(trials: Trials, settings: Settings) -> tuple[Array | float, Array | float]:
    if settings["placement"] == "known":
        return 0.0, 1.0
    return _own_frame(trials["response"] - _stimulus(trials))


def _compute(trials: Trials, settings: Settings) -> dict[str, Array]:
    stimulus = _stimulus(trials)
    origin, scale = _own_frame(trials["response"] - stimulus)
    level = (trials["response"] - stimulus - origin) / scale
    change = (trials["response"] - earlier(trials["response"])) / scale
    found = _of_levels(level) | _of_changes(change, level)

    drift = (stimulus - earlier(stimulus)) / scale
    found["stimulus step"] = jnp.log(mean(jnp.abs(drift)))
    found |= named(
        "following at lag",
        range(3),
        [
            masked.correlation(jnp.tanh(change), earlier(drift, lag) if lag else drift)
            for lag in range(3)
        ],
    )
    found["block length"] = jnp.log(trials["present"].sum() / trials["present"].any(1).sum())
    found["share missing"] = jnp.sqrt(mean(1.0 * jnp.isnan(level), trials["present"]))
    if settings["placement"] == "known":
        found |= {"centre": origin, "spread": jnp.log(scale)}
    return found


def _of_levels(level: Array) -> dict[str, Array]:
    soft = jnp.arcsinh(level)
    distances = [jnp.log(mean(jnp.abs(soft - earlier(soft, lag)))) for lag in _LAGS]
    return {
        **named_quantiles("level", soft, (0.005, 0.05, 0.25, 0.5, 0.75, 0.95, 0.995)),
        **named("distance at lag", _LAGS, distances),
        "mean": jnp.arcsinh(mean(level)),
        "SD": jnp.log(masked.sd(level)),
        "differences between blocks": jnp.sqrt(masked.sd(jnp.nanmean(soft, axis=1))),
        "first response": mean(soft[:, :1]),
        "autocorrelation": jnp.arctanh(0.9999 * masked.correlation(level, earlier(level))),
    }


def _of_changes(change: Array, level: Array) -> dict[str, Array]:
    typical = mean(jnp.minimum(jnp.abs(change), 5))
    size = jnp.abs(change) / typical
    log_size, signed = jnp.log(size + _FINEST), jnp.tanh(change / typical)
    moves, direction = size > _FINEST, jnp.sign(change)
    grain = jnp.where(size > 0, size, jnp.inf).min()
    smooth = jnp.minimum(size, 4) - mean(jnp.minimum(size, 4))
    two_steps = jnp.abs(change + earlier(change)) / typical

    def share(values: Array, where: Array | bool = True) -> Array:
        return jnp.sqrt(mean(values + 0 * size, where))

    def clustering(lags: range) -> Array:
        return mean(smooth * sum(earlier(smooth, lag) for lag in lags) / len(lags)) / mean(
            smooth**2
        )

    return {
        **named_quantiles("change", log_size, (0.05, 0.15, 0.3, 0.5, 0.7, 0.85, 0.95, 0.99, 0.998)),
        **named(
            "change correlation at lag",
            (1, 2, 3),
            [mean(signed * earlier(signed, lag)) / mean(signed**2) for lag in (1, 2, 3)],
        ),
        "mean change": jnp.log(typical),
        "root mean square change": jnp.log(mean(size**2)) / 2,
        "grain": jnp.log(jnp.clip(grain, _FINEST, 10)),
        "repetitions": share(~moves),
        "adjacencies": share(size < 1.5 * jnp.maximum(grain, _FINEST), moves),
        "turning points": mean(direction * earlier(direction), moves & (earlier(size) > _FINEST)),
        "returns": share((two_steps < 0.1 * size) + 0 * two_steps, size > 1),
        "clustering at lag 1": clustering(range(1, 2)),
        "clustering at lag 2": clustering(range(2, 3)),
        "clustering at lags 3 to 8": clustering(range(3, 9)),
        "size by level": masked.correlation(smooth, jnp.minimum(jnp.abs(earlier(level)), 4)),
        "pull of small changes": mean(signed * jnp.tanh(earlier(level)), size < 1),
        "pull of large changes": mean(signed * jnp.tanh(earlier(level)), size > 2),
    }


def _log_uniform(key: Array, ends: tuple[float, float]) -> Array:
    return jnp.exp(jax.random.uniform(key, (), float, *np.log(ends)))


def _vary(key: Array, trials: Trials, settings: Settings) -> Trials:
    """The stimulus starts at 0. Against a target of unknown spread, it may have any size."""
    stimulus = _stimulus(trials)
    moved = stimulus - jnp.take_along_axis(stimulus, jnp.isnan(stimulus).argmin(1)[:, None], 1)
    if settings["placement"] == "fitted":
        step = jnp.sqrt(mean((stimulus - earlier(stimulus)) ** 2)) * _log_uniform(key, _SPREADS)
        moved *= jnp.where(step > 0, settings["target"].landmarks[1] / step, 0.0)
    return trials if settings["target"].moves_itself else {**trials, "stimulus": moved}


def _record(key: Array, trials: Trials, settings: Settings) -> Trials:
    if settings["target"].discrete:
        return {**trials, "response": jnp.round(trials["response"])}
    size_key, other_key = jax.random.split(key)
    response, (chance, phase) = trials["response"], jax.random.uniform(other_key, (2,))
    grain = _log_uniform(size_key, _GRAINS) * 1.25 * _own_frame(response - _stimulus(trials))[1]
    rounded = grain * (jnp.round(response / grain + phase) - phase)
    return {**trials, "response": jnp.where(chance < _UNROUNDED, response, rounded)}


def _place(settings: Settings) -> dict[Column, float]:
    if settings["placement"] == "known":
        return {}
    return dict(zip((_CENTRE, _SPREAD), map(float, settings["target"].moments), strict=True))


SUMMARIES = Summaries(
    "summaries of a series", _compute, _frame, (_CENTRE, _SPREAD), _place, _vary, _record
)
