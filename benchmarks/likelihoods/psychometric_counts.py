"""The psychometric function's binomial likelihood."""

import numpy as np
from scipy.special import binom

from benchmarks.likelihoods.psychometric import of_counts


def log_likelihood(params, trials, settings):
    levels, shown, ones = (trials[x].ravel() for x in ("level", "presentations", "successes"))
    orders = np.log(binom(shown, ones)).sum()
    return orders + of_counts(params, levels, ones, shown - ones, settings)
