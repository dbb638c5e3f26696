"""Posteriors with narrow peaks far apart, which both halves of the adaptive sampler can miss.

Tempered draws favour a broad peak over a narrow one that holds more mass. A climb does not, so
many climbs look for a higher peak, and the sampler goes on from that and its own draws together.
"""

import numpy as np

from noisecog.engine.batch import put, take
from noisecog.inference import adaptive, mode, weights
from noisecog.inference.adaptive import THOROUGH
from noisecog.inference.summary import Case, Posterior, is_trusted
from noisecog.inference.target import Target

_STARTS = 64
_HIGHER = 0.3  # On the log posterior.


def refine(target: Target, cases: Case) -> tuple[Posterior, np.ndarray]:
    """Each participant's posterior, and seeds from which the adaptive sampler can go on."""
    posterior, seeds = adaptive.refine(target, cases, None, THOROUGH)
    known = mode.climb(target, cases.trials, np.asarray(posterior.starts), cases.prior)
    best = mode.climb(target, cases.trials, _scatter(target, known), cases.prior)
    again = (best.log_posterior > known.log_posterior + _HIGHER) | ~is_trusted(posterior.quality)
    again &= np.isfinite(best.log_posterior)
    if again.any():
        seeds[again, :, 1::2] = _around(target, take(best, again), THOROUGH.draws // 2)
        some = take(cases._replace(key=~cases.key), again)
        put((posterior, seeds), again, adaptive.refine(target, some, seeds[again], THOROUGH))
    return posterior, seeds


def _scatter(target: Target, known: mode.Mode) -> np.ndarray:
    """The known peak, and copies of it with the rugged parameters drawn from their priors."""
    points = np.repeat(np.asarray(known.point)[:, None], 1 + _STARTS, axis=1)
    scores = np.concatenate(weights.normal_halves(_STARTS // 2, target.size))
    drawn = np.asarray(target.centre) + np.asarray(target.scale) * scores
    for name, place in target.problem.slices().items():
        if name in target.problem.model.rugged:
            points[:, 1:, place] = drawn[:, place]
    return points


def _around(target: Target, peaks: mode.Mode, count: int) -> np.ndarray:
    """Normal scores with each peak's curvature, shaped (participants, 2, count, size)."""
    bends, axes = np.linalg.eigh(np.asarray(peaks.curvature, float))
    standard = weights.normal_halves(count, target.size)
    offsets = np.einsum("hnk,pk,pdk->phnd", standard, np.abs(bends) ** -0.5, axes)
    points = np.asarray(peaks.point)[:, None, None] + offsets
    return (points - np.asarray(target.centre)) / np.asarray(target.scale)
