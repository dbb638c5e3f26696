"""An estimate of the true classes behind noisy labels, from which a teacher takes the ideal ones.

It is a ridge regression of the classes' indicators on the features, with or without Gaussian bumps
around some of the items. Leave-one-out error chooses the bumps' width and the penalty, so a
straight boundary stays straight and a curved one can bend.
"""

import numpy as np
from scipy.spatial.distance import cdist

_CENTRES = 128
_WIDTHS = (2.0, 0.5, 0.125)  # Squared, as shares of the mean squared distance between items.
_PENALTIES = np.logspace(1, -5, 13)


def class_probabilities(
    features: np.ndarray, classes: np.ndarray, weights: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each item, from all the others. `classes` has a one-hot row for each item."""
    weights = weights / weights.sum()
    centres = features[rng.choice(len(features), min(_CENTRES, len(features)), replace=False)]
    squares = cdist(features, centres, "sqeuclidean")
    squares /= squares.mean() or 1.0
    bases = [features, *(np.exp(-squares / width) for width in _WIDTHS)]
    fits = [_ridge(basis, classes, weights) for basis in bases]
    losses = np.stack([((fit - classes) ** 2).sum(1) for fit in fits])
    excess = losses - losses[(losses @ weights).argmin()]
    mean = excess @ weights
    error = np.sqrt((excess - mean[:, None]) ** 2 @ weights**2)
    return fits[np.argmax(mean <= error)]  # The simplest within a standard error of the best.


def _ridge(basis: np.ndarray, classes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Leave-one-out probabilities under the best penalty."""
    centred, prior = basis - weights @ basis, weights @ classes
    spreads, axes = np.linalg.eigh(centred.T @ (weights[:, None] * centred))
    scores = centred @ axes
    slopes, leverages = scores.T @ (weights[:, None] * classes), weights[:, None] * scores**2

    def left_out(penalty: float) -> np.ndarray:
        damping = 1 / (spreads + penalty * max(spreads[-1], 1e-12))
        own = (leverages @ damping)[:, None]
        fitted = prior + scores @ (damping[:, None] * slopes)
        shares = ((fitted - own * classes) / (1 - own)).clip(1e-9, None)
        return shares / shares.sum(1, keepdims=True)

    return min(map(left_out, _PENALTIES), key=lambda x: weights @ ((x - classes) ** 2).sum(1))
