"""An observer's template, read from how each trial's noise samples swayed the answer."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.choice import draw_choice, log_probit_choice
from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting, Shares
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.normal import cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import Count, Number
from noisecog.models.missing import are_known
from noisecog.models.noise_sources import detection, scales
from noisecog.models.noise_sources.detection import signal_drive
from noisecog.models.tasks import trial_count

MOST_SAMPLES = 64


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """A probit regression on the signal and the noise."""
    drive = _sway(params, trials) + signal_drive(params, jnp.nan_to_num(trials["signal"]), settings)
    terms = log_probit_choice(drive, trials["response"] == 1)
    return jnp.where(_scored(trials, settings), terms, 0.0)


def _sway(params: Params, trials: Trials) -> Array:
    noise = jnp.where(jnp.isnan(trials["noise"]), 0.0, trials["noise"])
    return jnp.einsum("k,btk->bt", params["weight"], noise, precision="highest")


def _has_noise(trials: Trials) -> Array:
    return ~jnp.isnan(trials["noise"].sum(-1))


def _scored(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, "signal", "response") & _has_noise(trials)


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    sway = jnp.where(_has_noise(trials), _sway(params, trials), jnp.nan)
    prediction = cdf(sway + signal_drive(params, trials["signal"], settings))
    return {"prediction": prediction, "template_output": sway}


def _simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    prediction = _signals(key, params, trials, settings)["prediction"]
    return {"response": draw_choice(key, prediction)}


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    variance = jnp.var(_sway(params, trials), where=_has_noise(trials))
    return {"external_share": variance / (1 + variance), "internal_share": 1 / (1 + variance)}


def _count_samples(rows: Rows, settings: Settings) -> int:
    if (count := rows["noise"].shape[1]) > MOST_SAMPLES:
        raise InputError(
            f"A trial has {count:,} noise samples, but the limit is {MOST_SAMPLES}. "
            "Average neighbouring ones, or project them on a smaller basis."
        )
    return count


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    if (count := _count_samples(rows, settings)) != settings["weights"]:
        raise InputError(f"weights is {settings['weights']}, but a trial has {count} samples.")
    if np.isnan(rows["noise"]).any(1).all():
        raise InputError(f"No trial has all {count} noise samples. Give 0 for one that was absent.")


def _units(rows: Rows, settings: Settings) -> Units:
    """Noise on a pedestal, such as grey levels about 128, is measured from the pedestal."""
    mean = float(np.nanmean(rows["noise"]))
    origin = mean if abs(mean) > scales.spread(rows["noise"], mean) / 2 else 0.0
    return Units(origin, scales.spread(rows["noise"], origin))


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    (signal_key, noise_key), shape = jax.random.split(key), (1, settings["trials"])
    return {
        "signal": jax.random.bernoulli(signal_key, shape=shape),
        "noise": jax.random.normal(noise_key, (*shape, settings["frames"])),
    }


MODEL = Model(
    name="trial-template",
    summary="Trial-level template: the weight that an observer gives to each noise sample",
    citation="Ahumada & Lovell (1971); Knoblauch & Maloney (2008)",
    parameters=(
        *detection.SIGNAL_PARAMETERS,
        Parameter(
            "weight",
            "SDs of internal noise per unit of each noise sample",
            prior=lambda settings: dist.Normal(0.0, 1.5 / math.sqrt(settings["weights"])).expand(
                [settings["weights"]]
            ),
            prior_text="Normal(0, 1.5 / (√weights × the noise's SD))",
            allowed=Number(),
            unit=Unit.DENSITY,
        ),
    ),
    settings=(
        *detection.SIGNAL_SETTINGS,
        Setting(
            "weights",
            "Noise samples in a trial",
            Count(1, MOST_SAMPLES),
            FromData("as in the data", _count_samples),
        ),
    ),
    inputs=(
        detection.SIGNAL,
        Column("noise", "The trial's samples, without the signal", Unit.POSITION, is_vector=True),
    ),
    responses=(detection.RESPONSE,),
    task=Task(
        "detection in noise",
        settings=(
            trial_count("Trials per agent", 1000),
            Setting("frames", "Noise samples in a trial", Count(1, MOST_SAMPLES), 8),
        ),
        generate=_generate,
    ),
    simulate=_simulate,
    log_likelihood=log_likelihood,
    is_regular=lambda settings: True,
    scored=_scored,
    ignores_order=True,
    check=_check,
    units=_units,
    signals=(
        detection.PREDICTION,
        Column("template_output", "The weighted sum of the noise samples"),
    ),
    compute_signals=_signals,
    derived=(
        Column("external_share", "The share of the decision's variance that the template explains"),
        Column("internal_share", "The rest: internal noise, and whatever the template misses"),
    ),
    derive=_derive,
    shares=Shares(
        "the variance behind choices",
        {"external_share": "external noise", "internal_share": "internal noise"},
        hint="Give more trials for each noise sample.",
    ),
    curves=(Curve("Answers against the template's output", "template_output"),),
)
