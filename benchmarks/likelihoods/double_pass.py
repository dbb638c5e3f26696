"""The double-pass likelihood, for stimuli that are each shown twice."""

import numpy as np
from scipy.special import ndtr, owens_t


def log_likelihood(params, trials, settings):
    order = np.argsort(trials["stimulus"], axis=None)
    signal = trials["signal"].ravel()[order][::2] - settings["signal_origin"]
    ones = trials["response"].ravel()[order].reshape(-1, 2).sum(1)
    drive = params["offset"][:, None] + params["sensitivity"][:, None] * signal
    share = params["bias_share"][:, None]
    unlike = 2 * owens_t(drive, np.sqrt((1 - share) / (1 + share)))
    probability = np.where(ones == 1, unlike, ndtr((ones - 1) * drive) - unlike)
    return np.log(np.maximum(probability, 1e-30)).sum(1)
