"""Posteriors with one peak and no curved ridge, from draws around the mode.

The proposal is a Student-t with the posterior's curvature. The weights correct whatever that gets
wrong, so this is no normal approximation.
"""

from dataclasses import replace
from functools import cache

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import special

from noisecog.engine.batch import chunk_size, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.matrices import eigh
from noisecog.inference import adaptive, mode, weights
from noisecog.inference.summary import Case, Posterior, assess, summarize
from noisecog.inference.target import Target

_FLATTEST = 0.25  # The least curvature that is believed, where the prior's is 1.


def refine(target: Target, cases: Case) -> tuple[Posterior, np.ndarray]:
    """Each participant's posterior, and seeds from which the adaptive sampler can go on."""
    start = np.tile(np.asarray(target.centre), (len(cases.key), 1, 1))
    peaks = mode.climb(target, cases.trials, start, cases.prior).point
    size = chunk_size(_footprint(target, cases), on_a_cpu=8)
    return map_chunks(_refine_chunk, target, (cases, peaks), size=size, label="Weighing draws")


@compiled
def _refine_chunk(target: Target, items: tuple[Case, Array]) -> tuple[Posterior, Array]:
    return vectorize(lambda x: _refine_one(target, *x), items, _footprint(target, items[0]))


def _refine_one(target: Target, case: Case, peak: Array) -> tuple[Posterior, Array]:
    target, centre = replace(target, prior=case.prior), (peak - target.centre) / target.scale
    curvature = jax.hessian(lambda score: -target.weigh(score, case.trials).log_density)(centre)
    bends, axes = eigh(jnp.nan_to_num(curvature, posinf=0.0, neginf=0.0))
    widths = jnp.maximum(bends, _FLATTEST) ** -0.5
    standard, log_proposal = _standard_draws(target.size)
    scores = centre + (standard * widths) @ axes.T
    draws = adaptive.weigh_halves(target, scores, case.trials, case.key)
    log_weights = draws.log_density + jnp.log(widths).sum() - log_proposal - np.log(len(scores[0]))
    quality = assess(draws.point, log_weights)
    seeds = adaptive.reseed(scores, log_weights, adaptive.LEAN)
    from_prior = weights.normal_halves(adaptive.LEAN.draws, target.size)
    seeds = jnp.where(jnp.isfinite(quality.log_evidence), seeds, from_prior)
    posterior = summarize(target, draws, log_weights, quality, case)
    return posterior._replace(starts=jnp.broadcast_to(peak, posterior.starts.shape)), seeds


def _footprint(target: Target, cases: Case) -> int:
    return _standard_draws(target.size)[1].size * target.footprint(cases.trials)


@cache
def _standard_draws(size: int) -> tuple[np.ndarray, np.ndarray]:
    """Two independent sets of multivariate t draws, and their log densities."""
    count = 256 if size <= 4 else 512 if size <= 12 else 1024
    degrees = max(6, 2 * size)  # In many dimensions, heavy tails waste most draws.
    normal = weights.normal_halves(count, size + 1)
    draws = normal[..., 1:] * np.sqrt(
        degrees / special.chdtri(degrees, special.ndtr(normal[..., :1]))
    )
    power = (degrees + size) / 2
    constant = special.gammaln(power) - special.gammaln(degrees / 2)
    constant -= size / 2 * np.log(degrees * np.pi)
    return draws, constant - power * np.log1p((draws**2).sum(-1) / degrees)
