"""The mean–variance analysis of repeated probability judgments (Sundh et al. 2023).

Each cell is one person's repeats of one query. Their variance is regressed on m(1 − m), where m is
their mean. A prior on responses makes the intercept negative.
"""

import numpy as np
from scipy import optimize


def regress(
    person: np.ndarray, mean: np.ndarray, variance: np.ndarray, people: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each person's (intercept, slope): by their own least squares, and from a mixed model.

    The `people` are numbered from 0. The mixed model has correlated random intercepts and slopes,
    and is fitted by REML. What cannot be estimated is NaN.
    """
    columns = np.stack([np.ones_like(mean), mean * (1 - mean), variance], axis=1)
    sums = np.zeros((people, 3, 3))
    np.add.at(sums, person, columns[:, :, None] * columns[:, None])
    xx, xy = sums[:, :2, :2], sums[:, :2, 2:]
    varies = np.linalg.det(xx) > 1e-10 * xx[:, 0, 0] ** 2
    own = np.where(varies[:, None], (np.linalg.pinv(xx) @ xy)[..., 0], np.nan)
    if varies.sum() < 3 or len(mean) <= 2 * len(sums) or not variance.any():
        return own, np.full_like(own, np.nan)
    return own, _mixed(xx, xy, sums[:, 2, 2].sum(), len(mean))


def interpret(intercept: np.ndarray, slope: np.ndarray) -> dict[str, np.ndarray]:
    """The Bayesian Sampler's N, d and β that give this line, or NaN if there is no solution."""
    samples = 1 / np.where(slope > 0, slope, np.nan)
    square = 1 + 4 * samples * intercept
    pull = (1 - np.sqrt(np.where(square > 0, square, np.nan))) / 2
    return {"samples": samples, "pull": pull, "beta": samples * pull / (1 - 2 * pull)}


def _mixed(xx: np.ndarray, xy: np.ndarray, yy: float, cells: int) -> np.ndarray:
    def solve(free: np.ndarray) -> tuple[float, np.ndarray]:
        """The profiled criterion and the coefficients, given the random effects' factor."""
        factor = np.array([[free[0], 0], [free[1], free[2]]])
        inner = np.eye(2) + factor.T @ xx @ factor
        shrink = factor @ np.linalg.solve(inner, factor.T[None])
        precision, target = (xx - xx @ shrink @ xx).sum(0), (xy - xx @ shrink @ xy).sum(0)
        common = np.linalg.solve(precision, target)
        squares = yy - (xy * (shrink @ xy)).sum() - (common * target).sum()
        volume = np.linalg.slogdet(inner)[1].sum() + np.linalg.slogdet(precision)[1]
        criterion = volume + (cells - 2) * np.log(max(squares, 1e-300))
        return criterion, (common + shrink @ (xy - xx @ common))[..., 0]

    options = {"xatol": 1e-7, "fatol": 1e-9, "maxiter": 4000}
    best = optimize.minimize(
        lambda x: solve(x)[0], [1, -1, 1], method="Nelder-Mead", options=options
    )
    return solve(best.x)[1]
