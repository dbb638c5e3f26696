"""Accounts of a series that involve no sampler: independent noise, AR(1), and a random walk.

Their fresh noise has the shape of the `target`, so that they can have heavy tails as samplers can.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.declarations import Parameter
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows, Trials
from noisecog.core.values import Number
from noisecog.engine import counter
from noisecog.models.parameters import uniform
from noisecog.models.sampling import declarations, series
from noisecog.models.sampling.sampler import as_runs, from_runs, hold_last
from noisecog.models.sampling.series_summaries import PLACEMENT, SUMMARIES, check_precision
from noisecog.models.sampling.targets import Target

_POOL = 2**18
Weights = Callable[[Params], tuple[Array | float, Array | float]]
"""The weights of the last state and of the fresh noise."""


def simulate(
    weights: Weights, key: Array, params: Params, trials: Trials, settings: Settings
) -> dict[str, Array]:
    """Responses for one agent or, with a first axis on every input, for many."""
    keys, params, columns = as_runs(key, params, trials)
    target, trial = settings["target"], np.arange(len(columns["present"]))[:, None]
    fresh = jnp.asarray(_pool(target), float)[counter.words(keys, trial, 0) % _POOL]
    kept, added = weights(params)

    def step(state: Array, fresh: Array) -> tuple[Array, Array]:
        return kept * state + added * fresh, state

    _, states = jax.lax.scan(step, fresh[-1], fresh)
    noise = params.get("noise_sd", 0.0) * counter.normal(counter.words(keys, trial, 1))
    response = target.moments[0] + hold_last(columns["stimulus"]) + states + noise
    return {"response": from_runs(response, trials)}


@cache
def _pool(target: Target) -> np.ndarray:
    """Draws around zero. Picking among these is far quicker than drawing from, say, a t."""
    return target.examples(_POOL, seed=0) - target.moments[0]


def _check(settings: Settings, fixed: Params, rows: Rows) -> None:
    check_precision(rows)
    target = settings["target"]
    if target.shape or target.discrete or target.draw is None:
        raise InputError(f"This model needs a continuous target over one number, not {target}.")


def _model(name: str, summary: str, weights: Weights, *parameters: Parameter) -> Model:
    return Model(
        name=name,
        summary=summary,
        citation="A rival in Zhu, León-Villagrá, Chater & Sanborn (2022)",
        parameters=parameters,
        settings=(declarations.TARGET, PLACEMENT),
        inputs=series.INPUTS,
        responses=(replace(series.RESPONSE, doc="The state, with any response noise"),),
        task=series.TASK,
        simulate=partial(simulate, weights),
        summaries=SUMMARIES,
        check=_check,
        side_by_side=True,
        state_size=lambda settings: 64,
    )


_AUTOCORRELATION = uniform(
    "autocorrelation",
    "φ: the share of the state that stays for the next trial",
    low=-0.5,
    high=0.99,
    allowed=Number(-1.0, 1.0),
    default=0.5,
)
_WIDE_NOISE = replace(
    series.NOISE,
    prior=declarations.scale_prior(0.001, 30),
    prior_text="LogUniform(0.001, 30) × the target's spread",
)
MODELS = (
    _model("iid", "Independent draws from the target", lambda params: (0.0, 1.0)),
    _model(
        "ar1",
        "A first-order autoregression, as wide as the target",
        lambda params: (params["autocorrelation"], jnp.sqrt(1 - params["autocorrelation"] ** 2)),
        _AUTOCORRELATION,
        series.NOISE,
    ),
    _model(
        "random-walk",
        "A random walk whose steps are draws from the target",
        lambda params: (1.0, 1.0),
        _WIDE_NOISE,
    ),
)
