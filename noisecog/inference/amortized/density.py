"""Each quantity's posterior, as a mixture of normals that a network gives from the summaries.

The mixture is over a quantity's *score*: the normal quantile of its place among the simulations.
Every prior is then standard normal, whether it is bounded, logarithmic or discrete.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import norm
from scipy import special

from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.inference.amortized import network
from noisecog.inference.summary import INTERVAL

_COMPONENTS = 4
_KNOTS = np.linspace(-4, 4, 801)
_NODES = special.ndtri((np.arange(32) + 0.5) / 32)


class Marginals(NamedTuple):
    """Each shaped (agents, quantities).

    Attributes:
        variance: Of the score, so that the prior has 1.
        rank: The share of the posterior below the truth.
    """

    mean: np.ndarray
    low: np.ndarray
    high: np.ndarray
    variance: np.ndarray
    rank: np.ndarray


class Density(NamedTuple):
    """Trained networks, and `marks`: each quantity's values at evenly spaced scores."""

    layers: network.Network
    marks: np.ndarray

    @classmethod
    def train(cls, inputs: np.ndarray, values: np.ndarray, key: np.ndarray) -> Density:
        marks = np.quantile(values, special.ndtr(_KNOTS), axis=0, method="inverted_cdf").T
        targets = _to_scores(marks, values, np.random.default_rng(key).random(values.shape))
        outputs = 3 * _COMPONENTS * values.shape[1]
        return cls(network.train(_loss, inputs, targets.astype(inputs.dtype), outputs, key), marks)

    def __call__(self, inputs: np.ndarray, truth: np.ndarray, ties: np.ndarray) -> Marginals:
        """`ties` are uniform numbers, which place a discrete truth within its own value's mass."""
        items = inputs, _to_scores(self.marks, truth, ties).astype(inputs.dtype)
        return map_chunks(_marginals, self, items, size=lanes(128), label="Estimating")


def _to_scores(marks: np.ndarray, values: np.ndarray, ties: np.ndarray) -> np.ndarray:
    scores = np.empty(values.shape)
    for index, (own, x) in enumerate(zip(marks, values.T, strict=True)):
        first, after = (np.searchsorted(own, x, side) for side in ("left", "right"))
        low, high = (special.ndtr(_KNOTS[np.clip(end, 0, len(own) - 1)]) for end in (first, after))
        tied = special.ndtri(low + ties[:, index] * (high - low))
        scores[:, index] = np.where(after - first > 1, tied, np.interp(x, own, _KNOTS))
    return scores


def _mixture(outputs: Array) -> tuple[Array, Array, Array]:
    """Log shares, means and SDs, shaped (agents, components, quantities)."""
    shares, means, sds = jnp.split(outputs.reshape(len(outputs), 3 * _COMPONENTS, -1), 3, axis=1)
    return jax.nn.log_softmax(shares, axis=1), means, 0.003 + jnp.exp(jnp.minimum(sds - 0.5, 1.0))


def _loss(outputs: Array, targets: Array) -> Array:
    log_shares, means, sds = _mixture(outputs)
    return -jax.nn.logsumexp(log_shares + norm.logpdf(targets[:, None], means, sds), axis=1).mean()


@compiled
def _marginals(density: Density, items: tuple[Array, Array]) -> Marginals:
    members = jax.vmap(lambda layers: _mixture(network.forward(layers, items[0])))(density.layers)
    log_shares, means, sds = (jnp.concatenate(list(x), axis=1) for x in members)
    shares = jnp.exp(log_shares) / network.MEMBERS

    def below(score: Array) -> Array:
        return (shares * norm.cdf(score[..., None, :], means, sds)).sum(-2)

    def value(scores: Array) -> Array:
        return jax.vmap(jnp.interp, (-1, None, 0), -1)(scores, _KNOTS, density.marks)

    def halve(step: int, middle: Array) -> Array:
        return middle + jnp.sign(np.reshape(INTERVAL, (2, 1, 1)) - below(middle)) * 2.0 ** (
            1 - step
        )

    ends = jax.lax.fori_loop(0, 18, halve, jnp.zeros((2, *items[1].shape)))
    centre = (shares * means).sum(1, keepdims=True)
    variance = (shares * (sds**2 + (means - centre) ** 2)).sum(1)
    mean = (shares * value(means + sds * _NODES[:, None, None, None]).mean(0)).sum(1)
    return Marginals(mean, *value(ends), variance, below(items[1]))  # type: ignore[arg-type,call-arg]
