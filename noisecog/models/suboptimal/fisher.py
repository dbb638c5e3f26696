"""Linear Fisher information, I = f′ᵀ Σ⁻¹ f′, and what a given readout keeps of it.

The last axis is the neurons', and any before it are a batch. The noise Σ is given either as
`variances`, for independent neurons, or as a `covariance` matrix. `stimulus_variance`, e, adds the
information-limiting correlations e f′f′ᵀ to it, without building that matrix.

>>> float(information([3.0, 4.0], [1.0, 4.0]))
13.0
>>> round(float(share_lost([1.0, 1.0], [3.0, 4.0], [1.0, 4.0])), 3)
0.246
"""

from typing import Any

import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import cho_solve

from noisecog.models.arguments import finite, positive, require, same_shapes


def information(
    slopes: Any, variances: Any = None, *, covariance: Any = None, stimulus_variance: Any = 0.0
) -> Array:
    """The inverse of the least variance that a linear, locally unbiased estimate can have."""
    slopes = finite("slopes", slopes, 1)
    return _limited((slopes * _solve(slopes, variances, covariance)).sum(-1), stimulus_variance)


def optimal_readout(slopes: Any, variances: Any = None, *, covariance: Any = None) -> Array:
    """The weights that keep everything, scaled so that wᵀf′ = 1. They do not depend on e."""
    slopes = finite("slopes", slopes, 1)
    require((slopes != 0).any(-1), "All slopes are 0, so no readout is better than another.")
    weights = _solve(slopes, variances, covariance)
    return weights / (weights * slopes).sum(-1, keepdims=True)


def readout_information(
    weights: Any,
    slopes: Any,
    variances: Any = None,
    *,
    covariance: Any = None,
    stimulus_variance: Any = 0.0,
) -> Array:
    """(wᵀf′)² / wᵀΣw: the information in one weighted sum of the responses."""
    weights, slopes = finite("weights", weights, 1), finite("slopes", slopes, 1)
    same_shapes(weights=weights.shape[-1:], slopes=slopes.shape[-1:])
    require((weights != 0).any(-1), "All weights are 0.")
    root = _root(weights, variances, covariance)
    spread = root * weights if covariance is None else (root * weights[..., None]).sum(-2)
    return _limited((weights * slopes).sum(-1) ** 2 / (spread**2).sum(-1), stimulus_variance)


def share_lost(
    weights: Any,
    slopes: Any,
    variances: Any = None,
    *,
    covariance: Any = None,
    stimulus_variance: Any = 0.0,
) -> Array:
    """Of the information. It is also the share of the readout's variance that it could avoid."""
    noise = {"covariance": covariance, "stimulus_variance": stimulus_variance}
    whole = information(slopes, variances, **noise)
    require(whole > 0, "All slopes are 0, so there is no information to lose.")
    return jnp.maximum(1 - readout_information(weights, slopes, variances, **noise) / whole, 0.0)


def population(
    neurons: int,
    stimulus: Any = 0.0,
    baseline: float = 1.0,
    peak: float = 20.0,
    concentration: float = 2.0,
) -> tuple[Array, Array]:
    """The mean responses and their slopes, for von Mises tuning spread evenly round the circle."""
    offsets = jnp.asarray(stimulus)[..., None] - preferred_angles(neurons)
    tuned = peak * jnp.exp(concentration * (jnp.cos(offsets) - 1))
    return baseline + tuned, -concentration * jnp.sin(offsets) * tuned


def preferred_angles(neurons: int) -> Array:
    """In radians, from 0."""
    return 2 * jnp.pi * jnp.arange(neurons) / neurons


def _limited(unlimited: Array, stimulus_variance: Any) -> Array:
    variance = finite("stimulus_variance", stimulus_variance)
    require(variance >= 0, "stimulus_variance cannot be negative.")
    return unlimited / (1 + variance * unlimited)


def _solve(slopes: Array, variances: Any, covariance: Any) -> Array:
    """Σ⁻¹ f′."""
    root = _root(slopes, variances, covariance)
    if covariance is None:
        return slopes / root**2
    solve = jnp.vectorize(lambda lower, x: cho_solve((lower, True), x), signature="(n,n),(n)->(n)")
    return solve(root, slopes)


def _root(vector: Array, variances: Any, covariance: Any) -> Array:
    """The SDs, or the covariance's Cholesky factor."""
    require((variances is None) != (covariance is None), "Give either variances or covariance.")
    if covariance is None:
        variances = positive("variances", variances)
        if variances.ndim:
            same_shapes(variances=variances.shape[-1:], others=vector.shape[-1:])
        return jnp.sqrt(variances)
    matrix = finite("covariance", covariance, 2)
    same_shapes(covariance=matrix.shape[-2:], needed=2 * vector.shape[-1:])
    root, sds = jnp.linalg.cholesky(matrix), jnp.sqrt(jnp.diagonal(matrix, 0, -2, -1))
    # A singular matrix often factors all the same, with a pivot that is only rounding error.
    is_regular = jnp.diagonal(root, 0, -2, -1) > 30 * jnp.finfo(root.dtype).eps ** 0.5 * sds
    require(
        is_regular,
        f"covariance is not positive definite in {root.dtype}. Leave out silent or duplicate "
        "neurons or cues or, if it is only nearly singular, use jax.enable_x64.",
    )
    skew = jnp.abs(matrix - matrix.mT) / (sds[..., None] * sds[..., None, :])
    require(skew < 1e-4, "covariance is not symmetric.")
    return root
