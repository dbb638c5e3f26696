"""Small models of each kind that the contract allows, with answers that can be worked out."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpyro.distributions as dist

from noisecog.core.circle import wrap
from noisecog.core.declarations import Column, Parameter, Setting
from noisecog.core.model import Model, Task
from noisecog.core.values import Count, Number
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
