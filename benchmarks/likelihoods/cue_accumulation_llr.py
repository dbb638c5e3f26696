"""Two-choice accumulation of log-likelihood ratios."""

import numpy as np
from scipy.special import ndtr


def log_likelihood(params, trials, settings):
    llr = trials["llr"].reshape(-1, trials["llr"].shape[-1])
    lead = np.nansum(llr, 1) * (2 * trials["response"].ravel() - 1)
    cue_sd, response_sd, lapse = (params[x][:, None] for x in ("cue_sd", "response_sd", "lapse"))
    sd = np.sqrt((~np.isnan(llr)).sum(1) * cue_sd**2 + response_sd**2)
    return np.log(lapse / 2 + (1 - lapse) * ndtr(lead / sd)).sum(1)
