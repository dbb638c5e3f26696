"""The exemplar-based random walk, trial by trial, for all draws at once."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats


def sums(params: Mapping[str, np.ndarray], trials: Mapping, settings: Mapping) -> np.ndarray:
    """S_A and S_B, shaped (2, trials, draws)."""
    stimuli = trials["stimulus"].reshape(trials["feedback"].size, -1)
    items, places = np.unique(stimuli, axis=0, return_inverse=True)
    weights = params["sensitivity"].reshape(len(params["decay"]), -1).T
    if settings["attention"] == "shared":
        weights = weights * settings["feature_scale"][0] / np.c_[list(settings["feature_scale"])]
    gaps = np.abs(items[:, None] - items)[..., None] * weights
    similarity = np.exp(-np.linalg.norm(gaps, 2 if settings["metric"] == "euclidean" else 1, 2))
    active, found = np.zeros((2, *similarity.shape[1:])), []
    for place, label in zip(places, trials["feedback"].ravel(), strict=True):
        found.append(active[:, place].copy())
        active *= params["decay"]
        if not np.isnan(label):
            active[int(label)] += similarity[place]
    return np.stack(found, 1)


def walk(p: Any, upper: Any, lower: Any) -> tuple[np.ndarray, np.ndarray]:
    """P(A) and E[N], by the gambler's ruin."""
    is_even, is_up = np.abs(p - 0.5) < 1e-7, p > 0.5
    ratio = np.where(is_even, 0.5, np.minimum(p, 1 - p) / np.maximum(p, 1 - p))
    along = (1 - ratio ** np.where(is_up, lower, upper)) / (1 - ratio ** (upper + lower))
    p_a = np.where(is_even, lower / (upper + lower), np.where(is_up, along, 1 - along))
    steps = ((upper + lower) * p_a - lower) / np.where(is_even, 1.0, 2 * p - 1)
    return p_a, np.where(is_even, upper * lower, steps)


def log_likelihood(
    params: Mapping[str, np.ndarray], trials: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> np.ndarray:
    for_a, for_b = sums(params, trials, settings) + 1e-9
    lower = 2 * params["threshold"] * params["bias"]
    p_a, steps = walk(for_a / (for_a + for_b), 2 * params["threshold"] - lower, lower)
    p = np.where(trials["response"].reshape(-1, 1) == 0, p_a, 1 - p_a)
    total = np.log(params["lapse"] / 2 + (1 - params["lapse"]) * p).sum(0)
    if settings["times"] == "no":
        return total
    step = params["step_time"] + 1 / (for_a + for_b + params["background"])
    mean, spread = params["t0"] + params["time_scale"] * steps * step, params["rt_spread"]
    log_rt = np.log(trials["rt"].reshape(-1, 1) / settings["second"])
    return total + (stats.norm.logpdf(log_rt, np.log(mean) - spread**2 / 2, spread) - log_rt).sum(0)
