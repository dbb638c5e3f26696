"""The posterior as the sampler sees it: a density over *scores*, which start out standard normal.

A score is a point on the unconstrained scale, shifted and scaled. Most parameters are scaled to
their prior. A learner's noise parameters are scaled to what the residuals of the rest imply, so
the sampler hardly has to search for them. Either way the density is exact: a poor scaling costs
draws, never accuracy.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from jax.scipy.stats import norm
from jax.typing import ArrayLike

from noisecog.core import noise
from noisecog.core.declarations import Parameter
from noisecog.core.model import Kernel
from noisecog.core.problem import Problem
from noisecog.core.trials import Trials
from noisecog.engine.compiler import compiled
from noisecog.inference.moments import (
    Moments,
    Pairing,
    measure,
    normal_log_likelihood,
    pair_up,
    squared_innovations,
)
from noisecog.inference.surface import Surface


class Draw(NamedTuple):
    """A point on the unconstrained scale, and log(likelihood × prior) as a density over scores."""

    point: Array
    log_density: Array
    log_likelihood: Array


class Normal(NamedTuple):
    """Independent normals over a point."""

    mean: Any
    sd: Any


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Target:
    """A problem, with the centre and scale of each free parameter's prior.

    Attributes:
        prior: One participant's prior in a hierarchy, which replaces the problem's.
        surface: A random learner's expected predictions, for one sequence of outcomes.
        is_flat: Whether the prior only bounds the search, as for maximum likelihood.
        is_rough: Whether the model's cheap stand-in replaces its estimated likelihood.
        kept: How many equally weighted draws each half of a posterior keeps.
    """

    problem: Problem
    centre: Any
    scale: Any
    prior: Normal | None = None
    surface: Surface | None = None
    is_flat: bool = field(default=False, metadata={"static": True})
    is_rough: bool = field(default=False, metadata={"static": True})
    kept: int = field(default=0, metadata={"static": True})

    @property
    def size(self) -> int:
        """The length of a score."""
        return len(self.centre)

    @property
    def free_noise(self) -> tuple[Parameter, ...]:
        """A learner's free noise parameters, which come last in a point."""
        is_learner = self.problem.model.predict is not None
        return tuple(p for p in self.problem.free if is_learner and p in noise.PARAMETERS)

    @property
    def rule_size(self) -> int:
        """How many leading elements of a point the predictions depend on."""
        return self.size - len(self.free_noise)

    @property
    def log_likelihood(self) -> Kernel | None:
        """The kernel that is weighed."""
        model = self.problem.model
        return model.rough_log_likelihood if self.is_rough else model.log_likelihood

    def with_key(self, key: Array) -> Target:
        """An estimated likelihood is unbiased only if each draw has random numbers of its own."""
        if self.problem.model.rough_log_likelihood is None:
            return self
        return replace(self, problem=replace(self.problem, key=key))

    def point(self, score: Array) -> Array:
        """Scale a score, or its leading part, to the prior."""
        return self.centre + self.scale * jnp.pad(score, (0, self.size - len(score)))

    def log_prior(self, point: Array) -> Array:
        """Element by element."""
        if self.is_flat:
            return jnp.zeros_like(point)
        if self.prior is None:
            return self.problem.log_prior(point)
        return norm.logpdf(point, *self.prior)

    def footprint(self, trials: Trials) -> int:
        """How many numbers one evaluation keeps in play."""
        if self.surface is None and not self.is_rough:
            return self.problem.footprint(trials)
        return math.prod(trials["present"].shape[-2:])

    def predict(self, point: Array, trials: Trials) -> Array:
        """A learner's predictions."""
        if self.surface is not None:
            return self.surface.predict(point)
        return self.problem.call(self.problem.model.predict, self.problem.constrain(point), trials)

    def weigh(self, score: Array, trials: Trials, prediction: Array | None = None) -> Draw:
        """Evaluate one score. A learner's `prediction` may be known already."""
        problem, point, stretch = self.problem, self.point(score), self.scale
        if problem.model.predict is None:
            fit = problem.call(self.log_likelihood, problem.constrain(point), trials).sum()
        else:
            prediction = self.predict(point, trials) if prediction is None else prediction
            pairing = pair_up(trials, problem.settings)
            moments = measure(noise.residuals(prediction, trials, problem.settings), pairing)
            point, stretch = self._scale_noise(score, moments, pairing)
            fit = self._log_likelihood(point, prediction, trials, moments, pairing)
        total = fit + (self.log_prior(point) + jnp.log(stretch)).sum()
        # Parameters that break a model have no likelihood; they must not poison the others.
        usable = jnp.isfinite(total)
        total, fit = (jnp.where(usable, x, -jnp.inf) for x in (total, fit))
        return Draw(jnp.where(usable, point, self.centre), total, fit)

    def guess_autocorrelation(self, moments: Moments) -> Array:
        """Estimate φ."""
        return self._keep_plausible(noise.AUTOCORRELATION, moments.cross / (moments.leading + 1e-6))

    def guess_sd(self, squares: Array, pairing: Pairing) -> Array:
        """Estimate σ from a sum of squared innovations."""
        total = jnp.maximum(squares, 0.0) + 2 * noise.prior_variance(self.problem.settings)
        return self._keep_plausible(noise.SD, jnp.sqrt(total / (pairing.scored.sum() + 2)))

    def _log_likelihood(
        self, point: Array, prediction: Array, trials: Trials, moments: Moments, pairing: Pairing
    ) -> Array:
        params, settings = self.problem.constrain(point), self.problem.settings

        def trial_by_trial() -> Array:
            return noise.log_likelihood(prediction, params, trials, settings).sum()

        def from_moments() -> Array:
            squares = squared_innovations(moments, params[noise.AUTOCORRELATION.name])
            return normal_log_likelihood(squares, params[noise.SD.name], pairing)

        if settings.get("noise_df") is not None:
            return trial_by_trial()
        return jax.lax.cond(pairing.isolated.any(), trial_by_trial, from_moments)

    def _keep_plausible(self, parameter: Parameter, value: Array) -> Array:
        """Clip an estimate to where the prior has mass, or replace it by the fixed value."""
        if parameter.name in self.problem.fixed:
            return jnp.broadcast_to(self.problem.fixed[parameter.name], value.shape)
        index = self.problem.slices()[parameter.name].start
        reach = _REACH[parameter.name] * self.scale[index] * jnp.array([-1, 1])
        return jnp.clip(value, *self.problem.transform(parameter)(self.centre[index] + reach))

    def _scale_noise(self, score: Array, moments: Moments, pairing: Pairing) -> tuple[Array, Array]:
        """The point and its scales, with the noise parameters centred on their estimates."""
        phi = self.guess_autocorrelation(moments)
        sd = self.guess_sd(squared_innovations(moments, phi), pairing)
        estimates = {
            noise.SD.name: (sd, sd**2 / (2 * pairing.scored.sum() + 1)),
            noise.AUTOCORRELATION.name: (phi, (1 - phi**2) / (pairing.leading.sum() + 1)),
        }
        prior = self.prior or Normal(self.centre, self.scale)
        centres, scales = [self.centre[: self.rule_size]], [self.scale[: self.rule_size]]
        for index, parameter in enumerate(self.free_noise, start=self.rule_size):
            estimate, variance = estimates[parameter.name]
            # Likely values, mapped across. Near a bound the map is far from straight.
            ends = self._keep_plausible(
                parameter, estimate + jnp.sqrt(variance) * np.array([-2, 2])
            )
            low, high = self.problem.transform(parameter).inv(ends)
            place, from_data = (low + high) / 2, 1 / (((high - low) / 4) ** 2 + 1e-12)
            from_prior = prior.sd[index] ** -2
            precision = from_data + from_prior
            centres.append(((from_data * place + from_prior * prior.mean[index]) / precision)[None])
            scales.append(_CAUTION / jnp.sqrt(precision)[None])
        scale = jnp.concatenate(scales)
        return jnp.concatenate(centres) + scale * score, scale


# In prior scales. φ stops early because its transform steepens without limit near the bounds.
_REACH = {noise.SD.name: 10.0, noise.AUTOCORRELATION.name: 4.5}
# Importance sampling forgives a proposal that is too wide, but not one that is too narrow.
_CAUTION = 1.15


def make_target(problem: Problem) -> Target:
    """Measure each prior on a grid that is fine near zero and reaches far."""
    grid = 0.01 * np.sinh(np.linspace(-21, 21, 2**15 + 1))
    log_density = np.nan_to_num(_log_priors(problem, grid), nan=-np.inf, posinf=-np.inf)
    mass = np.exp(log_density - log_density.max(0)).T * np.gradient(grid)
    levels = np.array([0.02275, 0.5, 0.97725])  # Two SDs either side, were the prior normal.
    marks = [np.interp(levels * row.sum(), row.cumsum() - row / 2, grid) for row in mass]
    low, centre, high = np.reshape(marks, (-1, 3)).T
    return Target(problem, *jax.device_put((centre, (high - low) / 4)))


@compiled
def _log_priors(problem: Problem, grid: ArrayLike) -> Array:
    return jax.vmap(lambda value: problem.log_prior(jnp.full(problem.size, value)))(grid)
