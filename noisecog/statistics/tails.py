"""How heavy the tails of a series' changes are. None of these shows that a tail is a power law."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.special import ndtri

from noisecog.statistics.series import Series, quantiles, slope

_BINS, _WINDOWS = 70, 7


def change_kurtosis(series: Series) -> Array:
    """Excess kurtosis: 0 for normal changes."""
    changes = series.changes()
    scores = changes.centred() / jnp.abs(changes.centred()).max()
    return changes.mean(scores**4) / changes.mean(scores**2) ** 2 - 3


def qq_deviation(series: Series, levels: Any) -> Array:
    """Quantiles of the standardised changes, less a normal's."""
    changes = series.changes()
    found = (quantiles(changes.sorted(), levels) - changes.mean()) / changes.sd()
    return found - ndtri(levels)


def qq_line(series: Series) -> tuple[Array, Array]:
    """The slope and intercept of the line through the quartiles of the changes' QQ plot."""
    low, high = quantiles(series.changes().sorted(), [0.25, 0.75])
    return (high - low) / (2 * ndtri(0.75)), (low + high) / 2


def tail_exponent(series: Series) -> Array:
    """μ in P(l) ∝ l^−μ, by Hill's estimator on the longest tenth of the steps."""
    lengths = series.step_lengths()
    tail, most = lengths.count // 10, len(lengths.values) // 10 + 1
    longest, _ = jax.lax.top_k(jnp.where(lengths.mask, lengths.values, 0.0), most)
    excess = jnp.where(np.arange(most) < tail, jnp.log(longest / longest[tail]), 0.0).sum()
    varies = excess > 1e-5 * tail  # Beyond rounding.
    return jnp.where(varies & (longest[tail] > 0), 1 + tail / excess, jnp.nan)


def levy_exponent(series: Series) -> Array:
    """μ from a binned histogram, as samplr finds it. It is biased and noisy, but comparable."""
    lengths = series.step_lengths()
    longest = jnp.where(lengths.mask, lengths.values, 0.0).max()
    allowance = max(1e-7, 2 * _BINS * float(jnp.finfo(longest.dtype).eps))
    bins = jnp.clip(jnp.ceil(lengths.values / longest * _BINS - allowance), 1, _BINS)
    numbers = np.arange(2, _BINS + 1)
    counts = (lengths.mask & (bins == numbers[:, None])).sum(1)
    places, filled = np.log10(np.where(numbers == _BINS, _BINS, numbers - 1)), counts > 0
    nearest = jnp.where(filled, places, np.inf).min()
    width = (places[-1] - nearest) / _WINDOWS
    window = jnp.minimum(jnp.floor((places - nearest) / width + 1e-5), _WINDOWS - 1)
    inside = filled & (window == np.arange(_WINDOWS)[:, None])
    means = jnp.where(inside, jnp.log10(counts), 0.0).sum(1) / inside.sum(1)
    return -slope(np.arange(_WINDOWS) * width, means, means > 0)
