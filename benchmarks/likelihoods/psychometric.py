"""The psychometric function's likelihood, for single trials."""

import numpy as np
from scipy.special import expit, ndtr, xlogy


def log_likelihood(params, trials, settings):
    levels, cell = np.unique(trials["level"].ravel(), return_inverse=True)
    ones = np.bincount(cell, trials["response"].ravel())
    return of_counts(params, levels, ones, np.bincount(cell) - ones, settings)


def of_counts(params, levels, ones, zeros, settings):
    p = {name: x[:, None] for name, x in params.items()}
    if settings["axis"] == "log":
        z = np.log(levels / p["threshold"]) / p["log_spread"]
    else:
        z = (levels - p["threshold"]) / p["spread"]
    z = z if settings["direction"] == "rising" else -z
    curve = {"normal": ndtr, "logistic": expit}[settings["curve"]]
    psi = p["guess"] + (1 - p["guess"] - p["lapse"]) * curve(z)
    return (xlogy(ones, psi) + xlogy(zeros, 1 - psi)).sum(1)
