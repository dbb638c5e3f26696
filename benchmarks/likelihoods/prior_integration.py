"""Responses that shrink towards a prior's mean, in NumPy."""

import numpy as np
from scipy.special import softmax
from scipy.stats import norm


def log_likelihood(params, trials, settings):
    stimulus, response, level, blur, cue_shown = (
        trials[x].ravel() for x in ("stimulus", "response", "reliability", "blur", "cue_shown")
    )
    motor = params["motor_sd"][:, None]
    sensory = params["sensory_sd"].reshape(len(motor), -1)[:, level.astype(int)] * blur
    means = params["prior_mean"].reshape(len(motor), -1)
    sds = (settings["prior_sd"] or stimulus.std()) * np.array(settings["mixture_widths"])
    if means.shape[1] > 1:
        shares = np.array(settings["mixture_weights"]) / sum(settings["mixture_weights"])
        draws = zip(sensory, motor, means, strict=True)
        return np.array([_mixture(stimulus, response, cue_shown, *x, sds, shares) for x in draws])
    weight = cue_shown * sds**2 / (sds**2 + sensory**2)
    error, variance = (
        response - means - weight * (stimulus - means),
        (weight * sensory) ** 2 + motor**2,
    )
    return -(error**2 / variance + np.log(2 * np.pi * variance)).sum(1) / 2


def _mixture(stimulus, response, cue_shown, sensory, motor, means, sds, shares):
    """By brute force over the sensory noise."""
    noise = np.linspace(-7, 7, 2001)[:, None]
    sensed, spread = (stimulus + sensory * noise)[..., None], np.hypot(sds, sensory[:, None])
    posterior = softmax(np.log(shares) + norm.logpdf(sensed, means, spread), -1)
    estimate = (posterior * (means + (sds / spread) ** 2 * (sensed - means))).sum(-1)
    estimate = np.where(cue_shown == 1, estimate, shares @ means)
    return np.log((softmax(-(noise**2) / 2) * norm.pdf(response, estimate, motor)).sum(0)).sum()
