"""A probit regression on the prior's log odds and the evidence, in NumPy."""

import numpy as np
from scipy.special import log_ndtr

from benchmarks.likelihoods.weighted_updating import regressors


def log_likelihood(params, trials, settings):
    slopes = np.stack([params[x] for x in ("intercept", "prior_slope", "evidence_slope")], 1)
    signs = 2 * trials["choice"].ravel() - 1
    return log_ndtr(slopes @ (signs * regressors(trials, settings))).sum(1)
