"""Training sets that teach a learner with limited retrieval, after Patil et al. (2014).

The learner is the exemplar walk without forgetting: it names class k with a probability in
proportion to S_k^γ. Moving the items down the gradient of its error is this project's recipe.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array

from noisecog.models.memory.svm import dot

BATCH = 256
"""With more probes than this, each step of the gradient takes a sample of them."""


class Learner(NamedTuple):
    """c, γ, and the square of the distance below which differences are smoothed away."""

    sensitivity: Any
    threshold: Any
    smoothing: Any


class Exam(NamedTuple):
    """What a learner is judged on: probes, their true class probabilities, and their weights."""

    probes: Array
    truth: Array
    weights: Array


def log_choices(items: Array, classes: Array, probes: Array, learner: Learner) -> Array:
    """Log probabilities, shaped (probes, classes). `classes` has a one-hot row for each item."""
    if items.shape[1] == 1:
        squares = (probes - items.T) ** 2
    else:
        squares = (probes**2).sum(1)[:, None] - 2 * dot(probes, items.T) + (items**2).sum(1)
    distance = jnp.sqrt(jnp.maximum(squares, 0.0) + learner.smoothing)
    # Among many features everything is far away, and only the ratios of the sums matter.
    nearest = jax.lax.stop_gradient(distance.min(1, keepdims=True))
    sums = dot(jnp.exp(learner.sensitivity * (nearest - distance)), classes)
    return jax.nn.log_softmax(learner.threshold * jnp.log(sums + 1e-15))


def error(items: Array, classes: Array, exam: Exam, learner: Learner) -> Array:
    """The expected share of wrong answers."""
    right = exam.truth * jnp.exp(log_choices(items, classes, exam.probes, learner))
    return 1 - jnp.average(right.sum(1), weights=exam.weights)


def log_loss(items: Array, classes: Array, exam: Exam, learner: Learner) -> Array:
    """For comparison only: minimising this teaches probability matching, not accuracy."""
    terms = exam.truth * log_choices(items, classes, exam.probes, learner)
    return -jnp.average(terms.sum(1), weights=exam.weights)


def teach(
    key: Array,
    starts: Array,
    classes: Array,
    exam: Exam,
    learner: Learner,
    limits: tuple[Any, Any],
    *,
    steps: int,
    step_size: float,
    loss: Any = error,
) -> Array:
    """Move the items by Adam, within `limits`, and keep the best of the starts.

    There are local minima, so `starts` is shaped (starts, items, features).
    """
    optimizer, count = optax.adam(step_size), len(exam.probes)

    def sample(key: Array, size: int) -> Exam:
        if count <= size:
            return exam
        rows = jax.random.choice(key, count, (size,), p=exam.weights / exam.weights.sum())
        return Exam(exam.probes[rows], exam.truth[rows], jnp.ones(size))

    def step(carry: tuple[Array, Any], key: Array) -> tuple[tuple[Array, Any], None]:
        items, state = carry
        gradient = jax.grad(loss)(items, classes, sample(key, BATCH), learner)
        move, state = optimizer.update(gradient, state)
        return (jnp.clip(items + move, *limits), state), None

    def descend(start: Array) -> tuple[Array, Array]:
        keys = jax.random.split(key, steps + 1)
        (items, _), _ = jax.lax.scan(step, (start, optimizer.init(start)), keys[1:])
        return items, loss(items, classes, sample(keys[0], 8 * BATCH), learner)

    ends, losses = jax.lax.map(descend, starts)
    return ends[losses.argmin()]
