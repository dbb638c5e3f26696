"""The trial-level template's likelihood, for noise about zero."""

from scipy.special import log_ndtr


def log_likelihood(params, trials, settings):
    signal = trials["signal"].ravel() - settings["signal_origin"]
    drive = params["offset"][:, None] + params["sensitivity"][:, None] * signal
    drive += params["weight"] @ trials["noise"].reshape(len(signal), -1).T
    return log_ndtr((2 * trials["response"].ravel() - 1) * drive).sum(1)
