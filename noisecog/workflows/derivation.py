"""A model's derived quantities on draws of its parameters, which gives them intervals."""

from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.inference.summary import INTERVAL
from noisecog.workflows.choices import Setup
from noisecog.workflows.description import derive
from noisecog.workflows.estimation import Batch
from noisecog.workflows.simulation import as_columns

DRAWS, _SIGNAL_DRAWS = 512, 32
Draws = dict[str, np.ndarray]
"""Derived quantities in standard units, shaped (participants, draws, ...)."""


def uses_draws(setup: Setup) -> bool:
    """A learner's derived quantities describe its run at the estimate, and so have no interval."""
    model = setup.problem.model
    return bool(model.derived) and model.predict is None and setup.choices.estimator == "posterior"


def of_posterior(setup: Setup, batch: Batch) -> Draws:
    """On the draws that the fit kept."""
    return _run(setup.problem, _thinned(batch, DRAWS), batch.trials)


def mean_signals(setup: Setup, batch: Batch) -> Trials:
    """Sources that trade off make a curved ridge, and the mean of the parameters lies beside it."""
    size = chunk_size(_SIGNAL_DRAWS * setup.problem.footprint(batch.trials), on_a_cpu=4)
    items = _thinned(batch, _SIGNAL_DRAWS), batch.trials
    return map_chunks(_signals, setup.problem, items, size=size, label="Computing signals")


def of_prior(setup: Setup, batch: Batch) -> Draws:
    """As they were before any response, on each participant's own trials."""
    points = np.asarray(_prior_points(setup.problem))
    points = np.broadcast_to(points, (len(batch.members), *points.shape))
    return _run(setup.problem, points, batch.trials)


def columns(setup: Setup, draws: Draws) -> dict[str, np.ndarray]:
    """Means and intervals in the data's units, of whatever has a value on most draws."""
    found = {}
    for column in setup.problem.model.derived:
        values = np.moveaxis(setup.restore({column.name: draws[column.name]})[column.name], 1, 0)
        is_known = np.isfinite(values)
        is_usable = is_known.mean(0) > 0.5
        values = np.where(is_usable, np.where(is_known, values, np.nan), 0.0)
        quantile = np.nanquantile if np.isnan(values).any() else np.quantile
        summaries = np.where(
            is_usable, [np.nanmean(values, 0), *quantile(values, INTERVAL, 0)], np.nan
        )
        mean, low, high = (as_columns({column.name: x}) for x in summaries)
        for name in mean:
            found[name] = mean[name]
            if not column.is_observed:
                found |= {f"{name}_low": low[name], f"{name}_high": high[name]}
    return found


def _thinned(batch: Batch, count: int) -> np.ndarray:
    sample = batch.found.estimates.posterior.sample
    people, halves, kept, size = sample.shape
    step = max(halves * kept // count, 1)
    return sample.reshape(people, halves * kept, size)[:, step // 2 :: step]


def _run(problem: Problem, points: np.ndarray, trials: Trials) -> Draws:
    size = chunk_size(DRAWS * problem.footprint(trials), on_a_cpu=4)
    return map_chunks(_derive, problem, (points, trials), size=size, label="Deriving")


@compiled
def _derive(problem: Problem, items: tuple[Array, Trials]) -> Params:
    return _on_draws(problem, partial(derive, problem), items)


@compiled
def _signals(problem: Problem, items: tuple[Array, Trials]) -> Trials:
    each = _on_draws(problem, partial(problem.call, problem.model.compute_signals), items)
    # As offsets from one draw, so that a signal of the data alone stays exact.
    return {name: x[:, 0] + (x * 1.0 - x[:, :1]).mean(1) for name, x in each.items()}


def _on_draws(
    problem: Problem, function: Callable[[Params, Trials], Params], items: tuple[Array, Trials]
) -> Params:
    footprint = problem.footprint(items[1])

    def one(item: tuple[Array, Trials]) -> Params:
        points, trials = item
        return vectorize(lambda x: function(problem.constrain(x), trials), points, footprint)

    return vectorize(one, items, items[0].shape[1] * footprint)


@compiled
def _prior_points(problem: Problem) -> Array:
    def one(key: Array) -> Array:
        params = problem.sample(key)
        parts = [problem.transform(p).inv(params[p.name]).ravel() for p in problem.free]
        return jnp.concatenate([jnp.zeros(0), *parts])

    return jax.vmap(one)(jax.random.split(problem.key, DRAWS))
