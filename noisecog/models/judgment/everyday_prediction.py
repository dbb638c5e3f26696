"""Everyday predictions (Griffiths & Tenenbaum 2006): the total, from how much has gone by.

The prediction is the posterior median under the agent's prior. For fitting, this project adds
log-normal noise to it.
"""

import math

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array

from noisecog.core.declarations import Column, Curve, FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.model import Model, Task
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import POSITIVE, Choice, Numbers, OrNone
from noisecog.models.judgment import declarations as shared
from noisecog.models.judgment import medians
from noisecog.models.missing import are_known, known, where_known
from noisecog.models.parameters import log_normal
from noisecog.models.tasks import trial_count

MOST_TOTALS = 100_000
_CELLS = 32


def _scored(trials: Trials, settings: Settings) -> Array:
    return are_known(trials, "elapsed", "response")


def log_prediction(params: Params, trials: Trials, settings: Settings) -> Array:
    """The logarithm of the posterior median. A missing `elapsed` is replaced by the typical."""
    elapsed = jnp.where(
        jnp.isnan(trials["elapsed"]), settings["typical_elapsed"], trials["elapsed"]
    )
    match settings["family"]:
        case "power-law":  # In logarithms, as a small exponent makes the multiple overflow.
            return jnp.log(elapsed) + math.log(2) / params["exponent"]
        case "erlang":
            return jnp.log(medians.erlang(elapsed, params["erlang_scale"]))
        case "gaussian":
            mean, sd = params["prior_mean"], params["prior_sd"]
            return jnp.log(medians.gaussian(elapsed, mean, sd, _CELLS))
    return jnp.log(medians.samples(elapsed, settings["totals"]))


def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
    """The density of each report, in the data's units."""
    report = jnp.log(jnp.nan_to_num(trials["response"], nan=1.0))
    error = report - log_prediction(params, trials, settings)
    terms = shared.normal_log_density(error, params["noise_sd"] ** 2) - report
    return jnp.where(_scored(trials, settings), terms, 0.0)


def _signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    prediction = jnp.exp(log_prediction(params, trials, settings))
    return {"prediction": where_known(prediction, trials, "elapsed")}


def _simulate(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
    prediction = _signals(key, params, trials, settings)["prediction"]
    noise = params["noise_sd"] * jax.random.normal(key, prediction.shape)
    return {"response": prediction * jnp.exp(noise), "prediction": prediction}


def _typical(rows: Rows, settings: Settings) -> float:
    elapsed = rows["elapsed"][rows["elapsed"] > 0]
    return float(np.median(elapsed)) if elapsed.size else 1.0


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    for name in ("elapsed", "response"):
        if (rows.get(name, np.ones(1)) <= 0).any():
            raise InputError(f"Every {name} must be above 0. If 0 means none, say --missing 0.")
    elapsed, response = known(rows, "elapsed", "response")
    # No prior predicts less than has elapsed, so noise can put at most half of the reports there.
    if (short := (response < elapsed).sum()) > elapsed.size / 2 + 2 * math.sqrt(elapsed.size):
        raise InputError(
            f"{short:,} of {elapsed.size:,} responses are less than has elapsed. They must be "
            "totals, not what remains, and in the units of elapsed."
        )
    if (settings["family"] == "samples") != (settings["totals"] is not None):
        raise InputError("family=samples needs totals, and no other family takes them.")
    if settings["totals"] is None:
        return
    if (totals := np.ravel(settings["totals"])).size > MOST_TOTALS or totals.min() <= 0:
        raise InputError(f"totals must be at most {MOST_TOTALS:,} numbers, all above 0.")
    for value in rows["elapsed"][rows["elapsed"] > totals.max()]:
        raise InputError(
            f"None of the totals reaches {value:g}, so nothing can be predicted there."
        )


def _generate(key: Array, settings: Settings) -> dict[str, Array]:
    ends = jnp.log(settings["shortest"]), jnp.log(settings["longest"])
    spread = jnp.exp(jnp.linspace(*ends, settings["trials"]))
    # Rounding must not carry the longest beyond a total that equals it.
    spread = jnp.minimum(spread, jnp.maximum(settings["shortest"], settings["longest"]))
    return {"elapsed": jax.random.permutation(key, spread)[None]}


def _length(name: str, doc: str, family: str, share: float, sd: float) -> Parameter:
    return Parameter(
        name,
        f"{doc}, for family={family}",
        prior=lambda settings: dist.LogNormal(jnp.log(share * settings["typical_elapsed"]), sd),
        prior_text=f"LogNormal(ln({share:g} typical_elapsed), {sd:g})",
        allowed=POSITIVE,
        applies=lambda settings: settings["family"] == family,
    )


MODEL = Model(
    name="everyday-prediction",
    summary="Predicting a total from how much of it has gone by",
    citation="Griffiths & Tenenbaum (2006), Psychological Science",
    parameters=(
        log_normal(
            "exponent",
            "γ in p(T) ∝ T^−γ, for family=power-law",
            median=1.5,
            sd=0.75,
            applies=lambda settings: settings["family"] == "power-law",
        ),
        _length("erlang_scale", "β in p(T) ∝ T exp(−T / β)", "erlang", 1.0, 1.5),
        _length("prior_mean", "The mean of the totals", "gaussian", 2.0, 1.0),
        _length("prior_sd", "The SD of the totals", "gaussian", 0.5, 1.0),
        shared.noise("noise_sd", "The SD of a report's logarithm", 0.2),
    ),
    settings=(
        Setting("totals", "Known totals, which make up the prior", OrNone(Numbers()), None),
        Setting(
            "family",
            "The shape of the agent's prior on totals",
            Choice(("power-law", "erlang", "gaussian", "samples")),
            FromData(
                "power-law, or samples if there are totals",
                lambda rows, settings: "power-law" if settings["totals"] is None else "samples",
            ),
        ),
        Setting(
            "typical_elapsed",
            "Gives the parameters' priors the data's units",
            POSITIVE,
            FromData("the median", _typical),
        ),
    ),
    inputs=(Column("elapsed", "t: how much has gone by", allowed=POSITIVE),),
    responses=(Column("response", "The predicted total, in the same units", allowed=POSITIVE),),
    signals=(Column("prediction", "T*: the posterior median"),),
    curves=(Curve("Predicted totals", "elapsed", is_log=True),),
    task=Task(
        "durations",
        settings=(
            trial_count("How many", 50),
            Setting("shortest", "The least elapsed; the rest are even in logs", POSITIVE, 10.0),
            Setting("longest", "The most elapsed", POSITIVE, 100.0),
        ),
        generate=_generate,
    ),
    simulate=_simulate,
    log_likelihood=log_likelihood,
    scored=_scored,
    compute_signals=_signals,
    presets=(shared.LEAST_SQUARES,),
    check=_check,
    ignores_order=True,
    is_regular=lambda settings: settings["family"] != "gaussian",  # That one has second peaks.
    state_size=lambda settings: 1024 if settings["family"] == "gaussian" else 1,
)
