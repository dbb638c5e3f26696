"""Checking the arguments of plain functions that may also run under `jit`."""

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.errors import InputError
from noisecog.core.values import Number


def within(name: str, values: Any, low: float, high: float = math.inf) -> Array:
    """`values` as floats. NaN passes, and so does what is traced and cannot be looked at."""
    if not any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(values)):
        allowed = Number(low, high, closed=True)
        try:
            values = np.asarray(values, float)
        except (TypeError, ValueError):
            raise InputError(f"{name} must be {allowed}, or an array of such.") from None
        for value in values[(values < low) | (values > high)]:
            raise InputError(f"{name} must be {allowed}, not {value:g}.")
    return jnp.asarray(values, float)


def probabilities(**values: Any) -> list[Array]:
    """Each as floats from 0 to 1."""
    return [within(name, x, 0, 1) for name, x in values.items()]
