"""Linear Fisher information from trials at two stimuli, corrected for bias.

The plug-in estimate is too high, by a lot unless trials far outnumber neurons. For normal responses
it is a multiple of Hotelling's T², whose noncentral F distribution gives the correction
(Kanitscheider et al. 2015), its form for unequal numbers of trials, and the error and interval.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy import linalg, optimize, stats

from noisecog.core.errors import InputError
from noisecog.core.values import POSITIVE, read_value
from noisecog.models.arguments import finite, positive, require, same_shapes
from noisecog.models.suboptimal import fisher

_REDUNDANT = 1e-6  # Of a neuron's SD: what rounding to float32 leaves of a sum of others.


class Estimate(NamedTuple):
    """In the stimulus's units to the power −2.

    Attributes:
        information: Unbiased, and so sometimes negative.
        error: Its standard error, which is infinite unless there are over N + 5 trials in all.
        low: With `high`, an exact confidence interval for the true value.
        neurons: How many were used, and likewise the trials at the `first` and `second` stimulus.
    """

    information: float
    error: float
    low: float
    high: float
    naive: float
    neurons: int
    first: int
    second: int


def estimate(
    first: Any, second: Any, step: float, levels: tuple[float, float] = (0.05, 0.95)
) -> Estimate:
    """From real recordings, shaped (trials, neurons), at two stimuli `step` apart. In float64.

    Neurons that are silent, or are copies or sums of others, are left out. So are those that are
    NaN throughout either stimulus, and then trials with any NaN.
    """
    step, (first, second) = read_value("step", POSITIVE, step), complete(first, second)[:2]
    sizes, responses = (len(first), len(second)), np.concatenate([first, second])
    _require_trials(*sizes, 0)
    responses = responses[:, np.ptp(responses, axis=0) > 0]
    require(responses.size > 0, "No neuron's response varies.")
    basis, triangle, _ = linalg.qr(_standardized(responses), mode="economic", pivoting=True)
    basis = basis[:, np.abs(triangle.diagonal()) > _REDUNDANT]
    neurons = basis.shape[1]
    # With fewer trials than neurons, the trials limit the rank and say nothing about copies.
    is_limited = neurons >= len(responses) - 1
    _require_trials(*sizes, np.unique(responses, axis=1).shape[1] if is_limited else neurons)

    # T² is a function of the R² with which the responses predict the stimulus.
    stimulus = _standardized(np.repeat([0.0, 1.0], sizes))
    explained = basis.T @ stimulus
    residual = np.square(stimulus - basis @ explained).sum()
    require(
        residual > _REDUNDANT**2,
        "The responses give the stimulus away without any noise. Is one column no neuron's?",
    )
    odds, unit = explained @ explained / residual, _unit(*sizes, step)
    naive, freedom = unit * (sum(sizes) - 2) * odds, sum(sizes) - neurons - 1
    information = correct(naive, neurons, *sizes, step)
    error = unit * _error(max(information, 0.0) / unit, neurons, freedom)
    low, high = (unit * _noncentrality(odds, neurons, freedom, 1 - x) for x in levels)
    information, error, low, high, naive = map(float, (information, error, low, high, naive))
    return Estimate(information, error, low, high, naive, neurons, *sizes)


def complete(first: Any, second: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The responses that `estimate` keeps despite missing values, and which neurons those are."""
    try:
        both: list[np.ndarray] = [
            np.ma.filled(np.ma.asarray(x, float), np.nan) for x in (first, second)
        ]
    except TypeError, ValueError:
        raise InputError("The responses must be arrays of numbers.") from None
    require([x.ndim == 2 for x in both], "The responses must be shaped (trials, neurons).")
    same_shapes(first=both[0].shape[1:], second=both[1].shape[1:])
    require(not any(np.isinf(x).any() for x in both), "A response is infinite.")
    kept = ~np.isnan(both[0]).all(0) & ~np.isnan(both[1]).all(0)
    require(kept.any(), "No neuron was recorded at both stimuli.")
    first, second = (x[~np.isnan(x[:, kept]).any(1)][:, kept] for x in both)
    return first, second, kept


def naive_and_corrected(first: Any, second: Any, step: Any) -> tuple[Array, Array]:
    """In JAX, for batches shaped (..., trials, neurons) in which every neuron counts."""
    first, second = finite("first", first, 2), finite("second", second, 2)
    same_shapes(first=first.shape[-1:], second=second.shape[-1:])
    step, sizes = positive("step", step), (first.shape[-2], second.shape[-2])
    _require_trials(*sizes, first.shape[-1])
    deviations = jnp.concatenate([x - x.mean(-2, keepdims=True) for x in (first, second)], -2)
    covariance = jnp.matmul(deviations.mT, deviations, precision="highest") / (sum(sizes) - 2)
    naive = fisher.information(second.mean(-2) - first.mean(-2), covariance=covariance) / step**2
    return naive, correct(naive, first.shape[-1], *sizes, step)


def correct(naive: Any, neurons: Any, first: Any, second: Any, step: Any) -> Any:
    """Remove the bias, given the numbers of trials at the `first` and the `second` stimulus."""
    freedom = first + second - 2
    return naive * (freedom - neurons - 1) / freedom - neurons * _unit(first, second, step)


def _unit(first: Any, second: Any, step: Any) -> Any:
    """The information that one neuron seems to have by chance."""
    return (1 / first + 1 / second) / step**2


def _require_trials(first: int, second: int, neurons: int) -> None:
    if min(first, second) < 2 or first + second <= neurons + 3:
        whose = f" for {neurons:,} neurons" * (neurons > 0)
        raise InputError(
            f"Too few trials{whose}: {first:,} and {second:,} are complete. It takes at least 2 at "
            f"each stimulus, and 4 more in all than there are neurons. Use more trials or fewer "
            "neurons."
        )


def _standardized(values: np.ndarray) -> np.ndarray:
    centred = values - values.mean(0)
    return centred / np.linalg.norm(centred, axis=0)


def _error(noncentrality: float, neurons: int, freedom: int) -> float:
    spread = (neurons + noncentrality) ** 2 + (neurons + 2 * noncentrality) * (freedom - 2)
    return np.sqrt(2 * spread / (freedom - 4)) if freedom > 4 else np.inf


def _noncentrality(odds: float, neurons: int, freedom: int, below: float) -> float:
    """That at which a share `below` of data sets would give lower odds than these, or else 0."""

    def excess(noncentrality: float) -> float:
        return stats.ncf.cdf(odds * freedom / neurons, neurons, freedom, noncentrality) - below

    # Far from 0 the numerator hardly varies, and SciPy's series would take long.
    limit = odds * stats.chi2.isf(below, freedom) - neurons
    if limit > 1e4 * freedom + 1e3 * neurons:
        return limit
    if excess(0.0) <= 0:
        return 0.0
    upper = max(limit, 0.0) + neurons
    while excess(upper) > 0:
        upper *= 2
    return optimize.brentq(excess, 0.0, upper, rtol=1e-10)
