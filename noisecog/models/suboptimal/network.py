"""Cue integration in a spiking network, against the Cramér–Rao bound.

A population of Poisson neurons for each cue feeds one layer of linear-nonlinear-Poisson neurons,
from which an angle is read out. More output neurons average their own spiking noise away, but leave
a floor that the input weights set.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.special import i1e
from jax.typing import ArrayLike

from noisecog.core.values import Count, Several, read_value
from noisecog.engine import counter
from noisecog.engine.batch import chunk_size, lanes, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import key_for
from noisecog.models.arguments import finite, positive, require, same_shapes
from noisecog.models.suboptimal.fisher import population, preferred_angles
from noisecog.models.suboptimal.spikes import poisson

NEURONS, TRIALS = Count(3, 2**20), Count(1, 10**8)
_GUESS_SLOT = np.uint32(2**32 - 1)
_MOST_DRIVE = 50.0  # Keeps the rate finite when a very weak input happens to spike.


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Network:
    """Everything but the number of output neurons.

    Attributes:
        gains: For each cue, the mean count of an input neuron at its preferred angle.
        weights: For each cue. Equal weights are optimal, as the counts carry its reliability.
        concentration: Of all tuning curves, κ.
        peak: The mean count of an output neuron at its preferred angle.
        inputs: How many neurons each cue has.
    """

    gains: Any = (9.0, 1.0)
    weights: Any = (1.0, 1.0)
    concentration: Any = 2.0
    peak: Any = 5.0
    inputs: int = field(default=64, metadata={"static": True})

    def checked(self) -> Network:
        """With arrays for its numbers."""
        gains, weights = finite("gains", self.gains, 1), finite("weights", self.weights, 1)
        same_shapes(gains=gains.shape, weights=weights.shape[-1:])
        require(gains >= 0, "gains cannot be negative.")
        require((weights * gains).sum(-1) > 0, "The weighted sum of the gains must be above 0.")
        concentration, peak = (positive(x, getattr(self, x)) for x in ("concentration", "peak"))
        require(concentration.ndim == peak.ndim == 0, "concentration and peak are single numbers.")
        inputs = read_value("inputs", NEURONS, self.inputs)
        require(inputs * len(gains) <= 2**24, f"At most {2**24:,} input neurons in all.")
        return Network(gains, weights, concentration, peak, inputs)


def cramer_rao_bound(network: Network, position: Any = 0.0) -> Array:
    """The least variance, in rad², of any unbiased estimate from the input spikes."""
    network = network.checked()
    tuning = _tuning(network, position)
    sines = jnp.sin(jnp.asarray(position)[..., None] - preferred_angles(network.inputs))
    return 1 / (network.gains.sum() * network.concentration**2 * (sines**2 * tuning).sum(-1))


def predicted_variance(network: Network, outputs: Any = jnp.inf) -> Array:
    """To first order, which is too low for few spikes. Without `outputs`, the floor."""
    network = network.checked()
    gains, weights = network.gains, network.weights
    each = network.concentration * i1e(network.concentration)
    floor = (weights**2 * gains).sum(-1) / (network.inputs * each * (weights * gains).sum(-1) ** 2)
    return floor + 1 / (jnp.asarray(outputs) * network.peak * each)


def input_spikes(key: Array, trial: ArrayLike, network: Network, position: Any = 0.0) -> Array:
    """One trial's counts, shaped (cues, inputs). Cues conflict if each has its own position."""
    return poisson(key, trial, jnp.asarray(network.gains)[:, None] * _tuning(network, position))


def output_spikes(
    key: Array, trial: ArrayLike, network: Network, spikes: Array, outputs: int
) -> Array:
    """One trial's counts. The weight matrix has rank 2, so it is never built."""
    gains, weights = jnp.asarray(network.gains), jnp.asarray(network.weights)
    same_shapes(spikes=spikes.shape, network=(len(gains), network.inputs))
    scale = (weights * gains).sum() * network.inputs * i1e(network.concentration)
    x, y = _population_vector((weights[:, None] * spikes).sum(0) / scale)
    cosines, sines = _directions(outputs)
    drive = jnp.minimum(network.concentration * (x * cosines + y * sines - 1), _MOST_DRIVE)
    return poisson(key, trial, network.peak * jnp.exp(drive), first_slot=spikes.size)


def read_out(key: Array, trial: ArrayLike, spikes: Array) -> Array:
    """The most likely angle, or a guess if the neurons are silent or cancel each other."""
    key, (x, y) = jax.random.key_data(key), _population_vector(spikes)
    guess = jnp.pi * (2 * counter.uniform(counter.words(key, trial, _GUESS_SLOT)) - 1)
    return jnp.where(jnp.abs(x) + jnp.abs(y) > 1e-5, jnp.arctan2(y, x), guess)


def estimate(
    key: Array, trial: ArrayLike, network: Network, outputs: int, position: Any = 0.0
) -> Array:
    """One trial from end to end. Trials may share a key if each has a number of its own."""
    spikes = input_spikes(key, trial, network, position)
    return read_out(key, trial, output_spikes(key, trial, network, spikes, outputs))


def simulate(
    network: Network, outputs: int, trials: int, *, position: Any = 0.0, seed: int = 0
) -> np.ndarray:
    """The estimates in radians, on all cores or devices, in memory that grows only with them."""
    network, position = network.checked(), finite("position", position)
    outputs, trials = read_value("outputs", NEURONS, outputs), read_value("trials", TRIALS, trials)
    same_shapes(gains=network.gains.shape, weights=network.weights.shape)
    require(position.shape in ((), network.gains.shape), "Give one position, or one for each cue.")
    footprint = outputs + network.inputs * len(network.gains)
    width = lanes(footprint)
    return map_chunks(
        _program(outputs, footprint),
        (key_for(seed, "network"), network, position),
        np.arange(trials, dtype=np.uint32),
        size=chunk_size(footprint, max(2**20 // footprint // width, 1) * width),
        label="Trials",
    )


def sweep(network: Network, outputs: Any, trials: int, *, seed: int = 0) -> np.ndarray:
    """The mean squared error at 0, shaped (rows of `network.weights`, if any, and `outputs`)."""
    network, sizes = network.checked(), read_value("outputs", Several(NEURONS), outputs)

    def error(weights: Array, size: int) -> float:
        found = simulate(replace(network, weights=weights), size, trials, seed=seed)
        return float(np.square(found).mean(dtype=float))

    rows = network.weights.reshape(-1, len(network.gains))
    errors = [[error(weights, size) for size in sizes] for weights in rows]
    return np.reshape(errors, (*network.weights.shape[:-1], len(sizes)))


@cache
def _program(outputs: int, footprint: int) -> Callable[[Any, Array], Array]:
    @compiled
    def program(shared: tuple[Array, Network, Array], trials: Array) -> Array:
        key, network, position = shared
        return vectorize(lambda x: estimate(key, x, network, outputs, position), trials, footprint)

    return program


def _tuning(network: Network, position: Any) -> Array:
    return population(network.inputs, position, 0.0, 1.0, network.concentration)[0]


def _directions(neurons: int) -> tuple[np.ndarray, np.ndarray]:
    """As constants, or the compiler would work them out again on every trial."""
    angles = 2 * np.pi * np.arange(neurons) / neurons
    return np.cos(angles), np.sin(angles)


def _population_vector(counts: Array) -> Array:
    return jnp.matmul(counts, np.stack(_directions(len(counts)), 1), precision="highest")
