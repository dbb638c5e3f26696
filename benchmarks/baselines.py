"""Two ways to do the published CBF fit without noisecog's engine.

Both take outcomes shaped (blocks, trials) and responses shaped (people, blocks, trials), and return
the seconds per person and each person's lowest objective.
"""

import time

import jax
import jax.numpy as jnp
import numpy as np
import optax
from scipy import optimize, special

from noisecog.models.learning import cbf

STARTS = 10
ADAM_STEPS = 300
LEVELS = np.linspace(0.005, 0.995, 10)
NAMES = [parameter.name for parameter in cbf.MODEL.parameters[:4]]


def _starts(people: int) -> np.ndarray:
    return np.random.default_rng(0).uniform(-3, 3, (people, STARTS, 4))


def objective(point: np.ndarray, outcomes: np.ndarray, responses: np.ndarray) -> float:
    """The published objective, trial by trial, with NumPy working across the 100 cells."""
    shares = (1 - 1e-6) * special.expit(point) + 1e-6
    mean, dispersion = shares[:2, None] * (1 - 1e-12), shares[2:, None] / 2
    atoms = 1 + 69 * special.betaincinv(mean / dispersion, (1 - mean) / dispersion, LEVELS)
    v, s = np.repeat(atoms[0], 10), np.tile(atoms[1], 10)
    predictions = np.empty(outcomes.shape)
    for block, sequence in enumerate(outcomes):
        p, m, w = np.full(100, 0.01), np.full(100, 60.0), np.full(100, 80.0)
        for trial, outcome in enumerate(sequence):
            predictions[block, trial] = p @ m
            drifted, error = w + v, outcome - m
            total = drifted + s
            p *= np.exp(-0.5 * error**2 / total) / np.sqrt(2 * np.pi * total) + 2.0**-52
            p /= p.sum()
            gain = drifted / total
            m, w = m + gain * error, gain * s
    return ((responses - predictions) ** 2).sum() / 2 + point @ point / 12.5


def numpy_and_scipy(outcomes: np.ndarray, responses: np.ndarray) -> tuple[float, np.ndarray]:
    """The baseline: ten random starts of L-BFGS-B with finite differences, one person at a time."""
    began = time.perf_counter()
    lowest = [
        min(optimize.minimize(objective, x, (outcomes, person), "L-BFGS-B").fun for x in starts)
        for person, starts in zip(responses, _starts(len(responses)), strict=True)
    ]
    return (time.perf_counter() - began) / len(responses), np.array(lowest)


def vmap_and_adam(outcomes: np.ndarray, responses: np.ndarray) -> tuple[float, np.ndarray]:
    """Plain JAX: `vmap(grad)` over people and starts, with Adam. Compilation is not counted."""

    def loss(point: jax.Array, person: jax.Array) -> jax.Array:
        params = dict(zip(NAMES, jax.nn.sigmoid(point) * jnp.array([1, 1, 0.5, 0.5]), strict=True))
        signals = jax.vmap(lambda x: cbf.track(params, x, cbf.PUBLISHED_SETTINGS))(outcomes)
        return ((person - signals["prediction"]) ** 2).sum() / 2 + point @ point / 12.5

    optimizer = optax.adam(optax.cosine_decay_schedule(0.3, ADAM_STEPS))

    def descend(point: jax.Array, person: jax.Array) -> jax.Array:
        def step(_: int, carry: tuple) -> tuple:
            update, state = optimizer.update(jax.grad(loss)(carry[0], person), carry[1])
            return optax.apply_updates(carry[0], update), state

        start = point, optimizer.init(point)
        return loss(jax.lax.fori_loop(0, ADAM_STEPS, step, start)[0], person)

    arguments = _starts(len(responses)), responses
    program = jax.jit(jax.vmap(jax.vmap(descend, (0, None)))).lower(*arguments).compile()
    began = time.perf_counter()
    lowest = np.asarray(program(*arguments)).min(1)
    return (time.perf_counter() - began) / len(responses), lowest
