"""Cue accumulation for any two categories, with each cue given as a log-likelihood ratio ℓ.

P(1) = Φ(Σℓ / √(n s_cue² + s_resp²)), where s_cue pools sensory and computational noise.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.choice import log_probit_choice
from noisecog.core.declarations import Column, Parameter, Setting, Shares
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Preset, Task, Troubles
from noisecog.core.settings import Settings
from noisecog.core.trials import Digest, Params, Rows, Trials
from noisecog.core.units import Unit, Units
from noisecog.core.values import NON_NEGATIVE, POSITIVE
from noisecog.models.noise_sources import cue_parts as parts
from noisecog.statistics.coding import SURE, suspects, totals


def _add_up(trials: Trials, settings: Settings) -> dict[str, Array]:
    shown = parts.are_shown(trials["llr"], settings)
    return {"total": jnp.where(shown, trials["llr"], 0.0).sum(-1), "count": shown.sum(-1) * 1.0}


SUMS = Digest(("total", "count"), _add_up)


def drive(params: Params, trials: Trials, settings: Settings) -> Array:
    """The summed evidence, in SDs of the noise on it."""
    sums = SUMS(trials, settings)
    variance = sums["count"] * params["cue_sd"] ** 2 + params["response_sd"] ** 2
    return sums["total"] * jax.lax.rsqrt(variance + parts.TINY)


def scored(trials: Trials, settings: Settings) -> Array:
    """Trials with a response and at least one cue."""
    return ~jnp.isnan(trials["response"]) & (SUMS(trials, settings)["count"] > 0)


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """Of each choice."""
    z = drive(params, trials, settings)
    terms = log_probit_choice(z, trials["response"] == 1, params["lapse"])
    return jnp.where(scored(trials, settings), terms, 0.0)


def simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    """A sum of normal noises is normal, so one draw a trial is exact."""
    noise_key, lapse_key = jax.random.split(key)
    z = drive(params, trials, settings)
    choice = z > jax.random.normal(noise_key, z.shape)
    return {"response": parts.with_guesses(lapse_key, choice, params["lapse"], 2)}


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    sums, z = SUMS(trials, settings), drive(params, trials, settings)
    ideal = sums["total"] > 0
    return {
        "evidence": sums["total"],
        "prediction": jnp.exp(log_probit_choice(z, True, params["lapse"])),
        "cue_count": sums["count"],
        "is_ideal": jnp.where(scored(trials, settings), trials["response"] == ideal, jnp.nan),
        "p_ideal": jnp.exp(log_probit_choice(z, ideal, params["lapse"])),
    }


def _derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    count = SUMS(trials, settings)["count"]
    return parts.as_shares(
        cue_share=count.sum() / (count > 0).sum() * params["cue_sd"] ** 2,
        response_share=params["response_sd"] ** 2,
    )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    category_key, cue_key, length_key = jax.random.split(key, 3)
    shape, strength = (1, settings["trials"]), settings["strength"]
    category = jax.random.bernoulli(category_key, shape=shape) * 1.0
    noise = jax.random.normal(cue_key, (*shape, max(settings["cues"])))
    llr = strength * (noise + strength * (category[..., None] - 0.5))
    return {"llr": parts.cut_short(length_key, llr, settings), "true_category": category}


def _units(rows: Rows, settings: Settings) -> Units:
    sizes = np.abs(rows["llr"][parts.are_shown(rows["llr"], settings)])
    if not sizes.any():
        raise InputError("llr is empty or 0 throughout, so there is no evidence to accumulate.")
    return Units(0.0, float(sizes.mean()))


def _screen(settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray) -> Troubles:
    """No amount of noise makes people choose against the evidence."""
    agreement = np.sign(np.nansum(rows["llr"], axis=1)) * (2 * rows["response"] - 1)
    sums = totals(owners, agreement, np.abs(agreement))
    return {
        "the responses go against the sum of llr. If their codes are the other way round, list "
        "the one for negative evidence first, as in --column response=response:1,0": suspects(
            lambda total, count: total < -SURE * np.sqrt(count), sums
        )
    }


def _noise(name: str, doc: str, median: float) -> Parameter:
    return Parameter(
        name,
        doc,
        prior=lambda settings: dist.LogNormal(np.log(median), 1.25),
        prior_text=f"LogNormal(ln({median:g} × the mean size of a cue), 1.25)",
        allowed=NON_NEGATIVE,
        unit=Unit.DISTANCE,
    )


MODEL = Model(
    name="cue-accumulation-llr",
    summary="Two-choice accumulation of any cues, with noise on each cue and on the response",
    citation="Drugowitsch, Wyart, Devauchelle & Koechlin (2016); Waskom & Kiani (2018)",
    parameters=(
        _noise("cue_sd", "The SD of the noise on each cue: sensory and computational", 0.5),
        _noise("response_sd", "The SD of the noise on their sum", 1.0),
        parts.LAPSE,
    ),
    inputs=(
        Column(
            "llr", "Each cue's evidence for category 1, in any unit", Unit.DISTANCE, is_vector=True
        ),
    ),
    responses=(Column("response", "0 for the category of negative evidence, else 1", options=2),),
    settings=(parts.zeros_setting("llr"),),
    task=Task(
        "normal cues",
        (*parts.TASK_SETTINGS, Setting("strength", "The d′ of one cue", POSITIVE, 0.7)),
        _generate,
        is_shared=lambda settings: False,
    ),
    simulate=simulate,
    log_likelihood=log_likelihood,
    scored=scored,
    digest=SUMS,
    ignores_order=True,
    screen=_screen,
    units=_units,
    presets=(
        Preset(
            "waskom-kiani-2018",
            "Noise on each cue and no other, by maximum likelihood",
            {"response_sd": 0.0, "lapse": 0.0},
            "maximum likelihood",
        ),
    ),
    signals=(Column("evidence", "The sum of the cues", Unit.DISTANCE), *parts.SIGNALS),
    compute_signals=_signals,
    derived=(
        Column("cue_share", "The share of the noise's variance that comes with the cues"),
        parts.RESPONSE_SHARE,
    ),
    derive=_derive,
    shares=Shares(
        parts.SHARES_OF,
        {
            "cue_share": "noise on cues (sensory or computational)",
            "response_share": "response noise",
        },
        parts.VARY_COUNT,
    ),
    curves=parts.CURVES,
)
