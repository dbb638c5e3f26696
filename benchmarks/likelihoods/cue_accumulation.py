"""Cue accumulation from the means and covariances of each category's evidence, cue by cue."""

import numpy as np
from scipy.special import ndtr

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(20)


def bivariate_cdf(h, k, correlation):
    angle = np.arcsin(correlation)
    total = 0.0
    for node, weight in zip(_NODES, _WEIGHTS, strict=True):
        sine = np.sin(angle * (node + 1) / 2)
        total = total + weight * np.exp((h * k * sine - (h * h + k * k) / 2) / (1 - sine**2))
    return ndtr(h) * ndtr(k) + total * angle / (4 * np.pi)


def probabilities(params, theta, kappa, answer, count):
    """Shaped (draws, trials), for trials that all have `count` categories."""
    r = np.exp(-2 * params["sensory_sd"] ** 2)[:, None]
    cues = (~np.isnan(theta)).sum(-1)
    own = np.outer(params["computational_sd"] ** 2, cues) + params["response_sd"][:, None] ** 2
    # Each trial's answer comes first, and then its rivals.
    means = np.pi * (answer[:, None] + np.arange(count)) / count
    cosines = np.nan_to_num(np.cos(2 * (theta[..., None] - means[:, None])))
    sums = means[:, :, None] + means[:, None]
    fourth = np.nansum(np.exp(4j * theta), -1)[:, None, None]
    terms = [
        cues[:, None, None] * np.cos(2 * (means[:, :, None] - means[:, None])) / 2,
        (fourth * np.exp(-2j * sums)).real / 2,
        np.einsum("ntj,ntk->njk", cosines, cosines),
    ]
    contrasts = np.eye(count)[0] - np.eye(count)[1:]
    a, b, c = (kappa[:, None, None] ** 2 * (contrasts @ x @ contrasts.T) for x in terms)
    leads = kappa[:, None] * (cosines.sum(1) @ contrasts.T)

    def covariance(i, j):
        return a[:, i, j] + r**4 * b[:, i, j] - r**2 * c[:, i, j] + (1 + (i == j)) * own

    sds = [np.sqrt(covariance(i, i)) for i in range(count - 1)]
    z = [r * leads[:, i] / sd for i, sd in enumerate(sds)]
    wins = ndtr(z[0]) if count == 2 else bivariate_cdf(*z, covariance(0, 1) / (sds[0] * sds[1]))
    lapse = params["lapse"][:, None]
    return (1 - lapse) * np.maximum(wins, 1e-12 if count == 3 else 1e-300) + lapse / count


def log_likelihood(params, trials, settings):
    total = 0.0
    for count in settings["categories"]:
        own = trials["n_categories"] == count
        columns = (trials[name][own] for name in ("orientation", "kappa", "response"))
        total = total + np.log(probabilities(params, *columns, count)).sum(1)
    return total
