"""The posterior's mode: many starts per participant, raced against each other."""

from dataclasses import replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from noisecog.core import noise
from noisecog.core.trials import Trials
from noisecog.engine.batch import lanes, map_chunks, put, take, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import on_cpu
from noisecog.inference.gauss_newton import GaussNewtonState, gauss_newton
from noisecog.inference.target import Normal, Target

_OPTIMIZER = gauss_newton()
_STEPS = 2  # Between looks at the race.
_MOST_STEPS = 200
# The last few starts run on for many launches, and pay for whole chunks.
_MOST_ON_A_CPU, _MOST_AT_ONCE = 32, 1024
_TOLERANCE = 1e-4  # On the log posterior.
_OPTIMISM, _MARGIN = 4.0, 1.0  # A start may gain this many expected steps, and this much more.
_SAME_PLACE = 0.5
_FLAT = 1e-3  # The share of the prior's curvature that steadies a search without it.


class Mode(NamedTuple):
    """The highest point found, and the log posterior there, as an unconstrained density."""

    params: dict[str, Array]
    log_posterior: Any
    converged: Array
    point: Array
    curvature: Array


class _Runner(NamedTuple):
    next_point: Array
    state: GaussNewtonState


_Items = tuple[_Runner, Trials, Normal | None]


def climb(target: Target, trials: Trials, starts: np.ndarray, prior: Normal | None = None) -> Mode:
    """Optimise from starts shaped (participants, starts, size), and keep each one's best.

    A start stops when it converges, falls hopelessly behind, or meets a better one.
    """
    people, count, size = starts.shape
    runners = _line_up(starts.reshape(people * count, size))
    active, params = np.ones((people, count), bool), None
    for _ in range(_MOST_STEPS // _STEPS):
        rows = np.flatnonzero(active)
        items = take(runners, rows), *take((trials, prior), rows // count)
        advanced, reached = _run(target, items)
        params = params or reached
        put((runners, params), rows, (advanced, reached))
        racing = np.flatnonzero(active.any(1))
        field = racing[:, None] * count + np.arange(count)
        active[racing] &= _worth_continuing(take(runners.state, field))
        if not active.any():
            break
    values = runners.state.value
    winners = np.arange(people) * count + values.reshape(people, count).argmin(1)
    converged = ~active.ravel()[winners]
    best = take(runners.state, winners)
    return Mode(take(params, winners), -best.value, converged, best.point, best.curvature)


def rehearse(target: Target, trials: Trials) -> None:
    """One launch, which compiles the search."""
    _run(target, (_line_up(np.asarray(target.centre)[None]), take(trials, slice(1)), None))


def _line_up(points: Any) -> _Runner:
    fresh = jax.tree.map(lambda x: np.repeat(np.asarray(x)[None], len(points), 0), _init(points[0]))
    return _Runner(points.copy(), fresh._replace(point=points.copy()))


def _run(target: Target, items: Any) -> tuple[_Runner, dict[str, Array]]:
    footprint = _footprint(target, items[1])
    size = min(lanes(footprint), _MOST_ON_A_CPU if on_cpu() else _MOST_AT_ONCE)
    return map_chunks(_advance, target, items, size=size, label="Finding modes")


def _worth_continuing(states: GaussNewtonState) -> np.ndarray:
    """Of states shaped (participants, starts)."""
    value, expected, point = map(np.asarray, (states.value, states.expected, states.point))
    moving = np.isfinite(value) & (expected > _TOLERANCE)
    hopeful = value < value.min(1, keepdims=True) + _OPTIMISM * expected + _MARGIN
    near = np.linalg.norm(point[:, :, None] - point[:, None], axis=-1) < _SAME_PLACE
    overtaken = (near & (value[:, None] < value[:, :, None])).any(-1)
    return moving & hopeful & ~overtaken


def linearize(target: Target, trials: Trials, point: Array) -> tuple[Array, Array, Array]:
    """The negative log posterior at a point, its gradient, and a Gauss–Newton curvature.

    The curvature is the prior's precision plus JᵀJ. For a learner, J is the Jacobian of the
    noise's location and scale, which gives the Fisher information; for other models it is that of
    the log likelihood's terms. A regular model gets its true Hessian instead.
    """
    problem, split = target.problem, target.rule_size

    def of_terms(moved: Array) -> tuple[Array, Array]:
        terms = problem.call(target.log_likelihood, problem.constrain(moved), trials)
        return terms, terms.ravel()

    def of_noise(moved: Array) -> tuple[Array, Array]:
        # Only the rule's own parameters send tangents through the costly pass.
        shifted = prediction + slopes @ (moved - point)[:split]
        residual = noise.residuals(shifted, trials, problem.settings)
        fresh = noise.innovations(residual, problem.constrain(moved), trials, problem.settings)
        features = fresh.error / jax.lax.stop_gradient(fresh.sd), jnp.sqrt(2.0) * jnp.log(fresh.sd)
        counted = noise.scored(trials, problem.settings)
        return noise.log_density(fresh, trials, problem.settings), (
            counted * jnp.stack(features)
        ).ravel()

    def predict_twice(rule: Array) -> tuple[Array, Array]:
        return (target.predict(jnp.concatenate([rule, point[split:]]), trials),) * 2

    def objective(moved: Array) -> tuple[tuple[Array, Array], Array]:
        terms, features = of_terms(moved) if problem.model.predict is None else of_noise(moved)
        value = -terms.sum() - target.log_prior(moved).sum() + _scatter(target, moved, trials)
        return (value, features), value

    def slope(moved: Array) -> tuple[Array, tuple[Array, Array]]:
        value, gradient = jax.value_and_grad(lambda x: objective(x)[1])(moved)
        return gradient, (value, gradient)

    if problem.model.predict is not None:
        slopes, prediction = jax.jacfwd(predict_twice, has_aux=True)(point[:split])
    if problem.model.is_regular(problem.settings):
        # Far from the mode, squared slopes overstate the curvature, and the steps become tiny.
        hessian, (value, gradient) = jax.jacfwd(slope, has_aux=True)(point)
        return value, gradient, hessian + jnp.diag(_FLAT * target.scale**-2)
    (gradient, jacobian), value = jax.jacfwd(objective, has_aux=True)(point)
    precision = target.scale**-2 * (_FLAT if target.is_flat else 1.0)
    return value, gradient, jacobian.T @ jacobian + jnp.diag(precision)


def _scatter(target: Target, point: Array, trials: Trials) -> Array | float:
    """Least squares on a random learner counts the mean over its runs, and so their variance."""
    if target.surface is None or not target.is_flat or target.free_noise:
        return 0.0
    problem = target.problem
    count = noise.scored(trials, problem.settings).sum()
    return count * target.surface.variance(point) / (2 * problem.fixed[noise.SD.name] ** 2)


def _footprint(target: Target, trials: Trials) -> int:
    return (1 + target.rule_size) * target.footprint(trials)


_init = compiled(_OPTIMIZER.init)


@compiled
def _advance(target: Target, items: _Items) -> tuple[_Runner, dict[str, Array]]:
    def advance(item: _Items) -> tuple[_Runner, dict[str, Array]]:
        def step(_: int, runner: _Runner) -> _Runner:
            point, state = runner
            value, gradient, curvature = linearize(replace(target, prior=item[2]), item[1], point)
            update, state = _OPTIMIZER.update(
                gradient, state, point, value=value, curvature=curvature
            )
            return _Runner(optax.apply_updates(point, update), state)

        runner = jax.lax.fori_loop(0, _STEPS, step, item[0])
        return runner, target.problem.constrain(runner.state.point)

    return vectorize(advance, items, _footprint(target, items[1]))
