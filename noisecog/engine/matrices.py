"""Factorising small matrices inside a batch program.

On a CPU, JAX shares a large batch of factorisations among the very threads that run our chunks.
When all of them wait for help, none comes. Taken one at a time, the matrices need no help.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.linalg import solve_triangular

from noisecog.engine.hardware import on_cpu

_NEVER_SHARED = 8  # Tens of Cholesky factors of this size are too little work for JAX to share out.


def eigh(matrix: Array) -> tuple[Array, Array]:
    """A symmetric matrix's eigenvalues, and its eigenvectors as columns."""
    return _singly(lambda x: tuple(jnp.linalg.eigh(x)), matrix)


def cholesky_and_inverse(matrices: Array) -> tuple[Array, Array]:
    """The lower factor of each of a few matrices, and that factor's inverse."""

    def both(x: Array) -> tuple[Array, Array]:
        factor = jnp.linalg.cholesky(x)
        return factor, solve_triangular(factor, jnp.eye(len(x)), lower=True)

    is_tiny = matrices.shape[-1] <= _NEVER_SHARED
    return jax.vmap(both if is_tiny else partial(_singly, both))(matrices)


def solve(matrix: Array, vector: Array) -> Array:
    """`jnp.linalg.solve`, with derivatives in both directions."""
    fixed = jax.lax.stop_gradient(matrix)
    return jax.lax.custom_linear_solve(
        lambda x: jnp.dot(matrix, x, precision="highest"),
        vector,
        lambda _, x: _singly(jnp.linalg.solve, fixed, x),
        lambda _, x: _singly(jnp.linalg.solve, fixed.T, x),
    )


def _singly(function: Callable[..., Any], *arrays: Array) -> Any:
    if on_cpu():
        return jax.custom_batching.sequential_vmap(lambda *x: function(*x))(*arrays)
    return function(*arrays)
