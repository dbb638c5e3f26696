"""A random learner's expected predictions, as a smooth function of its parameters.

One run of a particle filter is too noisy to score: its log likelihood varies by several units from
run to run, and a posterior then rests on a few lucky draws. So the filter runs once at each of
some thousands of points, for everyone who saw the same outcomes, and a polynomial through those
runs gives the expectation. What the runs scatter around it is the filter's own randomness.
"""

import itertools
import math
from functools import cache
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import erf
from scipy.special import erfinv

from noisecog.core.circle import wrap
from noisecog.core.problem import Problem
from noisecog.core.trials import Trials
from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type
from noisecog.inference import weights

RUNS = 8192
_FEWEST_RUNS, _MOST_STATE = 2048, 2**24  # Runs × particles.
_SETS = 256  # Of random numbers, each common to many runs.
_RUNS_PER_TERM, _HIGHEST_DEGREE = 24, 12
_WIDTH = 1.5  # In prior scales, as predictions change fastest in a prior's tails.


class Surface(NamedTuple):
    """Polynomials in a point's *place*, which runs from −1 to 1 on each axis.

    Attributes:
        coefficients: Shaped (terms, blocks, trials).
        scatter: The coefficients of the log variance of a run's predictions.
        places: Those of the runs.
        deviations: Each run's predictions, less the expectation.
    """

    centre: Any
    scale: Any
    coefficients: Any
    scatter: Any
    places: Any
    deviations: Any

    def predict(self, point: Array) -> Array:
        """The expected predictions, shaped (blocks, trials)."""
        return jnp.tensordot(self._terms(point), self.coefficients, 1)

    def variance(self, point: Array) -> Array:
        """How far one run strays from the expectation, squared and averaged over trials."""
        return jnp.exp(self._terms(point) @ self.scatter)

    def deviation_near(self, point: Array) -> Array:
        """How the nearest run strayed from its expectation."""
        return self.deviations[((self.places - self._place(point)) ** 2).sum(1).argmin()]

    def _terms(self, point: Array) -> Array:
        return _terms(self._place(point), len(self.places), jnp)

    def _place(self, point: Array) -> Array:
        return erf((point[: len(self.centre)] - self.centre) / (math.sqrt(2) * self.scale))


def build(problem: Problem, centre: np.ndarray, scale: np.ndarray, trials: Trials) -> Surface:
    """Run the learner on these trials. `centre` and `scale` are its own parameters' priors'."""
    state, period = problem.model.state_size(problem.settings), problem.settings.get("period")
    runs = _FEWEST_RUNS if state * RUNS > _MOST_STATE or not len(centre) else RUNS
    places = weights.uniform_points(runs, max(len(centre), 1), np.asarray(problem.key))
    places = 2 * np.clip(places[:, : len(centre)], 1e-6, 1 - 1e-6) - 1
    points = centre + _WIDTH * scale * math.sqrt(2) * erfinv(places)
    points = np.pad(points, ((0, 0), (0, problem.size - len(centre))))

    items = np.arange(_SETS), points.reshape(_SETS, runs // _SETS, -1)
    size = min(chunk_size(runs // _SETS * problem.footprint(trials), on_a_cpu=1), _SETS)
    found = map_chunks(_run, (problem, trials), items, size=size, label="Running the filter")
    found = found.reshape(runs, -1).astype(float)
    # On a circle, runs are unwrapped around one that lies near the middle.
    middle = found[(places**2).sum(1).argmin()]
    found = middle + wrap(found - middle, period)

    terms = _terms(places.T, runs, np).reshape(-1, runs).T
    coefficients = _regress(terms, found, np.ones(runs))
    # Some parameters make far noisier filters than others, and their runs should count for less.
    spread = np.log(((found - terms @ coefficients) ** 2).mean(1) + 1e-6)
    scatter = _regress(terms, spread, np.ones(runs))
    scatter[0] += np.log(np.exp(spread - terms @ scatter).mean())  # From a median to a mean.
    coefficients = _regress(terms, found, np.exp(-terms @ scatter))
    parts = coefficients, found - terms @ coefficients
    coefficients, deviations = (x.reshape(-1, *trials["present"].shape) for x in parts)
    surface = Surface(centre, _WIDTH * scale, coefficients, scatter, places, deviations)
    return jax.tree.map(lambda x: np.asarray(x, float_type()), surface)


def _regress(terms: np.ndarray, values: np.ndarray, precision: np.ndarray) -> np.ndarray:
    weighted = terms.T * precision
    return np.linalg.solve(weighted @ terms, weighted @ values)


def _terms(place: Any, runs: int, xp: Any) -> Any:
    """Products of Chebyshev polynomials, for a place whose axes come first."""
    degrees = _degrees(len(place), runs)
    if not len(place):
        return xp.ones((1, *place.shape[1:]))
    powers = [xp.ones_like(place), place]
    while len(powers) <= degrees.max():
        powers.append(2 * place * powers[-1] - powers[-2])
    by_axis = xp.stack(powers, axis=1)
    return math.prod(by_axis[axis][own] for axis, own in enumerate(degrees.T))


@cache
def _degrees(axes: int, runs: int) -> np.ndarray:
    """Of each term on each axis, up to the highest total that the runs can support."""
    totals = range(1, _HIGHEST_DEGREE + 1)
    total = max((x for x in totals if math.comb(x + axes, x) * _RUNS_PER_TERM <= runs), default=1)
    picks = itertools.combinations_with_replacement(range(axes + 1), total)
    return np.array([np.bincount(pick, minlength=axes + 1)[1:] for pick in picks])


@compiled
def _run(shared: tuple[Problem, Trials], items: tuple[Array, Array]) -> Array:
    problem, trials = shared
    predict, footprint = problem.model.predict, problem.footprint(trials)
    assert predict is not None

    def with_one_set(item: tuple[Array, Array]) -> Array:
        key = jax.random.fold_in(problem.key, item[0])
        return vectorize(
            lambda point: predict(key, problem.constrain(point), trials, problem.settings),
            item[1],
            footprint,
        )

    return vectorize(with_one_set, items, items[1].shape[1] * footprint)
