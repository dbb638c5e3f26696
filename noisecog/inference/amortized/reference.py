"""The simulations that lie nearest to a person: for rejection ABC, and to tell who is like none."""

import warnings
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.engine.batch import chunk_size, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type

ACCEPTED = 100
_NEAREST = 5
_CLIP, _MARGIN = 8.0, 1.0  # In SDs.


class Scaling(NamedTuple):
    """From summaries to scores around 0, with an SD near 1.

    Attributes:
        low: With `high`, the ends of what was simulated, a little widened.
        is_sure: Whether a summary was always defined.
    """

    centre: np.ndarray
    spread: np.ndarray
    low: np.ndarray
    high: np.ndarray
    is_sure: np.ndarray

    @classmethod
    def of(cls, summaries: np.ndarray) -> Scaling:
        with warnings.catch_warnings(action="ignore"):  # A summary may never be defined.
            low, lower, centre, upper, high = np.nanquantile(
                summaries, [0, 0.1, 0.5, 0.9, 1], axis=0
            )
            spread = np.nanstd(summaries, axis=0, dtype=float)
        spread = np.where(upper > lower, np.minimum(spread, upper - lower), spread)
        # A summary that is constant says nothing.
        spread = np.where(spread > 1e-6 * np.maximum(np.abs(centre), 1e-6), spread, np.inf)
        ends = low - _MARGIN * spread, high + _MARGIN * spread
        return cls(np.nan_to_num(centre), spread, *ends, ~np.isnan(summaries).any(0))

    def are_beyond(self, summaries: np.ndarray) -> np.ndarray:
        """Which are outside anything that was simulated, as clipped scores cannot show."""
        is_lacking = np.isnan(summaries) & self.is_sure & np.isfinite(self.spread)
        return (summaries < self.low) | (summaries > self.high) | is_lacking

    def __call__(self, summaries: np.ndarray) -> np.ndarray:
        scores = np.nan_to_num((summaries - self.centre) / self.spread)
        return np.clip(scores, -_CLIP, _CLIP).astype(float_type())


class Neighbours(NamedTuple):
    """Where people stand among the simulations.

    Attributes:
        accepted: The rows of the nearest simulations.
        typicality: The share of fresh simulations that lie further from their own neighbours.
        oddest: The summary that differs most from the nearest simulations'.
    """

    accepted: np.ndarray
    typicality: np.ndarray
    oddest: np.ndarray


class Reference(NamedTuple):
    """One model's simulations.

    Attributes:
        whitening: Makes unusual combinations of scores count, as well as unusual scores.
        trend: Of the log distance on the first score, as short series lie further apart.
        usual: Fresh simulations' log distances, less that trend, in order.
    """

    scaling: Scaling
    scores: np.ndarray
    whitening: np.ndarray
    trend: np.ndarray
    usual: np.ndarray

    @classmethod
    def of(cls, summaries: np.ndarray, fresh: np.ndarray) -> tuple[Reference, np.ndarray]:
        """With the simulations that are accepted for each fresh one."""
        scaling = Scaling.of(summaries)
        scores, own = scaling(summaries), scaling(fresh)
        variances, axes = np.linalg.eigh(scores.T.astype(float) @ scores / len(scores))
        found = cls(
            scaling, scores.astype(np.float16), axes / np.sqrt(variances + 0.1), *np.zeros((2, 3))
        )
        accepted, distances = found._search(own)
        trend = np.linalg.lstsq(np.vander(own[:, 0], 3), distances)[0]
        return found._replace(
            trend=trend, usual=np.sort(distances - np.polyval(trend, own[:, 0]))
        ), accepted

    def locate(self, summaries: np.ndarray) -> Neighbours:
        own = self.scaling(summaries)
        accepted, distances = self._search(own)
        further = len(self.usual) - np.searchsorted(
            self.usual, distances - np.polyval(self.trend, own[:, 0])
        )
        beyond = self.scaling.are_beyond(summaries)
        further[beyond[:, 1:].any(1)] = 0
        gaps = np.abs(own - self.scores[accepted[:, :_NEAREST]].mean(1)) + 2 * _CLIP * beyond
        return Neighbours(
            accepted, (further + 1) / (len(self.usual) + 1), gaps[:, 1:].argmax(1) + 1
        )

    def _search(self, own: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        whitening = self.whitening.astype(own.dtype)
        points = self.scores.astype(own.dtype) @ whitening
        shared, size = (points, (points**2).sum(1)), chunk_size(len(points), on_a_cpu=32)
        return map_chunks(_nearest, shared, own @ whitening, size=size, label="Finding neighbours")


@compiled
def _nearest(shared: tuple[Array, Array], own: Array) -> tuple[Any, Array]:
    """The nearest in each of `ACCEPTED` lots, which is far quicker than a sort."""
    lot = len(shared[0]) // ACCEPTED
    points, lengths = (x[: lot * ACCEPTED] for x in shared)
    closeness = (2 * own @ points.T - lengths).reshape(len(own), ACCEPTED, lot)
    best = closeness.max(-1)
    places = jnp.where(closeness == best[..., None], np.arange(lot), 0).max(-1)
    best, lots = jax.lax.top_k(best, ACCEPTED)
    squares = (own**2).sum(1) - best[:, :_NEAREST].mean(1)
    return lots * lot + jnp.take_along_axis(places, lots, 1), jnp.log(jnp.maximum(squares, 1e-6))
