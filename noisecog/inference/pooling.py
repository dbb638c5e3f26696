"""Fitting a hierarchy, and renewing the individuals' draws wherever the group leaves them.

Draws begin as each person's own posterior. Where few of them count under the group's distribution,
that person is fitted again with the group's distribution, a little widened, as the prior.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro import diagnostics
from scipy import stats

from noisecog.core.problem import Problem
from noisecog.engine.batch import join, lanes, map_chunks, put, take
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type, floor_power_of_two
from noisecog.engine.keys import keys_for
from noisecog.engine.particles import effective_size
from noisecog.inference import hierarchy, summary, weights
from noisecog.inference.hierarchy import Chains, Draws, Population
from noisecog.inference.summary import Posterior
from noisecog.inference.target import Normal, Target

Refit = Callable[[Target, np.ndarray, Normal], Posterior]
"""`refit(target, rows, priors)` fits those rows again, each under its own prior."""

HIGHEST_R_HAT, FEWEST_DRAWS, MOST_DIVERGING, LARGEST_SHIFT = 1.02, 400, 0.01, 0.5
CHAINS = 4
_RENEWALS, _ATTEMPTS, _ENLARGEMENTS = 8, 6, 2
_LONG_STRIDE = 4
_USEFUL_SHARE = 0.35  # Of a row's draws.
_WIDENING, _MOST_NARROWING = 1.15, 0.5
# In units of one person's uncertainty. A narrower group would fall between the draws, or fasten on
# one that many people share.
_LEAST_SD = 0.25


class Checks(NamedTuple):
    """How far each quantity's draws can be trusted.

    Attributes:
        shift: How far the chance in the individuals' draws moves its mean, in posterior SDs.
    """

    r_hat: np.ndarray
    effective_draws: np.ndarray
    shift: np.ndarray


class Pooled(NamedTuple):
    """The group's chains, and each row's posterior under it."""

    chains: Chains
    posterior: Posterior


def draws_per_half(rows: int) -> int:
    """How many importance draws each row should keep."""
    return int(np.clip(floor_power_of_two(2**17 // rows), 256, 512))


def check(values: np.ndarray, half_gap: np.ndarray) -> Checks:
    """For draws shaped (chains, draws, ...)."""
    values, gap = np.asarray(values, float), half_gap.ravel() - half_gap.mean()
    scores = stats.zscore(values.reshape(len(gap), *values.shape[2:]))
    shift = np.abs(np.tensordot(gap, scores, 1)) / len(gap)
    return Checks(
        diagnostics.split_gelman_rubin(values), diagnostics.effective_sample_size(values), shift
    )


def status(checks: Checks, diverging: np.ndarray) -> np.ndarray:
    """Each quantity's gravest trouble, or `ok`."""
    troubles = {
        "the chains disagree": ~(checks.r_hat <= HIGHEST_R_HAT),
        "too few effective draws of the group": ~(checks.effective_draws >= FEWEST_DRAWS),
        "the chains diverged": np.full(checks.shift.shape, diverging.mean() > MOST_DIVERGING),
        "halves of the individuals' draws disagree": ~(checks.shift <= LARGEST_SHIFT),
    }
    return np.select(list(troubles.values()), list(troubles), "ok")


def pool(
    target: Target, population: Population, alone: Posterior, refit: Refit, seed: int
) -> Pooled:
    """From each row's own posterior to the group's, and to each row's under it."""
    stock, guide = _Stock(target, alone, refit), None
    population = population._replace(least_sd=_LEAST_SD * np.median(stock.draws.points.std(-1), 0))
    rng = np.random.default_rng(keys_for(seed, "group", ["guide"])[0])
    for renewal in range(_RENEWALS):
        guide = hierarchy.approximate(population, stock.draws, guide and guide.mean)
        vectors = guide.mean + rng.normal(size=(256, len(guide.mean))) @ guide.sd
        sites = hierarchy.as_sites(population, vectors)
        group = _predictive(population, sites["effects"], population.least_sd + np.exp(sites["sd"]))
        stale = _is_stale(np.asarray(_weigh(stock.draws, group._replace(sd=group.sd.mean(0)))))
        stale |= ~summary.is_trusted(stock.latest.quality) & (renewal == 0)
        if not stale.any() or renewal == _RENEWALS - 1:
            break
        stock.renew(np.flatnonzero(stale), group)

    assert guide is not None
    runs: list[Chains] = []
    stride = 1
    for attempt in range(_ATTEMPTS):
        keys = keys_for(seed, "group", range(attempt * CHAINS, (attempt + 1) * CHAINS))
        runs.append(hierarchy.run_chains(population, stock.draws, guide, keys, stride))
        chains = join(runs)
        checks = [check(x, chains.half_gap) for x in chains.sites.values()]
        # Stricter than the final status, which is of other combinations of the same effects.
        is_noisy = max(x.shift.max() for x in checks) > 0.8 * LARGEST_SHIFT
        do_agree = all((x.r_hat <= 1 + 0.75 * (HIGHEST_R_HAT - 1)).all() for x in checks)
        are_enough = all((x.effective_draws >= 1.25 * FEWEST_DRAWS).all() for x in checks)
        stale = _is_stale(chains.weights.mean(0), _USEFUL_SHARE / 2)
        is_lacking = (is_noisy or stale.any()) and attempt < _ENLARGEMENTS
        if do_agree and are_enough and not is_lacking:
            break
        # More chains cure a chance disagreement, but only longer ones cure slow mixing.
        if not do_agree and len(runs) > 1 and stride == 1:
            stride, runs = _LONG_STRIDE, []
        if is_lacking:
            effects, sd = (np.concatenate(chains.sites[name])[::8] for name in ("effects", "sd"))
            group, runs = _predictive(population, effects, sd), []
            if stale.any():
                stock.renew(np.flatnonzero(stale), group)
            if is_noisy:
                stock.enlarge(group)
    return Pooled(chains, stock.posterior(chains.weights.mean(0)))


@dataclass
class _Stock:
    """Every row's draws, and the fit that they last came from."""

    target: Target
    latest: Posterior
    refit: Refit
    draws: Draws = field(init=False)

    def __post_init__(self) -> None:
        self.latest = jax.tree.map(np.copy, self.latest)
        self._level = self.latest.quality.log_evidence.copy()  # Keeps the sums small in float32.
        points = _points(self.latest)
        size = lanes(points[0].size)
        priors = map_chunks(_log_priors, self.target.problem, points, size=size, label="Weighing")
        self.draws = Draws(points, -priors)
        self._rounds = 0

    def renew(self, rows: np.ndarray, group: Normal) -> None:
        """Replace these rows' draws."""
        put(self.draws, rows, self._fresh(rows, group))

    def enlarge(self, group: Normal) -> None:
        """Double everyone's draws."""
        self.draws = _side_by_side([self.draws, self._fresh(np.arange(len(self._level)), group)])

    def posterior(self, shares: np.ndarray) -> Posterior:
        """Each row's, given its draws' shares."""
        size, items = lanes(self.draws.points[0].size), (self.draws.points, shares)
        mean, low, high, sample = map_chunks(
            _summarize, self.target, items, size=size, label="Shrinking"
        )
        quality = self.latest.quality
        share = effective_size(shares) / shares.shape[1]
        # The draws were themselves resampled from only so many effective ones.
        worth = share * np.minimum(quality.effective_draws * self._fits, shares.shape[1])
        quality = quality._replace(effective_draws=worth)
        return self.latest._replace(mean=mean, low=low, high=high, sample=sample, quality=quality)

    @property
    def _fits(self) -> int:
        return self.draws.points.shape[-1] // (2 * self.target.kept)

    def _fresh(self, rows: np.ndarray, group: Normal) -> Draws:
        # A group that was judged from too few draws may be misplaced, so close in by steps.
        sd = np.maximum(_WIDENING * group.sd, _MOST_NARROWING * self.draws.points.std(-1))
        target, prior = self.target, take(Normal(group.mean, sd), rows)
        # A bank then covers these people's priors, and none of what the group has ruled out.
        centre, scale, rule = np.array(target.centre), np.array(target.scale), target.rule_size
        centre[:rule] = prior.mean.mean(0)[:rule]
        scale[:rule] = np.sqrt(prior.mean.var(0) + (prior.sd**2).mean(0))[:rule]
        parts = []
        for _ in range(self._fits):
            self._rounds += 1
            problem = replace(target.problem, key=target.problem.key + np.uint32(self._rounds))
            found = self.refit(
                replace(target, problem=problem, centre=centre, scale=scale), rows, prior
            )
            is_sound = np.isfinite(found.quality.log_evidence)
            put(self.latest, rows[is_sound], take(found, is_sound))
            points = _points(found)
            density = stats.norm.logpdf(points, prior.mean[..., None], prior.sd[..., None]).sum(1)
            level = found.quality.log_evidence - self._level[rows]
            parts.append(Draws(points, (level[:, None] - density).astype(points.dtype)))
        fresh = _side_by_side(parts)
        # Someone who has no likelihood anywhere near the group must not take it from everyone.
        failed = ~np.isfinite(fresh.log_weights).all(1)
        put(fresh, failed, take(self.draws, rows[failed]))
        return fresh


def _predictive(population: Population, effects: np.ndarray, sd: np.ndarray) -> Normal:
    """Where each row is expected, from draws of the group."""
    offsets = effects - effects.mean(0)
    covariance = np.einsum("mjd,mkd->jkd", offsets, offsets) / len(offsets)
    doubt = np.einsum("nj,jkd,nk->nd", population.design, covariance, population.design)
    found = population.design @ effects.mean(0), np.sqrt((sd**2).mean(0) + doubt)
    return Normal(*(x.astype(float_type()) for x in found))


def _is_stale(shares: np.ndarray, least: float = _USEFUL_SHARE) -> np.ndarray:
    return ~(effective_size(shares) >= least * shares.shape[1])


def _points(posterior: Posterior) -> np.ndarray:
    sample: Any = posterior.sample
    return np.ascontiguousarray(sample.reshape(len(sample), -1, sample.shape[-1]).swapaxes(1, 2))


def _side_by_side(parts: list[Draws]) -> Draws:
    """Half with half."""

    def interleave(*arrays: np.ndarray) -> np.ndarray:
        halves = np.concatenate([x.reshape(*x.shape[:-1], 2, -1) for x in arrays], axis=-1)
        return halves.reshape(*halves.shape[:-2], -1)

    return jax.tree.map(interleave, *parts)


@compiled
def _weigh(draws: Draws, group: Normal) -> Array:
    return jax.nn.softmax(hierarchy.log_terms(hierarchy.Powers.of(draws), group))


@compiled
def _log_priors(problem: Problem, points: Array) -> Array:
    return jax.vmap(jax.vmap(lambda point: problem.log_prior(point).sum(), 1))(points)


@compiled
def _summarize(target: Target, items: tuple[Array, Array]) -> tuple[Any, ...]:
    def one(points: Array, shares: Array) -> tuple[Any, ...]:
        sample = points.T[weights.resample(jnp.log(shares), 2 * target.kept)]
        found = summary.mean_and_interval(target.problem, points.T, shares, points.T)
        return *found, sample.reshape(2, target.kept, -1)

    return jax.vmap(one)(*items)
