"""From two independent halves of weighted draws to estimates that can be trusted, or not."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import logsumexp, softmax

from noisecog.core.trials import Params, Trials
from noisecog.inference import weights
from noisecog.inference.target import Draw, Target

INTERVAL = (0.05, 0.95)
FEWEST_DRAWS = 200
"""With fewer effective draws than this, a fit is never `ok`."""
EVIDENCE_GAP = 0.3
"""How far apart the halves' log evidences may lie."""
MEAN_GAP = 0.3
"""How far apart the halves' means may lie, in posterior SDs."""
STARTS = 4


class Case(NamedTuple):
    """One participant, or a batch of them. `truth` holds any parameters that are known."""

    trials: Trials
    key: Any
    truth: Params


class Quality(NamedTuple):
    """How far a participant's draws can be trusted."""

    log_evidence: Array
    effective_draws: Array
    halves_agree: Array


class Posterior(NamedTuple):
    """One participant's posterior.

    Attributes:
        rank: The share of the posterior that lies below each true value.
        starts: Separate points of high density, from which to seek the mode.
    """

    mean: dict[str, Array]
    low: dict[str, Array]
    high: dict[str, Array]
    rank: dict[str, Array]
    quality: Quality
    starts: Array


def assess(points: Array, log_weights: Array) -> Quality:
    """Compare the halves. Inputs are (2, draws, ...); a half's weights sum to its evidence."""
    evidences = logsumexp(log_weights, axis=1)
    shares = softmax(log_weights, axis=1)
    means = jnp.einsum("hn,hnd->hd", shares, points)
    variance = jnp.einsum("hn,hnd->d", shares, (points - means[:, None]) ** 2) / 2
    agree = jnp.abs(evidences[0] - evidences[1]) <= EVIDENCE_GAP
    agree &= ((means[0] - means[1]) ** 2 <= MEAN_GAP**2 * variance).all()
    pooled = softmax(log_weights.ravel())
    return Quality(logsumexp(evidences) - jnp.log(2), weights.effective_size(pooled), agree)


def summarize(
    target: Target, draws: Draw, log_weights: Array, quality: Quality, truth: Params
) -> Posterior:
    """Means and intervals on each parameter's own scale, from both halves together."""
    points, shares = draws.point.reshape(log_weights.size, -1), softmax(log_weights.ravel())
    constrain = jax.vmap(target.problem.constrain)
    values, ends = constrain(points), constrain(weights.quantiles(points, shares, INTERVAL))
    best = weights.spread_best(points / target.scale, draws.log_density.ravel(), STARTS, 1.0)
    return Posterior(
        mean={name: jnp.tensordot(shares, x, 1) for name, x in values.items()},
        low={name: x.min(0) for name, x in ends.items()},
        high={name: x.max(0) for name, x in ends.items()},
        rank={name: jnp.tensordot(shares, values[name] < x, 1) for name, x in truth.items()},
        quality=quality,
        starts=points[best],
    )
