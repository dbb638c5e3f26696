"""The linear amplifier's likelihood: a perceptual template that is linear."""

import numpy as np

from benchmarks.likelihoods import perceptual_template


def log_likelihood(params, trials, settings):
    linear = {"exponent": np.ones(1), "multiplicative_noise": np.zeros(1)}
    return perceptual_template.log_likelihood({**params, **linear}, trials, settings)
