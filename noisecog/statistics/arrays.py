"""Writing a formula once, for NumPy's float64 and for JAX's `jit`, `vmap` and `grad`."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np


def in_one_library(*values: Any) -> tuple[Any, list[Any]]:
    """`jax.numpy` if any value is JAX's and otherwise NumPy, and all as its floats of one shape."""
    library: Any = jnp if any(isinstance(x, jax.Array) for x in values) else np
    return library, library.broadcast_arrays(*(library.asarray(x, float) for x in values))


def ratio(above: Any, below: Any) -> Any:
    """NaN, without a warning, wherever `below` is not positive."""
    library, (above, below) = in_one_library(above, below)
    return library.where(below > 0, above / library.where(below > 0, below, 1.0), np.nan)
