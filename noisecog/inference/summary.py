"""From two independent halves of weighted draws to estimates that can be trusted, or not."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array
from jax.nn import log_softmax, logsumexp, softmax

from noisecog.core import noise
from noisecog.core.problem import Problem
from noisecog.core.trials import Params, Trials
from noisecog.engine.particles import effective_size
from noisecog.inference import weights
from noisecog.inference.target import Draw, Normal, Target
from noisecog.statistics.weighted import quantiles

INTERVAL = (0.05, 0.95)
FEWEST_DRAWS = 200
"""With fewer effective draws than this, a fit is never `ok`."""
EVIDENCE_GAP = 0.3
"""How far apart the halves' log evidences may lie."""
MEAN_GAP = 0.3
"""How far apart the halves' means may lie, in posterior SDs."""
STARTS = 4
_PROBES = 128


class Case(NamedTuple):
    """One participant, or a batch of them. `truth` holds any parameters that are known."""

    trials: Trials
    key: Any
    truth: Params
    prior: Normal | None = None


class Quality(NamedTuple):
    """How far a participant's draws can be trusted."""

    log_evidence: Any
    effective_draws: Array
    halves_agree: Array


class Posterior(NamedTuple):
    """One participant's posterior.

    Attributes:
        rank: The share of the posterior that lies below each true value.
        starts: Separate points of high density, from which to seek the mode.
        peak: The highest log likelihood of any draw.
        randomness: For a random learner, the share of each variance that is due to that.
        sample: Equally weighted points from each half, as many as the target keeps.
    """

    mean: dict[str, Array]
    low: dict[str, Array]
    high: dict[str, Array]
    rank: dict[str, Array]
    quality: Quality
    starts: Array
    peak: Array
    randomness: dict[str, Array]
    sample: Array | None


def assess(points: Array, log_weights: Array) -> Quality:
    """Compare the halves. Inputs are (2, draws, ...); a half's weights sum to its evidence."""
    evidences = logsumexp(log_weights, axis=1)
    shares, columns = softmax(log_weights, axis=1)[:, None], points.swapaxes(1, 2)
    means = (shares * columns).sum(-1)
    variance = (shares * (columns - means[..., None]) ** 2).sum(-1).mean(0)
    agree = jnp.abs(evidences[0] - evidences[1]) <= EVIDENCE_GAP
    agree &= ((means[0] - means[1]) ** 2 <= MEAN_GAP**2 * variance).all()
    pooled = softmax(log_weights.ravel())
    return Quality(logsumexp(evidences) - jnp.log(2), effective_size(pooled), agree)


def is_trusted(quality: Quality) -> Any:
    """Whether the draws are many enough, and their halves agree."""
    return quality.halves_agree & (quality.effective_draws >= FEWEST_DRAWS)


def mean_and_interval(
    problem: Problem, points: Array, shares: Array, widened: Array
) -> tuple[dict[str, Array], ...]:
    """On each parameter's own scale. The interval is that of the `widened` points."""
    constrain = jax.vmap(problem.constrain)
    ends = constrain(quantiles(widened, shares, INTERVAL))
    return (
        {name: jnp.tensordot(shares, x, 1) for name, x in constrain(points).items()},
        {name: x.min(0) for name, x in ends.items()},
        {name: x.max(0) for name, x in ends.items()},
    )


def summarize(
    target: Target, draws: Draw, log_weights: Array, quality: Quality, case: Case
) -> Posterior:
    """Means and intervals on each parameter's own scale, from both halves together."""
    points, shares = draws.point.reshape(log_weights.size, -1), softmax(log_weights.ravel())
    problem = target.problem
    best = weights.spread_best(points / target.scale, draws.log_density.ravel(), STARTS, 1.0)
    widened, randomness = points, {}
    if target.surface is not None:
        added = _added_by_one_run(target, points, log_weights.ravel(), case.trials)
        widened = shares @ points + (points - shares @ points) * jnp.sqrt(1 + added)
        places = problem.slices()
        randomness = {
            p.name: (added / (1 + added))[places[p.name]].reshape(problem.shape(p))
            for p in problem.free
        }
    values = jax.vmap(problem.constrain)(widened)
    mean, low, high = mean_and_interval(problem, points, shares, widened)
    return Posterior(
        mean=mean,
        low=low,
        high=high,
        rank={name: jnp.tensordot(shares, values[name] < x, 1) for name, x in case.truth.items()},
        quality=quality,
        starts=points[best],
        peak=draws.log_likelihood.max(),
        randomness=randomness,
        sample=_sample(target, widened, log_weights) if target.kept else None,
    )


def _added_by_one_run(target: Target, points: Array, log_weights: Array, trials: Trials) -> Array:
    """The variance that a person's own run adds to the estimate, over the posterior's variance.

    A run's deviation from the expectation shifts the responses. To first order that moves the
    posterior mean by the covariance of the point with the change in the log likelihood.
    """
    assert target.surface is not None
    problem, probes = target.problem, points[weights.resample(log_softmax(log_weights), _PROBES)]
    deviations = jax.vmap(target.surface.deviation_near)(probes[::2])

    def slopes(point: Array) -> Array:
        known = problem.constrain(point), trials, problem.settings
        total = jax.grad(lambda prediction: noise.log_likelihood(prediction, *known).sum())
        return total(target.predict(point, trials))

    offsets = probes - probes.mean(0)
    pull = jnp.tensordot(offsets, jax.vmap(slopes)(probes), (0, 0)) / _PROBES
    shifts = jnp.tensordot(deviations, pull, ((1, 2), (1, 2)))
    return jnp.nan_to_num((shifts**2).mean(0) / (offsets**2).mean(0), posinf=0.0)


def _sample(target: Target, points: Array, log_weights: Array) -> Array:
    chosen = jax.vmap(lambda x: weights.resample(log_softmax(x), target.kept))(
        log_weights.reshape(2, -1)
    )
    return jax.vmap(lambda half, rows: half[rows])(
        points.reshape(2, len(points) // 2, target.size), chosen
    )
