"""A regression on the log odds of reports, in NumPy."""

import numpy as np
from scipy.special import log_ndtr, logit


def regressors(trials, settings):
    """Shaped (3, trials)."""
    llr = trials["llr"].ravel()
    return np.stack(
        [np.ones_like(llr), logit(trials["prior"].ravel() / settings["prior_scale"]), llr]
    )


def log_likelihood(params, trials, settings):
    weights = np.stack([params[x] for x in ("bias", "prior_weight", "evidence_weight")], 1)
    given = trials["response"].ravel() / settings["scale"]
    report = given.clip(settings["clip"], 1 - settings["clip"])
    scores = (logit(report) - weights @ regressors(trials, settings)) / params["noise_sd"][:, None]
    is_censored = (np.abs(given - report) > 1e-9) & (settings["extremes"] == "censored")
    tails = log_ndtr(scores[:, is_censored] * np.sign(0.5 - report[is_censored])).sum(1)
    scores, report = scores[:, ~is_censored], report[~is_censored]
    constant = np.log(report * (1 - report) * settings["scale"] * np.sqrt(2 * np.pi)).sum()
    return tails - (scores**2).sum(1) / 2 - report.size * np.log(params["noise_sd"]) - constant
