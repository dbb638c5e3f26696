"""The perceptual template's likelihood."""

import numpy as np
from scipy.special import ndtr, xlogy


def log_likelihood(params, trials, settings):
    conditions = (trials["contrast"] + 1j * trials["external_noise"]).ravel()
    conditions, cell = np.unique(conditions, return_inverse=True)
    right = np.bincount(cell, trials["correct"].ravel())
    p = {name: x[:, None] for name, x in params.items()}
    signal = (p["gain"] * conditions.real) ** p["exponent"]
    outer, additive = (x ** (2 * p["exponent"]) for x in (conditions.imag, p["equivalent_noise"]))
    variance = outer + p["multiplicative_noise"] ** 2 * (signal**2 + outer) + additive
    z = signal / np.sqrt(variance * (2 if settings["procedure"] == "two-interval" else 4))
    error = p["lapse"] / 2 + (1 - p["lapse"]) * ndtr(-z)
    return (xlogy(right, 1 - error) + xlogy(np.bincount(cell) - right, error)).sum(1)
