"""Log-normal reports about a posterior median, in NumPy."""

import numpy as np
from scipy.integrate import cumulative_simpson


def gaussian_median(elapsed, mean, sd):
    """Of N(T; mean, sd) / T above each `elapsed`, for one mean and SD."""
    ends = np.maximum(elapsed, mean - 7 * sd), np.maximum(elapsed, mean) + 7 * sd
    totals = np.geomspace(*ends, 2001, axis=-1)
    squares = ((totals - mean) / sd) ** 2
    mass = cumulative_simpson(np.exp((squares.min(-1, keepdims=True) - squares) / 2), initial=0)
    return np.array([np.interp(m[-1] / 2, m, t) for m, t in zip(mass, totals, strict=True)])


def sample_median(elapsed, totals):
    reached = np.sort([x for x in totals if x >= elapsed])
    mass = np.cumsum(1 / reached)
    return reached[mass >= mass[-1] / 2 * (1 - 1e-12)][0] if reached.size else np.nan


def log_likelihood(params, trials, settings):
    elapsed, reports = trials["elapsed"].ravel(), np.log(trials["response"].ravel())
    if settings["family"] == "power-law":
        logs = np.log(elapsed) + np.log(2) / params["exponent"][:, None]
    elif settings["family"] == "erlang":
        logs = np.log(elapsed + np.log(2) * params["erlang_scale"][:, None])
    elif settings["family"] == "gaussian":
        priors = zip(params["prior_mean"], params["prior_sd"], strict=True)
        logs = np.log([gaussian_median(elapsed, *prior) for prior in priors])
    else:
        logs = np.log([[sample_median(t, settings["totals"]) for t in elapsed]])
    variance, squares = params["noise_sd"] ** 2, ((reports - logs) ** 2).sum(1)
    return -(squares / variance + reports.size * np.log(2 * np.pi * variance)) / 2 - reports.sum()
