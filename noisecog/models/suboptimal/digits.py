"""A 2 and a 3, or any shape made of points, drawn at any rotation."""

from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.models.arguments import finite, require, same_shapes
from noisecog.models.suboptimal.filters import grid

SIZE = 28


def _arc(height: float, start: float, stop: float, count: int) -> np.ndarray:
    angles = np.deg2rad(np.linspace(start, stop, count))
    return np.stack([4 * np.cos(angles), height + 4 * np.sin(angles)], 1)


TWO = np.concatenate(
    [_arc(4, 160, -40, 20), np.linspace((3, 1.4), (-4, -8), 16), np.linspace((-4, -8), (4, -8), 12)]
)
THREE = np.concatenate([_arc(4, 150, -90, 24), _arc(-4, 90, -150, 24)])


def draw(points: Any, degrees: Any, size: int = SIZE) -> Array:
    """Images of unit norm, shaped (*degrees.shape, size, size), turned anticlockwise.

    `points` holds an (x, y) in each row, in pixels from the centre. Each becomes a blob of SD 1.
    """
    points, angle = finite("points", points, 2), jnp.deg2rad(finite("degrees", degrees))[..., None]
    same_shapes(points=points.shape[1:], needed=(2,))
    (own_x, own_y), cosine, sine = points.T, jnp.cos(angle), jnp.sin(angle)
    x, y = grid(size, size)
    across = jnp.exp(-((x - (cosine * own_x - sine * own_y)[..., None]) ** 2) / 2)
    down = jnp.exp(-((y.T - (sine * own_x + cosine * own_y)[..., None]) ** 2) / 2)
    image = jnp.matmul(down.mT, across, precision="highest")
    norm = jnp.linalg.norm(image, axis=(-2, -1), keepdims=True)
    require(norm > 0, "All points lie outside the image.")
    return image / norm


def tangent(points: Any, degrees: Any, size: int = SIZE) -> Array:
    """How `draw` changes over the one degree around these."""
    degrees = finite("degrees", degrees)
    return draw(points, degrees + 0.5, size) - draw(points, degrees - 0.5, size)
