"""Combining unbiased cues with any weights, and the variance that poor weights add.

The last axis is the cues', and any before it are a batch. Weights are scaled to sum to 1, which
keeps the result unbiased. Give `variances` for independent cues, or else a `covariance` matrix.

>>> polls = poll_variances(0.6, [900, 100])
>>> round(float(suboptimal_share([1, 1], polls)), 2)
0.64
"""

from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.models.arguments import finite, positive, require, same_shapes
from noisecog.models.suboptimal import fisher


def combine(cues: Any, weights: Any) -> Array:
    """The weighted mean."""
    cues, weights = finite("cues", cues, 1), _shares(weights)
    same_shapes(cues=cues.shape[-1:], weights=weights.shape[-1:])
    return (cues * weights).sum(-1)


def optimal_weights(variances: Any = None, *, covariance: Any = None) -> Array:
    """Those with the least variance: for independent cues, in proportion to 1 / variance."""
    require((variances is None) != (covariance is None), "Give either variances or covariance.")
    cues = finite("The noise", covariance if variances is None else variances, 1).shape[-1]
    return fisher.optimal_readout(jnp.ones(cues), variances, covariance=covariance)


def variance(weights: Any, variances: Any = None, *, covariance: Any = None) -> Array:
    """Of the weighted mean."""
    weights = _shares(weights)
    slopes = jnp.ones(weights.shape[-1])
    return 1 / fisher.readout_information(weights, slopes, variances, covariance=covariance)


def suboptimal_share(weights: Any, variances: Any = None, *, covariance: Any = None) -> Array:
    """The share of that variance which the optimal weights would remove."""
    weights = _shares(weights)
    return fisher.share_lost(weights, jnp.ones(weights.shape[-1]), variances, covariance=covariance)


def poll_variances(approval: Any, sizes: Any) -> Array:
    """Of the proportion who approve, in polls of these sizes."""
    approval, sizes = _polls(approval, sizes)
    return approval * (1 - approval) / sizes


def simulate_polls(key: Array, approval: Any, sizes: Any, weeks: int) -> Array:
    """Each poll's proportion in each week, with weeks first."""
    approval, sizes = _polls(approval, sizes)
    require(sizes % 1 == 0, "sizes must be whole numbers.")
    shape = (weeks, *jnp.broadcast_shapes(approval.shape, sizes.shape))
    return jax.random.binomial(key, sizes, approval, shape) / sizes


def _polls(approval: Any, sizes: Any) -> tuple[Array, Array]:
    approval = finite("approval", approval)
    require((approval > 0) & (approval < 1), "approval must be a proportion, between 0 and 1.")
    return approval[..., None], positive("sizes", sizes, 1)


def _shares(weights: Any) -> Array:
    weights = finite("weights", weights, 1)
    total = weights.sum(-1, keepdims=True)
    is_usable = jnp.abs(total) > 1e-6 * jnp.abs(weights).sum(-1, keepdims=True)
    require(is_usable, "The weights sum to 0, so they give no weighted mean.")
    return weights / total
