"""How fast someone learns, measured without a model."""

import jax.numpy as jnp
from jax import Array

from noisecog.core.circle import wrap

FEWEST_UPDATES = 3


def learning_rates(outcome: Array, response: Array, period: float | None) -> Array:
    """Each block's slope, with an intercept, of the response's change on the error before it.

    The columns are shaped (blocks, trials), with NaN for what is missing. So is a block's slope
    if it has too few updates, or errors that do not vary.
    """
    error, change = wrap(outcome - response, period)[:, :-1], wrap(jnp.diff(response), period)
    known = ~jnp.isnan(error + change)
    count = known.sum(-1)
    error, change = jnp.where(known, error, 0.0), jnp.where(known, change, 0.0)
    centred = known * (error - (error.sum(-1) / count)[:, None])
    spread = (centred**2).sum(-1)
    is_defined = (count >= FEWEST_UPDATES) & (spread > 1e-8 * (error**2).sum(-1))
    return jnp.where(is_defined, (centred * change).sum(-1) / spread, jnp.nan)
