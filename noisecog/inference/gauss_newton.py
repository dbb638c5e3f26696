"""A trust-region Gauss–Newton optimiser, as an optax transformation."""

from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
import optax
from jax import Array

from noisecog.engine.matrices import eigh


class GaussNewtonState(NamedTuple):
    """The best point so far, and what is known around it.

    Attributes:
        correction: A secant estimate of the curvature that Gauss–Newton leaves out. It is large
            when residuals are, as people's are, and convergence without it is only linear.
        radius: How far the quadratic model is trusted.
        expected: How much the step just proposed should lower the value.
    """

    point: Array
    value: Array
    gradient: Array
    curvature: Array
    correction: Array
    radius: Array
    expected: Array


def gauss_newton(initial_radius: float = 1.5) -> optax.GradientTransformationExtraArgs:
    """Minimise over a short vector, given its value, gradient and approximate curvature.

    `update(gradient, state, point, value=..., curvature=...)` needs a symmetric
    curvature, such as JᵀJ. If `point` was no improvement, the update returns to the best point and
    takes a shorter step, so read the result from `state.point`.

    >>> import jax
    >>> optimizer, point = gauss_newton(), jnp.zeros(2)
    >>> state = optimizer.init(point)
    >>> for _ in range(4):
    ...     value, gradient = jax.value_and_grad(lambda x: ((x - 2) ** 2).sum() / 2)(point)
    ...     known = {"value": value, "curvature": jnp.eye(2)}
    ...     step, state = optimizer.update(gradient, state, point, **known)
    ...     point = optax.apply_updates(point, step)
    >>> [round(float(x), 3) for x in state.point]
    [2.0, 2.0]
    """

    def init(point: Array) -> GaussNewtonState:
        flat, infinite = jnp.zeros((len(point), len(point))), jnp.full((), jnp.inf)
        radius = jnp.full((), initial_radius)
        return GaussNewtonState(
            point, infinite, jnp.zeros_like(point), flat, flat, radius, infinite
        )

    def update(
        gradient: Array,
        state: GaussNewtonState,
        point: Array,
        *,
        value: Array,
        curvature: Array,
        **_: Any,
    ) -> tuple[Array, GaussNewtonState]:
        moved = point - state.point
        distance = jnp.linalg.norm(moved)
        improved = (value < state.value) & jnp.isfinite(gradient.sum() + curvature.sum())
        success = jnp.where(improved, (state.value - value) / state.expected, 0.0)
        radius = jnp.where(success > 0.25, state.radius, 0.35 * distance)
        radius = jnp.where(success > 0.75, jnp.maximum(radius, 2 * distance), radius)
        radius = jnp.where(jnp.isinf(state.value), state.radius, radius)

        unexplained = gradient - state.gradient - (curvature + state.curvature) @ moved / 2
        correction = _secant_update(state.correction, moved, unexplained)
        candidate = state._replace(point=point, value=value, gradient=gradient, curvature=curvature)
        best = optax.tree.where(improved, candidate, state)

        step, expected = _step_within(radius, best.gradient, best.curvature + correction)
        state = best._replace(correction=correction, radius=radius, expected=expected)
        return best.point + step - point, state

    return optax.GradientTransformationExtraArgs(init, update)


def _secant_update(matrix: Array, step: Array, change: Array) -> Array:
    """Powell's smallest symmetric change that makes `matrix @ step` equal `change`."""
    miss, direction = change - matrix @ step, step / (step @ step)
    updated = matrix + jnp.outer(miss, direction) + jnp.outer(direction, miss)
    updated -= (miss @ step) * jnp.outer(direction, direction)
    return jnp.where(jnp.isfinite(updated.sum()), updated, 0.0)


def _step_within(radius: Array, gradient: Array, curvature: Array) -> tuple[Array, Array]:
    """The least damped Newton step that stays inside the radius, and its expected gain."""
    bends, axes = eigh(curvature)
    bends, slopes = jnp.maximum(jnp.abs(bends), 1e-6), gradient @ axes
    enough = jnp.linalg.norm(gradient) / (radius + 1e-12)
    dampings = enough * np.append(0.0, 0.7 ** np.arange(40, -1, -1))
    steps = -slopes / (bends + dampings[:, None])
    fits = jnp.linalg.norm(steps, axis=1) <= radius
    step = steps[jnp.minimum((~fits).sum(), len(fits) - 1)]
    return axes @ step, -(slopes * step + bends * step**2 / 2).sum()
