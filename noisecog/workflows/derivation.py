"""A model's derived quantities on draws of its parameters, which gives them intervals."""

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

DRAWS = 512
Draws = dict[str, np.ndarray]
"""Derived quantities in standard units, shaped (participants, draws, ...)."""


def uses_draws(setup: Setup) -> bool:
    """A learner's derived quantities describe its run at the estimate, and so have no interval."""
    model = setup.problem.model
    return bool(model.derived) and model.predict is None and setup.choices.estimator == "posterior"


def of_posterior(setup: Setup, batch: Batch) -> Draws:
    """On the draws that the fit kept."""
    sample = batch.found.estimates.posterior.sample
    count = 2 * sample.shape[2]
    points = sample.reshape(len(sample), count, setup.problem.size)[:, :: max(count // DRAWS, 1)]
    return _run(setup.problem, points, batch.trials)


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


def _run(problem: Problem, points: np.ndarray, trials: Trials) -> Draws:
    size = chunk_size(DRAWS * problem.footprint(trials), on_a_cpu=4)
    return map_chunks(_derive, problem, (points, trials), size=size, label="Deriving")


@compiled
def _derive(problem: Problem, items: tuple[Array, Trials]) -> Params:
    footprint = problem.footprint(items[1])

    def one(item: tuple[Array, Trials]) -> Params:
        points, trials = item
        return vectorize(lambda x: derive(problem, problem.constrain(x), trials), points, footprint)

    return vectorize(one, items, DRAWS * footprint)


@compiled
def _prior_points(problem: Problem) -> Array:
    def one(key: Array) -> Array:
        params = problem.sample(key)
        parts = [problem.transform(p).inv(params[p.name]).ravel() for p in problem.free]
        return jnp.concatenate([jnp.zeros(0), *parts])

    return jax.vmap(one)(jax.random.split(problem.key, DRAWS))
