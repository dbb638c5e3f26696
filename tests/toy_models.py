"""Small models of each kind that the contract allows, with answers that can be worked out."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpyro.distributions as dist

from noisecog.core.choice import log_probit_choice
from noisecog.core.circle import wrap
from noisecog.core.declarations import Column, Parameter, Setting, Shares
from noisecog.core.model import Model, Task
from noisecog.core.normal import cdf
from noisecog.core.values import POSITIVE, Count, Number, Several
from noisecog.models.learning.learner import initial_mean, learner, scan_block


def _track(params, outcomes, settings):
    def step(mean, outcome, shown):
        error = wrap(outcome - mean, settings["period"])
        return mean + shown * params["rate"] * error, {"prediction": wrap(mean, settings["period"])}

    return scan_block(step, initial_mean(outcomes, settings), outcomes)


DELTA = learner(
    _track,
    name="delta",
    summary="A fixed learning rate",
    citation="Rescorla & Wagner (1972)",
    parameters=(
        Parameter("rate", "The rate", lambda _: dist.Uniform(0, 1), "uniform", Number(0, 1, True)),
    ),
)


def _line(params, trials):
    return params["weight"][0] + params["weight"][1] * jnp.nan_to_num(trials["cue"])


def _log_likelihood(key, params, trials, settings):
    known = ~jnp.isnan(trials["cue"] + trials["rating"])
    terms = dist.Normal(_line(params, trials)).log_prob(jnp.nan_to_num(trials["rating"]))
    return jnp.where(known, terms, 0.0)


REGRESSION = Model(
    name="regression",
    summary="A line with unit noise, and an array parameter",
    citation="Gauss (1809)",
    parameters=(
        Parameter(
            "weight",
            "Intercept and slope",
            lambda _: dist.Normal(0, 2).expand([2]),
            "normal",
            Number(),
        ),
    ),
    inputs=(Column("cue", "The predictor"),),
    responses=(Column("rating", "The answer"),),
    task=Task(
        "cues",
        (Setting("trials", "How many", Count(1, 1000), 30),),
        lambda key, settings: {"cue": 1 + jax.random.normal(key, (1, settings["trials"]))},
    ),
    simulate=lambda key, params, trials, settings: {
        "rating": dist.Normal(_line(params, trials)).sample(key)
    },
    log_likelihood=_log_likelihood,
)

SIMULATOR_ONLY = replace(REGRESSION, name="simulator-only", log_likelihood=None)


def _drive(params, trials):
    evidence = jnp.nansum(trials["cue"], -1)
    count = (~jnp.isnan(trials["cue"])).sum(-1)
    return evidence / jnp.sqrt(count * params["early"] ** 2 + params["late"] ** 2)


def _cues(key, settings):
    cues = jax.random.normal(key, (1, settings["trials"], 8))
    counts = jnp.resize(jnp.array(settings["counts"]), settings["trials"])
    return {"cue": jnp.where(jnp.arange(8) < counts[:, None], cues, jnp.nan)}


def _split(params, trials, settings):
    count = (~jnp.isnan(trials["cue"])).sum() / trials["present"].sum()
    early = count * params["early"] ** 2
    share = early / (early + params["late"] ** 2)
    return {"early_share": share, "late_share": 1 - share}


TALLY = Model(
    name="tally",
    summary="A choice from a vector of cues, with noise on each cue and on their sum",
    citation="Thurstone (1927)",
    parameters=tuple(
        Parameter(name, "An SD", lambda _: dist.LogNormal(0, 1), "log-normal", POSITIVE)
        for name in ("early", "late")
    ),
    inputs=(Column("cue", "The cues", is_vector=True),),
    responses=(Column("response", "1 if their sum seemed positive, and else 0", options=2),),
    task=Task(
        "cues",
        (
            Setting("trials", "How many", Count(1, 10_000), 200),
            Setting("counts", "Of cues, in turn", Several(Count(1, 8)), (1, 8)),
        ),
        _cues,
    ),
    simulate=lambda key, params, trials, settings: {
        "response": 1.0 * (_drive(params, trials) > jax.random.normal(key, trials["present"].shape))
    },
    log_likelihood=lambda key, params, trials, settings: jnp.where(
        jnp.isnan(trials["response"]),
        0.0,
        log_probit_choice(_drive(params, trials), trials["response"] == 1),
    ),
    signals=(Column("prediction", "The probability of a 1"),),
    compute_signals=lambda key, params, trials, settings: {
        "prediction": cdf(_drive(params, trials))
    },
    derived=(Column("early_share", "Of the variance"), Column("late_share", "The rest")),
    derive=_split,
    shares=Shares(
        "the variance",
        {"early_share": "early noise", "late_share": "late noise"},
        "Vary the number of cues.",
    ),
)
