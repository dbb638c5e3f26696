"""The baseline for models that are not learners: one participant at a time, in NumPy and SciPy.

It finds the mode with L-BFGS-B, then weighs draws from a Student-t that starts from the curvature
there, until they are worth as many as noisecog asks for. Everything is vectorised over the draws.
"""

from importlib import import_module
from typing import NamedTuple

import jax
import numpy as np
from scipy import optimize, special, stats

from noisecog.inference.adaptive import LEAN
from noisecog.inference.target import make_target
from noisecog.workflows.choices import Setup
from noisecog.workflows.simulation import as_columns

_SCORES = np.linspace(-12, 12, 4801)
_STARTS, _ROUNDS, _STEP = 4, 10, 1e-5


class Fit(NamedTuple):
    means: dict[str, float]
    log_evidence: float


class Loop:
    """Priors and transforms are read from tables, which are made once from the model's own."""

    def __init__(self, setup: Setup) -> None:
        self.setup, self.problem = setup, setup.problem
        name = self.problem.model.name.replace("-", "_")
        self.module = import_module(f"benchmarks.likelihoods.{name}")
        target = make_target(self.problem)
        with jax.enable_x64(True):
            points = np.asarray(target.centre) + np.asarray(target.scale) * _SCORES[:, None]
            self.values = setup.restore(jax.vmap(self.problem.constrain)(points))
            self.log_priors = np.asarray(jax.vmap(self.problem.log_prior)(points))
        self.log_priors = np.nan_to_num(self.log_priors, nan=-1e9, neginf=-1e9)
        self.log_priors += np.log(np.asarray(target.scale))
        self.places, self.size = self.problem.slices(), target.size
        self.shapes = {p.name: self.problem.shape(p) for p in self.problem.model.parameters}

    def fit(self, trials: dict[str, np.ndarray], rng: np.random.Generator) -> Fit:
        exact = self.module.log_likelihood
        smooth = getattr(self.module, "rough_log_likelihood", exact)

        def cost(score: np.ndarray) -> tuple[float, np.ndarray]:
            moved = score + _STEP * np.eye(self.size + 1, self.size, -1)
            values = -self._log_density(smooth, moved, trials)
            return values[0], (values[1:] - values[0]) / _STEP

        starts = rng.normal(
            size=(1 if self.problem.model.is_regular(self.setup.settings) else _STARTS, self.size)
        )
        runs = [optimize.minimize(cost, x / 2, jac=True, method="L-BFGS-B") for x in starts]
        centre = min(runs, key=lambda run: run.fun).x
        hessian = optimize.approx_fprime(centre, lambda x: cost(x)[1], 1e-3).reshape(self.size, -1)
        bends, axes = np.linalg.eigh((hessian + hessian.T) / 2)
        shape, count = axes / np.maximum(bends, 0.25) @ axes.T, 2 * LEAN.draws
        for _ in range(_ROUNDS):
            proposal = stats.multivariate_t(centre, shape, max(6, 2 * self.size))
            scores = proposal.rvs(count, rng).reshape(count, -1)
            log_weights = self._log_density(exact, scores, trials) - proposal.logpdf(scores)
            shares = special.softmax(log_weights)
            if (worth := 1 / (shares**2).sum()) >= LEAN.wanted:
                break
            trust = worth / (worth + 5 * self.size)
            offsets = scores - shares @ scores
            centre = centre + trust * (shares @ scores - centre)
            shape = shape + trust * ((offsets.T * shares) @ offsets - shape)
            count = int(min(1.2 * count * LEAN.wanted / worth, 4 * count, 8192))
        means = {x: shares @ values for x, values in as_columns(self._params(scores)).items()}
        return Fit(means, special.logsumexp(log_weights) - np.log(len(scores)))

    def _params(self, scores: np.ndarray) -> dict[str, np.ndarray]:
        found = {}
        for name, table in self.values.items():
            if name in self.places:
                table = _look_up(table.reshape(len(table), -1), scores[:, self.places[name]])
                found[name] = table.reshape(len(scores), *self.shapes[name])
            else:
                found[name] = np.broadcast_to(table[0], (len(scores), *self.shapes[name]))
        return found

    def _log_density(self, likelihood, scores: np.ndarray, trials: dict) -> np.ndarray:
        with np.errstate(all="ignore"):
            fit = likelihood(self._params(scores), trials, self.setup.settings)
        total = fit + _look_up(self.log_priors, scores).sum(1)
        return np.where(np.isfinite(total) & (np.abs(scores) < _SCORES[-1]).all(1), total, -1e12)


def _look_up(table: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Linear interpolation of each column of `table` at that column of `scores`."""
    place = np.clip((scores - _SCORES[0]) / (_SCORES[1] - _SCORES[0]), 0, len(table) - 1.001)
    row, column = place.astype(int), np.arange(table.shape[1])
    return table[row, column] + (place - row) * (table[row + 1, column] - table[row, column])
