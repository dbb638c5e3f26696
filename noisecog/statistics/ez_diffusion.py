"""EZ-diffusion (Wagenmakers, van der Maas & Grasman 2007), with times in seconds.

The published formulas are 0 / 0 at chance, and cancel badly near it. With the log odds L factored
out, they become one smooth expression for every accuracy. Arguments broadcast. JAX arrays
give JAX arrays, and anything else is worked out in NumPy's float64.

>>> [round(float(x), 5) for x in inverse(0.802, 0.723, 0.112)]
[0.09994, 0.13997, 0.30003]
"""

import math
from typing import Any, NamedTuple

import numpy as np

from noisecog.statistics.arrays import in_one_library

SCALE = 0.1
"""The SD of the diffusion over one second. Drift and boundary are in proportion to it."""
_SERIES = [1 / math.factorial(2 * k + 3) for k in reversed(range(9))]


class Diffusion(NamedTuple):
    """v, the separation a, and T_er."""

    drift: Any
    boundary: Any
    non_decision_time: Any


class Moments(NamedTuple):
    """The proportion correct, and the mean and variance of the correct RTs."""

    accuracy: Any
    rt_mean: Any
    rt_variance: Any


def forward(drift: Any, boundary: Any, non_decision_time: Any, scale: float = SCALE) -> Moments:
    """NaN unless the boundary is positive."""
    library, (drift, boundary, delay) = in_one_library(drift, boundary, non_decision_time)
    boundary = library.where(boundary > 0, boundary, np.nan)
    log_odds, at_chance = drift * boundary / scale**2, (boundary / (2 * scale)) ** 2
    mean, variance = _decision_time(log_odds)
    tail = library.exp(library.where(log_odds < 0, log_odds, -log_odds))
    accuracy = library.where(log_odds < 0, tail, 1.0) / (1 + tail)
    return Moments(accuracy, delay + at_chance * mean, at_chance**2 * variance)


def inverse(
    accuracy: Any, rt_mean: Any, rt_variance: Any, trials: Any = np.nan, scale: float = SCALE
) -> Diffusion:
    """NaN where `flags` says that there is no estimate. An accuracy of 1 needs `trials`."""
    library, given = in_one_library(accuracy, rt_mean, rt_variance, trials)
    is_known = ~library.stack(list(_obstacles(*given).values())).any(0)
    accuracy, rt_mean, rt_variance, trials = (library.where(is_known, x, 0.5) for x in given)
    errors = library.where(
        accuracy == 1, 0.5 / library.where(trials > 0, trials, 1.0), 1 - accuracy
    )
    sign = library.where(accuracy < 0.5, -1.0, 1.0)
    rarer = library.where(accuracy < 0.5, accuracy, errors)
    log_odds = sign * library.log1p((1 - 2 * rarer) / rarer)
    mean, variance = _decision_time(log_odds)
    at_chance = library.sqrt(rt_variance / variance)
    boundary = 2 * scale * library.sqrt(at_chance)
    found = scale**2 * log_odds / boundary, boundary, rt_mean - at_chance * mean
    return Diffusion(*(library.where(is_known, x, np.nan) for x in found))


def flags(accuracy: Any, rt_mean: Any, rt_variance: Any, trials: Any = np.nan) -> dict[str, Any]:
    """Where there is no estimate, and then where one needs care, by cause."""
    given = in_one_library(accuracy, rt_mean, rt_variance, trials)[1]
    found = inverse(*given)
    is_known = found.boundary > 0
    return _obstacles(*given) | {
        "no errors, so half of one was assumed": is_known & (given[0] == 1),
        "accuracy is at chance": is_known & (abs(given[0] - 0.5) < 1e-4),
        "accuracy is below chance": is_known & (given[0] <= 0.5 - 1e-4),
        "the non-decision time is negative": found.non_decision_time < 0,
    }


def _obstacles(accuracy: Any, rt_mean: Any, rt_variance: Any, trials: Any) -> dict[str, Any]:
    has_moments = (abs(rt_mean) < np.inf) & (abs(rt_variance) < np.inf)
    are_few = (accuracy == 0) | (accuracy * trials < 1.5) | (trials == 0)
    is_valid = (accuracy >= 0) & (accuracy <= 1) & (rt_mean > 0) & (rt_variance >= 0) & has_moments
    return {
        "fewer than two correct RTs": are_few,
        "the accuracy, mean or variance is missing or impossible": ~is_valid & ~are_few,
        "the correct RTs do not vary": (rt_variance == 0) & ~are_few,
        "no errors, and the number of trials is unknown": (accuracy == 1) & ~(trials < np.inf),
    }


def _decision_time(log_odds: Any) -> tuple[Any, Any]:
    """Its mean and variance, in units of the mean that the same boundary gives without drift."""
    library, (log_odds,) = in_one_library(log_odds)
    is_small = abs(log_odds) < 1
    small, large = library.where(is_small, log_odds, 0.0), library.where(is_small, 1.0, log_odds)
    excess = library.polyval(library.asarray(_SERIES), small**2)  # (sinh L − L) / L³
    squared_cosh = (1 + library.cosh(small)) / 2  # Of L / 2.
    tanh, tail = library.tanh(large / 2), library.exp(-abs(large))
    return (
        library.where(is_small, (1 + small**2 * excess) / squared_cosh, 2 * tanh / large),
        library.where(
            is_small,
            4 * excess / squared_cosh,
            8 * (tanh - 2 * large * tail / (1 + tail) ** 2) / large**3,
        ),
    )
