"""One series, which may be shorter than its array, and the sums that all its measures share.

Everything here is a pure function of one series, for `jit` and `vmap`. What is undefined is NaN.
"""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array
from scipy.fft import next_fast_len


class Series(NamedTuple):
    """The first `count` of `values`. A plain `int` lets the compiler use quicker paths."""

    values: Array
    count: Any

    @property
    def mask(self) -> Array:
        return jnp.arange(len(self.values)) < self.count

    def mean(self, values: Array | None = None) -> Array:
        """Of the series, or of other values over the same places."""
        values = self.values if values is None else values
        return jnp.where(self.mask, values, 0.0).sum() / jnp.maximum(self.count, 0)

    def centred(self) -> Array:
        """Distances from the mean, and zero after the end. A constant series gives exact zeros."""
        shifted = self.values - self.values[0]
        return jnp.where(self.mask, shifted - self.mean(shifted), 0.0)

    def detrended(self) -> Array:
        """Distances from the least-squares line, and zero after the end or if there are none."""
        centred, time = (
            self.centred(),
            Series(jnp.arange(len(self.values)) * 1.0, self.count).centred(),
        )
        rest = centred - time * (centred * time).sum() / (time**2).sum()
        is_line = (rest**2).sum() <= (100 * jnp.finfo(rest.dtype).eps) ** 2 * (centred**2).sum()
        return jnp.where(is_line, 0.0, rest)

    def sd(self) -> Array:
        return jnp.sqrt((self.centred() ** 2).sum() / jnp.maximum(self.count - 1, 0))

    def changes(self) -> Series:
        return self._differences(self.values[1:] - self.values[:-1])

    def step_lengths(self) -> Series:
        """The sizes of the changes, which for vectors are Euclidean."""
        steps = self.values[1:] - self.values[:-1]
        return self._differences(
            jnp.abs(steps) if steps.ndim == 1 else jnp.linalg.norm(steps, axis=1)
        )

    def sorted(self) -> Series:
        return self._replace(
            values=jnp.sort(jnp.where(self.mask, self.values, jnp.inf), stable=False)
        )

    def _differences(self, values: Array) -> Series:
        """Made exactly equal if only rounding parts them, as that would pass for noise."""
        found = Series(values, self.count - 1)
        spread = jnp.where(found.mask, jnp.abs(values - values[0]), 0.0).max()
        grain = 4 * jnp.finfo(values.dtype).eps * jnp.abs(jnp.nan_to_num(self.values)).max()
        return found._replace(values=jnp.where(spread <= grain, values[0], values))


def quantiles(ordered: Series, levels: Any) -> Array:
    """Of a sorted series, interpolated linearly."""
    place = jnp.asarray(levels) * (ordered.count - 1)
    below, above = (ordered.values[x.astype(int)] for x in (jnp.floor(place), jnp.ceil(place)))
    return jnp.where(ordered.count > 0, below + (place % 1) * (above - below), jnp.nan)


def lagged_products(values: Array, lags: int) -> Array:
    """Σ x[t] x[t + k] for k = 0 … `lags`."""
    if lags <= 16:
        padded = jnp.pad(values, (0, lags))
        return jnp.stack([(values * padded[k : k + len(values)]).sum() for k in range(lags + 1)])
    size = next_fast_len(len(values) + lags + 1, real=True)
    spectrum = jnp.fft.rfft(values, size)
    return jnp.fft.irfft(spectrum.real**2 + spectrum.imag**2, size)[: lags + 1]


def slope(x: Any, y: Array, used: Any = np.True_) -> Array:
    """By least squares over the points that are `used`."""
    used = jnp.broadcast_to(used, y.shape)
    x, y = (jnp.where(used, v - jnp.where(used, v, 0).sum() / used.sum(), 0.0) for v in (x, y))
    return jnp.where(used.sum() > 1, (x * y).sum() / (x**2).sum(), jnp.nan)
