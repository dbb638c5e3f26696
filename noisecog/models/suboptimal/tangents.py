"""Classifying by the nearest exemplar, or by the nearest plane tangent to an exemplar's manifold.

There is no noise here. A plane follows a curved manifold only so far, and the errors beyond that
look like noise to an observer who does not know the manifold.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled
from noisecog.models.arguments import finite, require, same_shapes
from noisecog.models.suboptimal.filters import grid


def distances(items: Any, exemplars: Any, tangents: Any = None) -> Array:
    """Squared distances, shaped (items, exemplars).

    Args:
        items: Images or vectors of any one shape, along a first axis. So are the `exemplars`.
        tangents: One direction for each exemplar, shaped like them, or several, along a second
            axis. Their lengths do not matter, nor need they be orthogonal or independent.
    """
    items = finite("items", items, 2)
    return _distances(_planes(items.shape[1:], exemplars, tangents), items)


def classify(items: Any, exemplars: Any, labels: Any, tangents: Any = None) -> np.ndarray:
    """The label of each item's nearest exemplar or plane, for any number of items."""
    items, labels = np.asarray(finite("items", items, 2)), np.asarray(labels)
    planes = _planes(items.shape[1:], exemplars, tangents)
    same_shapes(labels=labels.shape, exemplars=planes[1].shape[:1])
    return labels[map_chunks(_nearest, planes, items, size=256, label="Items")]


def rotation_tangents(images: Any) -> Array:
    """How each image changes, per radian, as it turns anticlockwise about its centre.

    It takes differences between pixels, so blur sharp images first.
    """
    images = finite("images", images, 2)
    require(min(images.shape[-2:]) > 1, "Images need at least two rows and two columns.")
    x, y = grid(*images.shape[-2:])
    downwards, rightwards = jnp.gradient(images, axis=(-2, -1))
    return y * rightwards + x * downwards


def _planes(shape: tuple[int, ...], exemplars: Any, tangents: Any) -> tuple[Array, Array, Array]:
    """The exemplars' mean, their offsets from it, and an orthonormal basis at each."""
    exemplars = finite("exemplars", exemplars, 2)
    same_shapes(items=shape, exemplars=exemplars.shape[1:])
    flat = exemplars.reshape(len(exemplars), -1)
    bases = jnp.zeros((len(flat), 0, flat.shape[1]))
    if tangents is not None:
        tangents = finite("tangents", tangents, 2)
        tangents = tangents[:, None] if tangents.ndim == exemplars.ndim else tangents
        same_shapes(tangents=(len(tangents), *tangents.shape[2:]), exemplars=exemplars.shape)
        bases = _orthonormal(tangents.reshape(*tangents.shape[:2], -1))
    return flat.mean(0), flat - flat.mean(0), bases


@jax.jit
def _orthonormal(directions: Array) -> Array:
    """A direction that adds nothing becomes 0."""
    squares = (directions**2).sum(-1, keepdims=True)
    units = directions / jnp.sqrt(jnp.where(squares > 0, squares, 1.0))
    _, sizes, bases = jnp.linalg.svd(units, full_matrices=False)
    return jnp.where(sizes[..., None] > 1e-4, bases, 0.0)


def _distances(planes: tuple[Array, Array, Array], items: Array) -> Array:
    centre, exemplars, bases = planes
    items = items.reshape(len(items), -1) - centre  # Or a bright background would cancel badly.
    products = jnp.matmul(items, exemplars.T, precision="highest")
    squares = (items**2).sum(1)[:, None] - 2 * products + (exemplars**2).sum(1)
    along = jnp.einsum("ip,ekp->iek", items, bases, precision="highest")
    along -= (exemplars[:, None] * bases).sum(-1)
    return jnp.maximum(squares - (along**2).sum(-1), 0.0)


@compiled
def _nearest(planes: tuple[Array, Array, Array], items: Array) -> Array:
    return _distances(planes, items).argmin(1)
