"""The size, memory and tails of one agent's residuals.

Residuals are shaped (blocks, trials) and are zero where `counted` is False. An undefined
statistic is NaN.
"""

import jax.numpy as jnp
from jax import Array

from noisecog.core.noise import lag


def autocorrelation(residuals: Array, counted: Array, apart: int = 1) -> Array:
    """The correlation about zero of residuals so far apart within blocks."""
    later, earlier = residuals * lag(counted, apart), lag(residuals, apart) * counted
    return (later * earlier).sum() / jnp.sqrt((later**2).sum() * (earlier**2).sum())


def kurtosis(residuals: Array, counted: Array) -> Array:
    """The fourth moment about zero, in units of the second: 3 for normal noise."""
    squares = residuals**2
    return counted.sum() * ((squares / squares.sum()) ** 2).sum()
