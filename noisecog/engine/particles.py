"""The core of every particle filter: weights, their effective size, and systematic resampling.

A model moves its particles and says how well each predicted; `reweigh` and `renew` do the rest.
They are written for one filter, and under `vmap` a CPU still resamples only those that need it.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.engine.hardware import on_cpu


class Cloud(NamedTuple):
    """A tree of arrays with one element per particle, and weights that sum to 1."""

    particles: Any
    weights: Array

    def mean(self, values: Array) -> Array:
        """The weighted mean of one value per particle."""
        return (self.weights * values).sum()


def start(particle: Any, count: int) -> Cloud:
    """Equally weighted copies of one particle."""
    copies = jax.tree.map(lambda x: jnp.full(count, x, float), particle)
    return Cloud(copies, jnp.full(count, 1 / count, float))


def reweigh(cloud: Cloud, likelihoods: Array) -> tuple[Cloud, Array]:
    """Bayes' rule. Also gives the evidence: the weighted mean of the likelihoods."""
    weights = cloud.weights * likelihoods
    evidence = weights.sum()
    return Cloud(cloud.particles, weights * (1 / evidence)), evidence


def effective_size(weights: Any) -> Any:
    """How many equally weighted draws would be as precise. The weights need not sum to 1."""
    return weights.sum(-1) ** 2 / (weights**2).sum(-1)


def systematic(weights: Array, count: int, offset: Array | float) -> Array:
    """Sorted indices in proportion to the weights, from one `offset` between 0 and 1.

    Counting where each index's copies end is several times quicker than a search.
    """
    cumulative = jnp.cumsum(weights)
    ends = jnp.ceil(cumulative[:-1] * (count / cumulative[-1]) - offset).astype(jnp.int32)
    return jnp.cumsum(jnp.zeros(count, jnp.int32).at[ends].add(1, mode="drop"))


def renew(cloud: Cloud, offset: Array) -> Cloud:
    """Resample, if the weights are worth less than half of the particles."""
    is_due = (cloud.weights**2).sum() > 2 / len(cloud.weights)
    return (_quickly if on_cpu() else _plainly)(cloud, offset, is_due)


def _resample(cloud: Cloud, offset: Array) -> Cloud:
    count = len(cloud.weights)
    chosen = systematic(cloud.weights, count, offset)
    copies = jax.tree.map(
        lambda x: jnp.asarray(x).at[chosen].get(mode="promise_in_bounds"), cloud.particles
    )
    return Cloud(copies, jnp.full_like(cloud.weights, 1 / count))


def _plainly(cloud: Cloud, offset: Array, is_due: Array) -> Cloud:
    return jax.tree.map(
        lambda new, old: jnp.where(is_due, new, old), _resample(cloud, offset), cloud
    )


@jax.custom_jvp
def _quickly(cloud: Cloud, offset: Array, is_due: Array) -> Cloud:
    """Skips the filters that are not due, which a branch would not do under `vmap`."""
    batch = jax.tree.map(lambda x: x[None], (cloud, offset, is_due))
    return jax.tree.map(lambda x: x[0], _those_due(*batch))


_quickly.defjvp(lambda primals, tangents: jax.jvp(_plainly, primals, tangents))


@jax.custom_batching.custom_vmap
def _those_due(clouds: Cloud, offsets: Array, are_due: Array) -> Cloud:
    rows = jnp.arange(len(are_due))

    def next_after(row: Array | int) -> Array:
        return jnp.where(are_due & (rows > row), rows, len(rows)).min()

    def resample_one(state: tuple[Array, Cloud]) -> tuple[Array, Cloud]:
        row, clouds = state
        renewed = _resample(jax.tree.map(lambda x: x[row], clouds), offsets[row])
        return next_after(row), jax.tree.map(
            lambda x, new: jax.lax.dynamic_update_index_in_dim(x, new, row, 0), clouds, renewed
        )

    return jax.lax.while_loop(lambda x: x[0] < len(rows), resample_one, (next_after(-1), clouds))[1]


@_those_due.def_vmap
def _as_one_batch(size: int, are_batched: Any, *arguments: Any) -> tuple[Cloud, Any]:
    def join(x: Array, is_batched: bool) -> Array:
        return jax.lax.collapse(x if is_batched else jnp.broadcast_to(x, (size, *x.shape)), 0, 2)

    clouds = _those_due(*jax.tree.map(join, arguments, tuple(are_batched)))
    clouds = jax.tree.map(lambda x: x.reshape(size, -1, *x.shape[1:]), clouds)
    return clouds, jax.tree.map(lambda _: True, clouds)
