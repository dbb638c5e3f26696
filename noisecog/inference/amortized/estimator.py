"""A trained estimator: making it, checking it, applying it, and storing it."""

import io
import json
from typing import Any, NamedTuple

import jax
import numpy as np

from noisecog.core.errors import InputError
from noisecog.core.problem import Problem
from noisecog.engine.batch import take
from noisecog.inference.amortized import network, simulations
from noisecog.inference.amortized.density import Density, Marginals
from noisecog.inference.amortized.reference import Reference, Scaling
from noisecog.inference.amortized.simulations import HELD_OUT, Design, Measured, Quantity
from noisecog.inference.summary import INTERVAL
from noisecog.statistics.recovery import rank, spearman

_TRAINING, _FRESH = np.s_[:-HELD_OUT], np.s_[-HELD_OUT:]


class Calibration(NamedTuple):
    """For each quantity, on simulations that played no part in the training.

    Attributes:
        coverage: Of the 90% intervals. A discrete value at an interval's end counts in part.
        shrinkage: The share of the prior's variance, in scores, that data remove.
    """

    coverage: np.ndarray
    spearman: np.ndarray
    abc_spearman: np.ndarray
    shrinkage: np.ndarray


class Simulated(NamedTuple):
    """One model's agents, and their quantities in their own frames."""

    measured: Measured
    values: np.ndarray
    reference: Reference
    accepted: np.ndarray

    @classmethod
    def of(cls, problem: Problem, design: Design) -> Simulated:
        measured, values = simulations.simulate(problem, design)
        # An agent that never moves has no frame, and a person like that gets a status.
        values = to_frame(simulations.quantities(problem), values, measured)
        is_usable = np.isfinite(values).all(1) & (measured.scale > 0)
        if is_usable.sum() < HELD_OUT + 1000:
            raise InputError(
                f"{problem.model.name} hardly ever gives responses that vary, with these values."
            )
        measured, values = take((measured, values), is_usable)
        return cls(
            measured, values, *Reference.of(*(measured.summaries[x] for x in (_TRAINING, _FRESH)))
        )


class Estimator(NamedTuple):
    """All that is needed to fit people. `values` are the reference's quantities."""

    reference: Reference
    values: np.ndarray
    density: Density
    calibration: Calibration

    @classmethod
    def train(cls, problem: Problem, simulated: Simulated) -> Estimator:
        scores, key = (
            simulated.reference.scaling(simulated.measured.summaries),
            np.asarray(problem.key),
        )
        values, truth = simulated.values[_TRAINING], simulated.values[_FRESH]
        density = Density.train(scores[_TRAINING], values, key)
        found = density(scores[_FRESH], truth, np.random.default_rng(key).random(truth.shape))

        def correlations(estimates: np.ndarray) -> np.ndarray:
            pairs = zip(truth.T, estimates.T, strict=True)
            return np.array([spearman(rank(x), rank(y)).value for x, y in pairs])

        calibration = Calibration(
            ((found.rank > INTERVAL[0]) & (found.rank < INTERVAL[1])).mean(0),
            correlations(found.mean),
            correlations(values[simulated.accepted].mean(1)),
            1 - found.variance.mean(0, float),
        )
        return cls(simulated.reference, values.astype(np.float32), density, calibration)

    def marginals(
        self, kinds: list[Quantity], people: Measured, truth: np.ndarray, ties: np.ndarray
    ) -> Marginals:
        """In each person's own units."""
        scores = self.reference.scaling(people.summaries)
        found = self.density(scores, to_frame(kinds, truth, people), ties)
        is_discrete = np.array([kind.is_discrete for kind in kinds])
        low, high = (np.where(is_discrete, x.round(), x) for x in (found.low, found.high))
        mean, low, high = (from_frame(kinds, x, people) for x in (found.mean, low, high))
        return found._replace(mean=mean, low=low, high=high)


def to_frame(kinds: list[Quantity], values: np.ndarray, agents: Measured) -> np.ndarray:
    """Values shaped (agents, quantities), relative to each agent's origin and scale."""
    origin, scale = _frames(kinds, agents)
    with np.errstate(all="ignore"):
        return (values - origin) / scale


def from_frame(kinds: list[Quantity], values: np.ndarray, agents: Measured) -> np.ndarray:
    """The way back."""
    origin, scale = _frames(kinds, agents)
    return values * scale + origin


def _frames(kinds: list[Quantity], agents: Measured) -> tuple[np.ndarray, np.ndarray]:
    shifts, powers = (
        np.array([getattr(x.unit, name) for x in kinds]) for name in ("shifts", "power")
    )
    return agents.origin[:, None].astype(float) * shifts, agents.scale[:, None].astype(
        float
    ) ** powers


def to_bytes(estimator: Estimator, recipe: dict[str, Any]) -> bytes:
    """A NumPy archive of plain arrays, with what it was trained for as JSON."""
    archive = io.BytesIO()
    np.savez(archive, *jax.tree.leaves(estimator), recipe=np.array(json.dumps(recipe)))
    return archive.getvalue()


def recipe_of(content: bytes) -> dict[str, Any]:
    """What a stored estimator was trained for."""
    return json.loads(str(np.load(io.BytesIO(content), allow_pickle=False)["recipe"]))


def from_bytes(content: bytes) -> Estimator:
    """What `to_bytes` stored."""
    blank: Any = 0
    density = Density([blank] * network.LAYERS, blank)
    shape = Estimator(
        Reference(Scaling(*[blank] * 5), *[blank] * 4), blank, density, Calibration(*[blank] * 4)
    )
    leaves, structure = jax.tree.flatten(shape)
    arrays = np.load(io.BytesIO(content), allow_pickle=False)
    return jax.tree.unflatten(structure, [arrays[f"arr_{index}"] for index in range(len(leaves))])
