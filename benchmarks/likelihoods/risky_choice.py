"""Choices between gambles, in NumPy. Every outcome must have its probability."""

import numpy as np
from scipy.special import ndtr, softmax


def advantage(outcomes, chances, curvature, aversion):
    """V_B − V_A for each curvature. The outcomes are over x_max, and A's chances are negative."""
    total = np.zeros((len(curvature), len(outcomes)))
    for outcome, chance in zip(outcomes.T, chances.T, strict=True):
        if (weight := chance * np.sign(outcome)).any():
            part = weight * np.exp(curvature[:, None] * np.log(np.abs(outcome) + (outcome == 0)))
            total += part * np.where(outcome < 0, aversion, 1.0) if (outcome < 0).any() else part
    return total


def chance_of_b(params, outcomes, chances, settings):
    """Shaped (draws, trials)."""
    outcomes, curvature = outcomes / settings["largest_outcome"], params["curvature"]
    aversion = params["loss_aversion"] if settings["mixed"] == "yes" else np.ones_like(curvature)
    noise = settings["noise"]
    if noise in ("tremble", "fechner"):
        lead = advantage(outcomes, chances, curvature, aversion[:, None])
        intends = ndtr(lead / params["noise_sd"][:, None]) if noise == "fechner" else _step(lead)
    else:  # By brute force over the curvature.
        nodes, intends = np.linspace(-5, 5, 20_001), []
        for draw, sd in enumerate(params["preference_sd"]):
            lead = advantage(
                outcomes, chances, curvature[draw] * np.exp(sd * nodes), aversion[draw]
            )
            each = ndtr(lead / params["noise_sd"][draw]) if noise == "both" else _step(lead)
            intends.append(softmax(-(nodes**2) / 2) @ each)
    return 0.5 + (1 - params["tremble"][:, None]) * (np.asarray(intends) - 0.5)


def score(chance, trials):
    return np.log(np.where(trials["choice"].ravel() == 1, chance, 1 - chance)).sum(1)


def log_likelihood(params, trials, settings):
    outcomes = np.concatenate([trials["outcome_a"], trials["outcome_b"]], -1)
    chances = np.concatenate([-trials["probability_a"], trials["probability_b"]], -1)
    outcomes, chances = (x.reshape(-1, x.shape[-1]) for x in (outcomes, chances))
    chances = chances / settings["probability_scale"]
    return score(chance_of_b(params, outcomes, chances, settings), trials)


def _step(lead):
    return (1 + np.sign(lead)) / 2
