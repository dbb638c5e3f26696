"""The noisy learner's likelihood: a particle filter, and its normal approximation."""

import numpy as np
from scipy.special import expit, log_expit


def log_likelihood(params, trials, settings, rng=None):
    """Arrays are shaped (draws, blocks, particles). Only uneven clouds are resampled."""
    rng, count = rng or np.random.default_rng(), settings["particles"]
    p = {name: x[:, None, None] for name, x in params.items()}
    shape = (len(p["learning_rate"]), len(trials["response"]), count)
    values, weights = np.full((2, *shape), 0.5), np.full(shape, 1 / count)
    total = np.zeros(shape[0])
    for side, previous, is_free, rewards, rates in _steps(p, trials, settings):
        lean = p["inverse_temperature"] * (values[1] - values[0]) + p["repetition"] * previous
        weights *= np.where(is_free, expit(side * lean) + 1e-26, 1.0)
        evidence = weights.sum(-1, keepdims=True)
        weights /= evidence
        total += np.log(evidence).sum((1, 2))

        due = (weights**2).sum(-1) > 2 / count
        ends = np.ceil(weights[due].cumsum(1) * count - rng.random((due.sum(), 1))).astype(int)
        ends[:, -1] = count
        copies = np.diff(np.minimum(ends, count), prepend=0).ravel()
        values[:, due] = np.repeat(values[:, due].reshape(2, -1), copies, 1).reshape(2, -1, count)
        weights[due] = 1 / count

        errors = rewards - values
        sd = p["learning_noise"] * (np.abs(errors) if settings["scaling"] == "weber" else 1)
        values += rates * errors + sd * rng.standard_normal(values.shape)
    return total


def rough_log_likelihood(params, trials, settings):
    """An assumed-density filter of the two values' means, variances and covariance."""
    p = {name: x[:, None, None] for name, x in params.items()}
    beta = p["inverse_temperature"]
    means = np.full((2, len(beta), len(trials["response"]), 1), 0.5)
    variances, covariance, total = 0 * means, 0 * means[0], 0.0
    for side, previous, is_free, rewards, rates in _steps(p, trials, settings):
        links = np.stack([covariance - variances[0], variances[1] - covariance])
        flatten = (1 + np.pi / 8 * beta**2 * (links[1] - links[0])) ** -0.5
        lean = flatten * side * (beta * (means[1] - means[0]) + p["repetition"] * previous)
        total += (is_free * log_expit(lean)).sum((1, 2))

        surprise = is_free * expit(-lean)
        narrowing = (flatten * beta) ** 2 * surprise * (1 - surprise)
        means = means + links * side * flatten * beta * surprise
        variances, errors = variances - narrowing * links**2, rewards - means
        added = errors**2 + variances if settings["scaling"] == "weber" else 1
        means = means + rates * errors
        variances = (1 - rates) ** 2 * variances + p["learning_noise"] ** 2 * added
        covariance = (1 - rates).prod(0) * (covariance - narrowing * links.prod(0))
    return total


def _steps(p, trials, settings):
    low, high = settings["lowest_reward"], settings["highest_reward"]
    other = p["unchosen_rate" if settings["rates"] == "separate" else "learning_rate"]
    previous = 0.0
    for t in range(trials["response"].shape[1]):
        now = {name: x[:, t, None] for name, x in trials.items()}
        is_played = np.stack([now["response"] == 0, now["response"] == 1])[:, None]
        rewards = (np.stack([now["reward_1"], now["reward_2"]])[:, None] - low) / (high - low)
        is_seen = is_played | (now["partial"] == 0) & (settings["feedback"] == "full")
        side, rates = 2 * now["response"] - 1, np.where(is_played, p["learning_rate"], other)
        yield side, previous, now["forced"] == 0, np.where(is_seen, rewards, 0.5), rates
        previous = side
