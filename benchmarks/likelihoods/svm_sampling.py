"""SVM-Sampling, with scikit-learn solving one machine for each distinct cost and kernel."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit
from sklearn.svm import SVC


def game_kernel(games: np.ndarray, others: np.ndarray, sharing: float) -> np.ndarray:
    left, right = games[:, None, 0] == others[:, 0], games[:, None, 1] == others[:, 1]
    return sharing * left + sharing * right + (1 - 2 * sharing) * (left & right)


def evidence(
    among: np.ndarray, to_probes: np.ndarray, is_a: np.ndarray, cost: float, tolerance: float = 1e-6
) -> np.ndarray:
    """S_A and S_B, from the kernel among the items and from them to the probes."""
    machine = SVC(C=cost, kernel="precomputed", tol=tolerance).fit(among, is_a)
    signed, bias = machine.dual_coef_[0], machine.intercept_[0]
    sides = [
        np.maximum(x * signed, 0) @ to_probes[machine.support_] + max(x * bias, 0) for x in (1, -1)
    ]
    return np.stack(sides)


def log_likelihood(
    params: Mapping[str, np.ndarray], trials: Mapping[str, np.ndarray], settings: Mapping[str, Any]
) -> np.ndarray:
    feedback, response = trials["feedback"].ravel(), trials["response"].ravel()
    stimuli, is_test = trials["stimulus"].reshape(len(feedback), -1), np.isnan(feedback)
    items, is_a = stimuli[~is_test], feedback[~is_test] == 0
    scored = is_test | (settings["scored_trials"] == "all")
    is_game = settings["kernel"] == "game"
    if is_game:
        items, is_a = np.vstack([items, items[:, ::-1]]), np.append(is_a, ~is_a)
    stretch = settings["feature_scale"][0] / np.array(settings["feature_scale"])

    def kernel(others: np.ndarray, shape: float) -> np.ndarray:
        if is_game:
            return game_kernel(items, others, shape)
        return np.exp(-shape * cdist(items * stretch, others * stretch, "sqeuclidean"))

    pairs = np.stack([params["cost"], params["sharing" if is_game else "epsilon"]], 1)
    machines, which = np.unique(pairs, axis=0, return_inverse=True)
    sums = [evidence(kernel(items, x), kernel(stimuli[scored], x), is_a, c) for c, x in machines]
    for_a, for_b = np.log(np.maximum(np.stack(sums, 1), 1e-30))
    p = expit(params["gamma"][:, None] * ((for_a - for_b) * (1 - 2 * response[scored]))[which])
    return np.log(params["lapse"][:, None] / 2 + (1 - params["lapse"][:, None]) * p).sum(1)
