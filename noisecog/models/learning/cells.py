"""A weighted set of Kalman filters, each with its own volatility and stochasticity."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.custom_derivatives import SymbolicZero

from noisecog.core.circle import mean_position
from noisecog.core.settings import Settings
from noisecog.models.learning import kalman
from noisecog.models.learning.learner import Signals, initial_mean, scan_block

_SETTINGS = ("period", "initial_mean", "initial_variance", "likelihood_floor")


class Cells(NamedTuple):
    """Each cell's belief, and the eighth root of its weight, which `rescale` keeps near 1.

    A plain float32 weight reaches zero after a few bad trials and can never recover when the world
    changes. Its eighth root has the range of float64, at half the cost of a logarithm.
    """

    belief: kalman.Belief
    root_weight: Array
    rescale: Array

    @property
    def weights(self) -> Array:
        """They need not sum to 1."""
        return (self.root_weight * jax.lax.stop_gradient(self.rescale)) ** 8


def filter_cells(
    volatility: Array, stochasticity: Array, outcomes: Array, settings: Settings
) -> Signals:
    """Every signal on each trial of one block, with the cells' `weights` before each outcome."""

    def step(cells: Cells, outcome: Array, shown: Array) -> tuple[Cells, Signals]:
        after, update = _learn(cells, volatility, stochasticity, outcome, shown, settings)
        before = cells.weights
        needing_outcome = {
            "learning_rate": jnp.average(update.gain, weights=after.weights),
            "likelihood_mean": update.likelihood.mean(),
            "likelihood_sd": _sample_sd(update.likelihood),
        }
        return after, {
            "prediction": _predict(cells, settings),
            "weights": before / before.sum(),
            "volatility": jnp.average(volatility, weights=before),
            "stochasticity": jnp.average(stochasticity, weights=before),
            **{name: jnp.where(shown, value, jnp.nan) for name, value in needing_outcome.items()},
        }

    return scan_block(step, _start(volatility, outcomes, settings), outcomes)


def predict_cells(
    volatility: Array, stochasticity: Array, outcomes: Array, settings: Settings
) -> Array:
    """The prediction alone, with derivatives whose cost does not grow with their number."""
    outcomes = 1.0 * outcomes  # JAX cannot batch a custom derivative over a bare NumPy constant.
    return _predictions(
        volatility, stochasticity, outcomes, {x: settings.get(x) for x in _SETTINGS}
    )


def _start(like: Array, outcomes: Array, settings: Settings) -> Cells:
    ones = jnp.ones_like(like)
    mean, variance = initial_mean(outcomes, settings), settings["initial_variance"]
    return Cells(kalman.Belief(mean * ones, variance * ones), ones, jnp.ones(()))


def _learn(
    cells: Cells,
    volatility: Array,
    stochasticity: Array,
    outcome: Array,
    shown: Array,
    settings: Settings,
) -> tuple[Cells, kalman.Update]:
    belief, update = kalman.step(
        cells.belief, outcome, shown, volatility, stochasticity, settings.get("period")
    )
    support = shown * (update.likelihood + settings["likelihood_floor"]) + (1 - shown)
    root_weight = cells.root_weight * jax.lax.stop_gradient(cells.rescale) * _eighth_root(support)
    # Only ratios of weights matter. The old total keeps them in range without a second sum.
    rescale = jax.lax.stop_gradient(_eighth_root(1 / cells.weights.sum()))
    return Cells(belief, root_weight, rescale), update


def _predict(cells: Cells, settings: Settings) -> Array:
    return mean_position(cells.belief.mean, cells.weights, settings.get("period"))


def _plain_predictions(
    volatility: Array, stochasticity: Array, outcomes: Array, settings: Settings
) -> Array:
    def step(cells: Cells, outcome: Array, shown: Array) -> tuple[Cells, Signals]:
        after, _ = _learn(cells, volatility, stochasticity, outcome, shown, settings)
        return after, {"prediction": _predict(cells, settings)}

    return scan_block(step, _start(volatility, outcomes, settings), outcomes)["prediction"]


_predictions = jax.custom_jvp(_plain_predictions)


@partial(_predictions.defjvp, symbolic_zeros=True)
def _by_cell(primals: Any, tangents: Any) -> tuple[Array, Array]:
    """A cell depends on its own two variances alone, so two tangents give every derivative."""
    volatility, _, outcomes, settings = primals
    is_plain = not all(isinstance(x, SymbolicZero) for x in jax.tree.leaves(tangents[2:]))
    tangents = jax.tree.map(
        lambda x: jnp.zeros(x.shape, x.dtype) if isinstance(x, SymbolicZero) else x, tangents
    )
    if is_plain:
        return jax.jvp(_plain_predictions, primals, tangents)

    def step(state: Any, outcome: Array, shown: Array) -> tuple[Any, Signals]:
        cells, moves = state
        after, push = jax.linearize(
            lambda x, v, s: _learn(x, v, s, outcome, shown, settings)[0], cells, *primals[:2]
        )
        prediction, slope = jax.value_and_grad(_predict)(cells, settings)
        change = sum(
            jnp.dot(
                tangent,
                slope.belief.mean * move.belief.mean + slope.root_weight * move.root_weight,
                precision="highest",
            )
            for move, tangent in zip(moves, tangents[:2], strict=True)
        )
        moves = push(moves[0], ones, 0 * ones), push(moves[1], 0 * ones, ones)
        return (after, moves), {"prediction": prediction, "change": jnp.asarray(change)}

    start, ones = _start(volatility, outcomes, settings), jnp.ones_like(volatility)
    still = jax.tree.map(jnp.zeros_like, start)
    found = scan_block(step, (start, (still, still)), outcomes)
    return found["prediction"], found["change"]


@jax.custom_jvp
def _eighth_root(x: Array) -> Array:
    return jnp.sqrt(jnp.sqrt(jnp.sqrt(x)))


_eighth_root.defjvps(lambda tangent, root, x: tangent * (root / (8 * x)))


def _sample_sd(values: Array) -> Array:
    """Its gradient stays finite where all values are equal, as when no cell expects an outcome."""
    variance = values.var(ddof=1)
    varies = variance > 1e8 * jnp.finfo(variance.dtype).tiny
    return jnp.where(varies, jnp.sqrt(jnp.where(varies, variance, 1.0)), 0.0)
