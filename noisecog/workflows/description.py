"""A model at each participant's estimate: its likelihood, signals and derived quantities."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core import noise
from noisecog.core.circle import mean_position
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.engine.batch import chunk_size, lanes, map_chunks, put, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.inference.fitter import Estimates

_MOST_RUNS, _STATE_OF_ALL_RUNS = 8, 2**13


def describe(
    problem: Problem, estimates: Estimates, trials: Trials
) -> tuple[Array, Trials, Params]:
    """At the estimate or, where a posterior's mean breaks the model, at its mode."""
    found = _at(problem, estimates.params, trials)
    broken = ~np.isfinite(np.asarray(found[0]))
    if broken.any() and estimates.posterior and estimates.mode:
        put(found, broken, _at(problem, *take((estimates.mode.params, trials), broken)))
    return found


def rehearse(problem: Problem, trials: Trials) -> None:
    """One launch, which compiles `describe`."""
    shapes = {p.name: (1, *problem.shape(p)) for p in problem.model.parameters}
    params = {name: np.full(shape, 0.5, float_type()) for name, shape in shapes.items()}
    _at(problem, params, take(trials, slice(1)))


def _at(problem: Problem, params: Params, trials: Trials) -> tuple[Array, Trials, Params]:
    footprint = problem.footprint(trials)
    size = chunk_size(footprint, on_a_cpu=lanes(footprint))
    return map_chunks(_describe, problem, (params, trials), size=size, label="Computing signals")


@compiled
def _describe(problem: Problem, items: tuple[Params, Trials]) -> tuple[Array, Trials, Params]:
    model, settings = problem.model, problem.settings

    def one(item: tuple[Params, Trials]) -> tuple[Array, Trials, Params]:
        params, trials = item
        if model.is_random:
            signals = _mean_of_runs(problem, params, trials)
        else:
            signals = problem.call(model.compute_signals, params, trials)
        if model.predict is not None and "prediction" in signals:
            terms = noise.log_likelihood(signals["prediction"], params, trials, settings)
        else:
            terms = problem.call(model.log_likelihood, params, trials)
        return terms.sum(), signals, model.derive(params, {**trials, **signals}, settings)

    return vectorize(one, items, problem.footprint(items[1]))


def derive(problem: Problem, params: Params, trials: Trials) -> Params:
    """One agent's derived quantities. The compiler drops any signals that they do not need."""
    signals = problem.call(problem.model.compute_signals, params, trials)
    return problem.model.derive(params, {**trials, **signals}, problem.settings)


def _mean_of_runs(problem: Problem, params: Params, trials: Trials) -> Trials:
    model, settings = problem.model, problem.settings
    count = min(max(_STATE_OF_ALL_RUNS // model.state_size(settings), 1), _MOST_RUNS)
    runs = jax.lax.map(
        lambda key: model.compute_signals(key, params, trials, settings),
        jax.random.split(jax.random.fold_in(problem.key, 2**31), count),
    )
    predictions = jnp.moveaxis(runs["prediction"], 0, -1)
    middle = mean_position(predictions, jnp.ones(count), settings.get("period"))
    return {name: x.mean(0) for name, x in runs.items()} | {"prediction": middle}
