"""What is worth keeping of a trial's samples, updated one sample at a time for many runs."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class Tally(NamedTuple):
    """Each field has a last axis of runs.

    Attributes:
        above: How many samples lay above the criterion.
        wait: The time that they took, in units of one sample's mean time.
        total: With `squares` and `products` (of neighbours), sums of distances from `first`.
        lowest: The smallest samples in rising order: as many as an interval's end can need.
            `highest` holds the same of the negated samples.
    """

    size: Array
    above: Array
    wait: Array
    first: Array
    last: Array
    total: Array
    squares: Array
    products: Array
    lowest: Array
    highest: Array


def empty(runs: int, most_samples: int, level: float) -> Tally:
    """For trials of up to `most_samples`, and intervals that hold the share `level` of them."""
    ends = jnp.full((math.floor(_tail(level) * (most_samples - 1)) + 2, runs), jnp.inf)
    return Tally(*[jnp.zeros(runs)] * 8, ends, ends)  # type: ignore[call-arg]


def add(tally: Tally, sample: Array, criterion: Array, wait: Array) -> Tally:
    """One more sample."""
    first = jnp.where(tally.size == 0, sample, tally.first)
    offset, previous = sample - first, jnp.where(tally.size == 0, 0.0, tally.last - first)
    return Tally(
        tally.size + 1,
        tally.above + (sample > criterion),
        tally.wait + wait,
        first,
        sample,
        tally.total + offset,
        tally.squares + offset**2,
        tally.products + offset * previous,
        _insert(tally.lowest, sample),
        _insert(tally.highest, -sample),
    )


def mean(tally: Tally) -> Array:
    """Of the samples."""
    return tally.first + tally.total / tally.size


def interval(tally: Tally, level: float) -> tuple[Array, Array]:
    """The samples' central quantiles, interpolated linearly."""
    place = _tail(level) * (tally.size - 1)
    rows = jnp.stack([jnp.floor(place), jnp.ceil(place)]).astype(int)
    ends = (jnp.take_along_axis(x, rows, 0, mode="clip") for x in (tally.lowest, tally.highest))
    low, high = (below + (place % 1) * (above - below) for below, above in ends)
    return low, -high


def effective_share(tally: Tally) -> Array:
    """(1 − r) / (1 + r) for the lag-1 autocorrelation r, kept from one sample's share to all."""
    centre, count = tally.total / tally.size, tally.size
    variation = tally.squares - count * centre**2
    shared = tally.products - centre * (2 * tally.total - (tally.last - tally.first))
    shared += (count - 1) * centre**2
    r = jnp.where(variation > 0, shared / jnp.where(variation > 0, variation, 1.0), 1.0)
    return jnp.clip((1 - r) / (1 + r), 1 / count, 1.0)


def _tail(level: float) -> float:
    return (1 - level) / 2


def _insert(ordered: Array, value: Array) -> Array:
    before = jnp.pad(ordered[:-1], ((1, 0), (0, 0)), constant_values=-jnp.inf)
    return jnp.maximum(jnp.minimum(ordered, value), before)
