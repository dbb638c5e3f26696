"""How long a series remembers: autocorrelations, and how its spread grows with distance."""

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.statistics.series import Series, lagged_products, slope


def autocorrelation(series: Series, lags: int = 100) -> Array:
    """At lags 1 … `lags`."""
    products = lagged_products(series.centred(), lags)
    return jnp.where(np.arange(1, lags + 1) < series.count, products[1:] / products[0], jnp.nan)


def volatility_clustering(series: Series) -> Array:
    """The mean autocorrelation of the changes' sizes at lags 2 to 10.

    Lag 1 is left out: neighbouring changes share a value, so even independent noise has 0.22 there.
    """
    return autocorrelation(series.step_lengths(), 10)[1:].mean()


def sigma_slope(series: Series) -> Array:
    """Of log SD(x[t + k] − x[t]) on log k, up to a tenth of the length: ½ for a random walk."""
    # A trend changes no such SD, and without it less is lost to rounding below.
    values, count = series.detrended(), series.count
    lag = np.arange(1, max(round(len(values) / 10), 1) + 1)
    # Sums over all but the last k values, and over all but the first k.
    head, tail = values[: len(lag)], values[count - lag]
    total = jnp.cumsum(tail) - jnp.cumsum(head)
    products = lagged_products(values, len(lag))
    squares = 2 * (products[0] - products[1:]) - jnp.cumsum(head**2) - jnp.cumsum(tail**2)
    squares -= total**2 / (count - lag)
    varies = squares > 30 * jnp.finfo(values.dtype).eps * products[0]
    variance = jnp.where(varies, squares / (count - lag - 1), jnp.nan)
    tenth = count // 10 + ((count % 10 > 5) | (count % 20 == 15))  # Halves go to the even number.
    return slope(np.log(lag), jnp.log(variance) / 2, lag <= tenth)
