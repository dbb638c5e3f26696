"""Which of several simulators made a series? With even odds, the answer is their evidence ratio."""

from collections.abc import Sequence
from typing import NamedTuple

import jax
import numpy as np
import optax
from jax import Array

from noisecog.engine.batch import lanes, map_chunks
from noisecog.engine.compiler import compiled
from noisecog.inference.amortized import network
from noisecog.inference.amortized.reference import Scaling
from noisecog.inference.amortized.simulations import HELD_OUT


class Classifier(NamedTuple):
    """Trained networks, and `confusion`: the share of each model's fresh agents that each wins."""

    scaling: Scaling
    layers: network.Network
    confusion: np.ndarray

    @classmethod
    def train(cls, summaries: Sequence[np.ndarray], key: np.ndarray) -> Classifier:
        """From each model's summaries, of which the last `HELD_OUT` are kept fresh."""
        count, models = min(map(len, summaries)) - HELD_OUT, len(summaries)
        # Models take turns, so that any stretch of rows has them all.
        mixed = np.stack([x[:count] for x in summaries], axis=1).reshape(count * models, -1)
        scaling, labels = Scaling.of(mixed), np.tile(np.arange(models, dtype=np.int32), count)
        found = cls(scaling, network.train(_loss, scaling(mixed), labels, models, key), np.zeros(0))
        winners = [found(x[-HELD_OUT:]).argmax(1) for x in summaries]
        return found._replace(
            confusion=np.array([np.bincount(x, minlength=models) for x in winners]) / HELD_OUT
        )

    def __call__(self, summaries: np.ndarray) -> np.ndarray:
        """Log probabilities, shaped (agents, models)."""
        inputs = self.scaling(summaries)
        return map_chunks(_classify, self.layers, inputs, size=lanes(128), label="Classifying")


def _loss(outputs: Array, labels: Array) -> Array:
    return optax.softmax_cross_entropy_with_integer_labels(outputs, labels).mean()


@compiled
def _classify(layers: network.Network, inputs: Array) -> Array:
    each = jax.nn.log_softmax(jax.vmap(network.forward, (0, None))(layers, inputs))
    return jax.nn.logsumexp(each, axis=0) - np.log(network.MEMBERS)
