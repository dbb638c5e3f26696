"""Checks of plain functions' arguments, which stand aside under `jit`, `vmap` and `grad`."""

import math
from contextlib import suppress
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.errors import InputError
from noisecog.core.values import Number


def require(condition: Any, message: str) -> None:
    """Refuse unless the condition holds everywhere, or is traced and so not yet known."""
    with suppress(jax.errors.TracerArrayConversionError):
        if not np.asarray(condition).all():
            raise InputError(message)


def finite(name: str, values: Any, axes: int = 0) -> Array:
    """As floats, with at least so many axes."""
    try:
        array = jnp.asarray(values, float)
    except TypeError, ValueError:
        raise InputError(f"{name} must be an array of numbers.") from None
    require(array.ndim >= axes, f"{name} needs {axes} or more axes, but has shape {array.shape}.")
    require(array.size > 0, f"{name} is empty.")
    require(jnp.isfinite(array), f"{name} must be finite, with nothing missing.")
    return array


def positive(name: str, values: Any, axes: int = 0) -> Array:
    """Like `finite`, and above 0."""
    array = finite(name, values, axes)
    require(array > 0, f"{name} must be above 0.")
    return array


def within(name: str, values: Any, low: float, high: float = math.inf) -> Array:
    """`values` as floats. NaN passes, and so does what is traced and cannot be looked at."""
    if not any(isinstance(x, jax.core.Tracer) for x in jax.tree.leaves(values)):
        allowed = Number(low, high, closed=True)
        try:
            values = np.asarray(values, float)
        except TypeError, ValueError:
            raise InputError(f"{name} must be {allowed}, or an array of such.") from None
        for value in values[(values < low) | (values > high)]:
            raise InputError(f"{name} must be {allowed}, not {value:g}.")
    return jnp.asarray(values, float)


def probabilities(**values: Any) -> list[Array]:
    """Each as floats from 0 to 1."""
    return [within(name, x, 0, 1) for name, x in values.items()]


def same_shapes(**shapes: tuple[int, ...]) -> None:
    """Refuse sizes that would otherwise broadcast, or fail deep inside JAX."""
    listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items())
    require(len({*shapes.values()}) == 1, f"These must have the same size: {listed}.")
