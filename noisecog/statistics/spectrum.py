"""The power spectrum of a series, and its slope on logarithmic axes. 1/f noise has about −1."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.fft import next_fast_len

from noisecog.statistics.series import Series, slope

_WINDOWS = 9


def periodogram(series: Series) -> tuple[Array, Any]:
    """The power at the frequencies k / M for k = 1, 2, …, and M.

    The series is detrended, a tenth of each end is tapered, and it is padded to a length M that has
    no prime factor above 5. Only the powers up to k = M / 2 mean anything.
    """
    count, place = series.count, np.arange(len(series.values))
    from_end, tapered = jnp.minimum(place, count - 1 - place), count // 10
    bell = (1 - jnp.cos(np.pi * (2 * from_end + 1) / (2 * jnp.maximum(tapered, 1)))) / 2
    values = series.detrended() * jnp.where(from_end < tapered, bell, 1.0)
    longest = next_fast_len(len(values), real=True)
    if isinstance(count, int) and count == len(values):
        transform, size = jnp.fft.rfft(values, longest), longest
    else:
        sizes = _smooth_numbers(longest)
        size = jnp.where(sizes >= count, sizes, longest).min()
        transform = _transform_of_any_size(values, size, longest // 2 + 1)
    return (transform.real**2 + transform.imag**2)[1:] / (0.875 * count), size


def spectral_slope(series: Series, full_band: bool = False) -> Array:
    """Of mean log power in nine overlapping windows, below a frequency of 0.1 or over all.

    A window with no frequency in it, as in a short series, leaves the slope undefined.
    """
    power, size = periodogram(series)
    highest = size // 2 if full_band else (size - 1) // 10
    power = power if full_band else power[: len(power) // 5 + 1]
    k, width = np.arange(1, len(power) + 1), jnp.log10(highest) / (_WINDOWS + 1)
    # The allowance puts a frequency that lies exactly on an edge into the upper window.
    tenth = jnp.minimum(jnp.floor(np.log10(k) / width + 1e-5), _WINDOWS)
    first = np.arange(_WINDOWS)[:, None]
    inside = (tenth >= first) & (tenth <= first + 1) & (k <= highest)
    means = jnp.where(inside, jnp.log10(power), 0.0).sum(1) / inside.sum(1)
    return slope(np.arange(_WINDOWS) * width, means)


def band_powers(series: Series, edges: np.ndarray) -> Array:
    """Mean log₁₀ power between these frequencies, relative to the series' variance."""
    power, size = periodogram(series)
    frequency = np.arange(1, len(power) + 1) / size
    inside = (frequency > edges[:-1, None]) & (frequency <= edges[1:, None])
    return jnp.where(inside, jnp.log10(power / series.sd() ** 2), 0.0).sum(1) / inside.sum(1)


def _smooth_numbers(most: int) -> np.ndarray:
    sizes = [1]
    while sizes[-1] < most:
        sizes.append(next_fast_len(sizes[-1] + 1, real=True))
    return np.array(sizes)


def _transform_of_any_size(values: Array, size: Array, terms: int) -> Array:
    """The first terms of a DFT whose size is traced, up to phase, by Bluestein's convolution.

    One program then serves series of all lengths.
    """

    def chirp(index: np.ndarray) -> Array:
        high, low = np.divmod(np.abs(index), 2**10)  # In parts, as index² overflows 32 bits.
        period = 2 * size
        square = (np.abs(index) * high % period * 2**10 + np.abs(index) * low) % period
        return jnp.exp(1j * np.pi * (square - size) / size)

    padded = next_fast_len(len(values) + terms)
    lag = np.arange(padded)
    kernel = jnp.fft.fft(chirp(np.where(lag < terms, lag, lag - padded)))
    signal = jnp.fft.fft(values * chirp(np.arange(len(values))).conj(), padded)
    return jnp.fft.ifft(signal * kernel)[:terms]
