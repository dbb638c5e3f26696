"""Telling two images apart, in independent pixel noise, with a linear filter that may not match.

Images and filters have rows and columns as their last two axes, and any before them are a batch.
The best filter is the difference between the two images.
"""

from typing import Any

import jax.numpy as jnp
from jax import Array

from noisecog.models.arguments import finite, positive, require, same_shapes
from noisecog.models.suboptimal import fisher

SIZE, WAVELENGTH, ENVELOPE_SD, TILT = 256, 50.0, 31.9, 5.0


def respond(images: Any, weights: Any, first: Any, second: Any) -> Array:
    """The filter's output, shifted and scaled to be +1 for `first` and −1 for `second`."""
    images, weights, first, second = _flat(
        images=images, weights=weights, first=first, second=second
    )
    gain = (weights * (first - second)).sum(-1) / 2
    require(gain != 0, "The filter responds alike to both images.")
    return (weights * (images - (first + second) / 2)).sum(-1) / gain


def response_sd(weights: Any, first: Any, second: Any, noise_sd: Any) -> Array:
    """Of `respond`, when every pixel gets noise of its own."""
    weights, first, second = _flat(weights=weights, first=first, second=second)
    kept = fisher.readout_information(weights, (first - second) / 2, 1.0)
    return positive("noise_sd", noise_sd) / jnp.sqrt(kept)


def share_lost(weights: Any, first: Any, second: Any) -> Array:
    """Of the Fisher information, whatever the level of the noise."""
    weights, first, second = _flat(weights=weights, first=first, second=second)
    require((first != second).any(-1), "The two images are the same.")
    return fisher.share_lost(weights, first - second, 1.0)


def gabor(
    degrees: Any, wavelength: Any = WAVELENGTH, envelope_sd: Any = ENVELOPE_SD, size: int = SIZE
) -> Array:
    """A patch in cosine phase, with lengths in pixels. The first three arguments broadcast."""
    angle = jnp.deg2rad(finite("degrees", degrees))[..., None, None]
    wavelength = positive("wavelength", wavelength)[..., None, None]
    envelope_sd = positive("envelope_sd", envelope_sd)[..., None, None]
    x, y = grid(size, size)
    phase = 2 * jnp.pi * (x * jnp.cos(angle) + y * jnp.sin(angle)) / wavelength
    return jnp.exp(-(x**2 + y**2) / (2 * envelope_sd**2)) * jnp.cos(phase)


def gabor_filter(
    wavelength: Any = WAVELENGTH, envelope_sd: Any = ENVELOPE_SD, tilt: Any = TILT, size: int = SIZE
) -> Array:
    """The best filter for patches of this wavelength at ±`tilt` degrees."""
    tilt = finite("tilt", tilt)
    return gabor(tilt, wavelength, envelope_sd, size) - gabor(-tilt, wavelength, envelope_sd, size)


def gabor_sd_ratio(
    assumed: Any, wavelength: Any = WAVELENGTH, envelope_sd: Any = ENVELOPE_SD, tilt: Any = TILT
) -> Array:
    """How many times the least SD a filter for the `assumed` wavelength has, on an endless grid."""
    scale = jnp.pi * positive("envelope_sd", envelope_sd)
    own, true = scale / positive("assumed", assumed), scale / positive("wavelength", wavelength)
    tilt = finite("tilt", tilt)
    require(tilt % 90 != 0, "At that tilt the two patches are the same.")
    angle = jnp.deg2rad(tilt)

    def log_overlap(a: Array, b: Array) -> Array:
        # A difference of two cosh, factored so that it neither overflows nor cancels.
        along, across = (-jnp.expm1(-4 * a * b * f(angle) ** 2) for f in (jnp.cos, jnp.sin))
        return jnp.log(along * across) - (a - b) ** 2

    return jnp.exp((log_overlap(own, own) + log_overlap(true, true)) / 2 - log_overlap(own, true))


def grid(rows: int, columns: int) -> tuple[Array, Array]:
    """Each pixel's x and y from the centre, with y upwards as an image is shown."""
    return jnp.arange(columns) - (columns - 1) / 2, (rows - 1) / 2 - jnp.arange(rows)[:, None]


def _flat(**given: Any) -> list[Array]:
    images = {name: finite(name, image, 2) for name, image in given.items()}
    same_shapes(**{name: image.shape[-2:] for name, image in images.items()})
    return [image.reshape(*image.shape[:-2], -1) for image in images.values()]
