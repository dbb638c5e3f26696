"""Small networks on summaries, trained with optax. Two are trained apart, and then averaged."""

import itertools
from collections.abc import Callable
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled

Network = list[Any]
"""Each layer's weights, with its biases as a last row. The last layer also sees the inputs."""
Loss = Callable[[Array, Array], Array]
"""`loss(outputs, targets)`, for a batch."""

MEMBERS = 2
_WIDTHS = (128, 128, 96)
LAYERS = len(_WIDTHS) + 1
_BATCH, _EPOCHS, _STEPS = 256, 30, (3000, 60_000)
_LOOKS = 20  # At the validation set.


def forward(network: Network, inputs: Array) -> Array:
    """For a batch."""
    hidden = inputs
    for layer in network[:-1]:
        hidden = jax.nn.silu(hidden @ layer[:-1] + layer[-1])
    return jnp.concatenate([hidden, inputs], axis=-1) @ network[-1][:-1] + network[-1][-1]


def train(loss: Loss, inputs: np.ndarray, targets: np.ndarray, outputs: int, key: Any) -> Network:
    """With a first axis of `MEMBERS`. Each ends as it was when best on rows that it never saw."""
    rng = np.random.default_rng(np.asarray(key))
    shapes = [
        *itertools.pairwise((inputs.shape[1], *_WIDTHS)),
        (_WIDTHS[-1] + inputs.shape[1], outputs),
    ]
    start = [rng.normal(0, n**-0.5, (MEMBERS, n + 1, m)).astype(inputs.dtype) for n, m in shapes]
    start[-1][:, :-1] *= 0.1
    start[-1][:, -1] = rng.normal(0, 0.5, (MEMBERS, outputs))
    steps = int(np.clip(_EPOCHS * len(inputs) // _BATCH, *_STEPS)) // _LOOKS
    items = start, rng.integers(2**32, size=(MEMBERS, 2), dtype=np.uint32)
    return map_chunks(_trainer(loss, steps), (inputs, targets), items, size=1, label="Training")


@cache
def _trainer(loss: Loss, steps: int) -> Any:
    rate = optax.warmup_cosine_decay_schedule(0.0, 4e-3, steps // 2, steps * _LOOKS)
    optimizer = optax.chain(optax.clip_by_global_norm(5.0), optax.adamw(rate, weight_decay=0.03))

    def program(data: tuple[Array, Array], items: tuple[Network, Array]) -> Network:
        network, key = jax.tree.map(lambda x: x[0], items)
        spare = min(len(data[0]) // 10, 4096)

        def cost(network: Network, rows: Array) -> Array:
            return loss(forward(network, data[0][rows]), data[1][rows])

        def step(state: tuple[Network, Any], rows: Array) -> tuple[tuple[Network, Any], None]:
            updates, moments = optimizer.update(jax.grad(cost)(state[0], rows), state[1], state[0])
            return (optax.apply_updates(state[0], updates), moments), None

        def look(state: Any, key: Any) -> tuple[Any, Any]:
            rows = jax.random.randint(key, (steps, _BATCH), spare, len(data[0]))
            state, _ = jax.lax.scan(step, state, rows)
            return state, (cost(state[0], jnp.arange(spare)), state[0])

        start = network, optimizer.init(network)
        looks: Any = jax.lax.scan(look, start, jax.random.split(key, _LOOKS))[1]
        costs, networks = looks
        return [layer[jnp.nanargmin(costs)][None] for layer in networks]

    return compiled(program)
