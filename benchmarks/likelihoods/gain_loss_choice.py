"""Choices of a gamble or a sure amount, in NumPy."""

import numpy as np

from benchmarks.likelihoods.risky_choice import chance_of_b, score


def log_likelihood(params, trials, settings):
    gain, loss, sure = (trials[name].ravel() for name in ("gain", "loss", "sure"))
    win = trials["gain_probability"].ravel() / settings["probability_scale"]
    outcomes, chances = np.c_[sure, gain, -np.abs(loss)], np.c_[-np.ones_like(win), win, 1 - win]
    return score(chance_of_b(params, outcomes, chances, settings), trials)
