"""Combining a prior with a noisy cue (after Körding & Wolpert 2004).

A stimulus x is sensed as m ~ N(x, s_l²). With a normal prior the response is

    w m + (1 − w) μ + N(0, s_m²),    w = s_p² / (s_p² + s_l²)

A slope identifies only s_l / s_p, so s_p is a setting. Standard units are the stimuli's SDs from
their mean.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from scipy.special import ndtri

from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting, Shares
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import NON_NEGATIVE, POSITIVE, SHARE, Count, Number, OrNone, Several
from noisecog.models.judgment import declarations as shared
from noisecog.models.judgment import estimates
from noisecog.models.judgment.estimates import Moments, Prior
from noisecog.models.missing import are_known, known, where_known
from noisecog.models.tasks import trial_count

MOST_LEVELS, MOST_COMPONENTS = 8, 4
_INPUTS = ("stimulus", "reliability", "blur", "cue_shown")


def _scored(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, *_INPUTS, "response")


def _prior(params: Params, trials: Trials, settings: Settings) -> Prior:
    if (sd := settings["prior_sd"]) is None:
        sd = jnp.fmax(jnp.nanstd(trials["stimulus"]), 1e-6)
    widths, weights = (np.array(settings[x]) for x in ("mixture_widths", "mixture_weights"))
    return Prior(params["prior_mean"], sd * widths, weights / weights.sum())


def _sensory_sd(params: Params, trials: Trials) -> Array:
    levels = jnp.atleast_1d(params["sensory_sd"])
    sd = levels[0]
    for level in range(1, len(levels)):  # Quicker than a gather.
        sd = jnp.where(trials["reliability"] == level, levels[level], sd)
    return sd * jnp.nan_to_num(trials["blur"], nan=1.0)


def _blind_estimate(prior: Prior) -> Array:
    means, _, weights = prior.components()
    return (means * weights).sum()


def _moments(params: Params, trials: Trials, settings: Settings) -> Moments:
    prior, stimulus = _prior(params, trials, settings), jnp.nan_to_num(trials["stimulus"])
    seen = estimates.moments(stimulus, _sensory_sd(params, trials), prior)
    blind = Moments(_blind_estimate(prior), *jnp.zeros(2))
    return Moments(
        *(jnp.where(trials["cue_shown"] == 0, *x) for x in zip(blind, seen, strict=True))
    )


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """The density of each response, given the stimulus."""
    response, motor_sd = jnp.nan_to_num(trials["response"]), params["motor_sd"]
    mean, variance, _ = _moments(params, trials, settings)
    terms = shared.normal_log_density(response - mean, variance + motor_sd**2)
    if _components(settings) > 1:
        stimulus, prior = jnp.nan_to_num(trials["stimulus"]), _prior(params, trials, settings)
        blind = shared.normal_log_density(response - _blind_estimate(prior), motor_sd**2)
        sd = _sensory_sd(params, trials)
        seen = estimates.mixture_log_density(response, stimulus, sd, motor_sd, prior)
        terms = jnp.where(trials["cue_shown"] == 0, blind, seen)
    return jnp.where(_scored(trials, settings), terms, 0.0)


def _given(values: Array, trials: Trials) -> Array:
    return where_known(values, trials, *_INPUTS)


def _simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    prior, sd = _prior(params, trials, settings), _sensory_sd(params, trials)
    sensory, motor = jax.random.normal(key, (2, *sd.shape))
    seen = estimates.estimate(trials["stimulus"] + sd * sensory, sd, prior)
    aim = jnp.where(trials["cue_shown"] == 0, _blind_estimate(prior), seen)
    return {"response": _given(aim + params["motor_sd"] * motor, trials)}


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    mean, variance, slope = (_given(x, trials) for x in _moments(params, trials, settings))
    sd = jnp.sqrt(variance + params["motor_sd"] ** 2)
    return {"prediction": mean, "prediction_sd": sd, "cue_weight": slope}


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    _, variance, slope = _moments(params, trials, settings)
    counted = _scored(trials, settings)
    sensory = variance.mean(where=counted)
    share = sensory / (sensory + params["motor_sd"] ** 2)
    return {
        "mean_cue_weight": slope.mean(where=counted & (trials["cue_shown"] == 1)),
        "sensory_share": share,
        "response_share": 1 - share,
    }


def _components(settings: Settings) -> int:
    return len(settings["mixture_weights"])


def _mean_prior(settings: Settings) -> dist.Distribution:
    if (count := _components(settings)) == 1:
        return dist.Normal(0.0, 2.0)
    # Each component keeps to its own part of the range, or their labels could be swapped.
    return dist.Normal(1.4 * ndtri((np.arange(count) + 0.5) / count), 1.0 / count)


def _sensory_prior(settings: Settings) -> dist.Distribution:
    prior = dist.LogNormal(math.log(0.7), 1.25)
    return prior.expand([settings["levels"]]) if settings["levels"] > 1 else prior


def _count_levels(rows: Rows, settings: Settings) -> int:
    if (count := int(np.nanmax(rows["reliability"], initial=0)) + 1) > MOST_LEVELS:
        raise InputError(
            f"reliability has {count:,} labels, but at most {MOST_LEVELS} can be fitted. Give a "
            "number that scales the sensory noise as blur."
        )
    return count


def _units(rows: Rows, settings: Settings) -> Units:
    (stimuli,) = known(rows, "stimulus")
    if not stimuli.size:
        return Units()
    return Units(stimuli.mean(), stimuli.std() if np.ptp(stimuli) else settings["prior_sd"])


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    count, is_own = _components(settings), settings["prior_sd"] is None
    if count > MOST_COMPONENTS or len(settings["mixture_widths"]) not in (1, count):
        raise InputError(
            f"Give at most {MOST_COMPONENTS} mixture_weights, and one of mixture_widths for each."
        )
    if is_own and count > 1:
        raise InputError("A mixture needs prior_sd, the SD of a component.")
    if (found := _count_levels(rows, settings)) > settings["levels"]:
        raise InputError(f"levels is {settings['levels']}, but reliability has {found} labels.")
    if (rows["cue_shown"] % 1 > 0).any():
        raise InputError("cue_shown must be 1 where there was a cue, and 0 where there was none.")
    (stimuli,) = known(rows, "stimulus")
    if is_own and stimuli.size and not np.ptp(stimuli):
        raise InputError("The stimulus never varies, so prior_sd must be given.")
    _check_units(rows, is_own)


def _check_units(rows: Rows, is_own: bool) -> None:
    """The slope on the stimulus is w, and under the true prior r² is at most w."""
    *pair, cue_shown = known(rows, "stimulus", "response", "cue_shown")
    stimulus, response = (x[cue_shown == 1] for x in pair)
    if stimulus.size < 3 or not (np.ptp(stimulus) and np.ptp(response)):
        return
    correlation = np.corrcoef(stimulus, response)[0, 1]
    slope = correlation * response.std() / stimulus.std()
    is_clear = correlation**2 * (stimulus.size - 2) > 25 * (1 - correlation**2)
    if is_clear and not is_own * correlation**2 / 4 < slope < 2:
        raise InputError(
            f"The responses change by {slope:.3g} for each unit of the stimulus. They must be "
            "estimates of it, with the same units and sign."
        )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    keys, shape = jax.random.split(key, 3), (1, settings["trials"])
    return {
        "stimulus": settings["shift_mean"]
        + settings["shift_sd"] * jax.random.normal(keys[0], shape),
        "reliability": jax.random.randint(keys[1], shape, 0, settings["cue_levels"]),
        "blur": jnp.ones(shape),
        "cue_shown": jax.random.uniform(keys[2], shape) >= settings["no_cue_share"],
    }


MODEL = Model(
    name="prior-integration",
    summary="Estimates that shrink from a noisy cue towards a learned prior",
    citation="After Körding & Wolpert (2004), Nature",
    parameters=(
        Parameter(
            "sensory_sd",
            "s_l: the noise in the cue, for each level of reliability",
            prior=_sensory_prior,
            prior_text="LogNormal(ln 0.7, 1.25), in SDs of the stimuli",
            allowed=NON_NEGATIVE,
            unit=Unit.DISTANCE,
        ),
        Parameter(
            "prior_mean",
            "μ: what the agent expects, for each component of a mixture",
            prior=_mean_prior,
            prior_text="Normal(0, 2) in SDs from the stimuli's mean; for a mixture, spread out",
            allowed=Number(),
            unit=Unit.POSITION,
        ),
        shared.noise("motor_sd", "s_m: the noise in the response", 0.4, Unit.DISTANCE),
    ),
    settings=(
        Setting(
            "prior_sd",
            "s_p; none for the SD of each participant's own stimuli",
            OrNone(POSITIVE),
            None,
            Unit.DISTANCE,
        ),
        Setting("mixture_weights", "Of the prior's components, lowest first", Several(POSITIVE), 1),
        Setting("mixture_widths", "Their SDs, as multiples of prior_sd", Several(POSITIVE), 1),
        Setting(
            "levels",
            "Levels of reliability",
            Count(1, MOST_LEVELS),
            FromData("as in the data", _count_levels),
        ),
    ),
    inputs=(
        Column("stimulus", "x: what is to be estimated", Unit.POSITION),
        Column(
            "reliability",
            "Any label for the cue's quality",
            default=1,
            labels=(),
            numbers_estimates=True,
            lookalikes=r"reliab.*|uncertainty|coherence|cloud.*",
        ),
        Column("blur", "A known factor on this trial's s_l", default=1, allowed=NON_NEGATIVE),
        Column(
            "cue_shown",
            "1 if there was a cue, and 0 if none",
            default=1,
            allowed=SHARE,
            lookalikes=r"(has|no).?cue|cue.?(shown|present|visible)",
        ),
    ),
    responses=(Column("response", "The estimate, in the stimulus's units", Unit.POSITION),),
    signals=(
        Column("prediction", "The mean response", Unit.POSITION),
        Column("prediction_sd", "The response's SD", Unit.DISTANCE),
        Column("cue_weight", "w: the slope of the mean response on the stimulus"),
    ),
    derived=(
        Column("mean_cue_weight", "w, averaged over the trials with a cue"),
        Column("sensory_share", "Of the variance of responses to one stimulus"),
        Column("response_share", "The rest, which is motor noise"),
    ),
    shares=Shares(
        "the variance of responses to one stimulus",
        {"sensory_share": "sensory noise", "response_share": "motor noise"},
        hint="Add trials without a cue, on which all the noise is motor noise.",
    ),
    curves=(Curve("Responses against the stimulus", "stimulus", "reliability"),),
    task=Task(
        "shifted reaches",
        settings=(
            trial_count("How many", 200),
            Setting("shift_mean", "The mean of the stimuli", Number(), 1.0),
            Setting("shift_sd", "Their SD", POSITIVE, 0.5),
            Setting("cue_levels", "Levels of reliability, at random", Count(1, MOST_LEVELS), 1),
            Setting("no_cue_share", "The share of trials without a cue", SHARE, 0.0),
        ),
        generate=_generate,
    ),
    simulate=_simulate,
    log_likelihood=log_likelihood,
    scored=_scored,
    compute_signals=_signals,
    derive=_derive,
    check=_check,
    ignores_order=True,
    units=_units,
    state_size=lambda settings: 4096 if _components(settings) > 1 else 1,
)
