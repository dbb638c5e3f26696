"""The one way in which a model with a likelihood is fitted."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from noisecog.core.model import Estimator
from noisecog.core.trials import Trials
from noisecog.engine.batch import floor_power_of_two, put, take
from noisecog.inference import adaptive, bank, mode, shortlist, starts, weights
from noisecog.inference.mode import Mode
from noisecog.inference.summary import FEWEST_DRAWS, Posterior, Quality
from noisecog.inference.target import Target

_ATTEMPTS = 3
_BANK_DRAWS_PER_MEMBER = 1024
_BANK_DRAWS = (2**15, 2**17)


class Status(StrEnum):
    """What became of one participant's fit."""

    OK = "ok"
    NO_LIKELIHOOD = "no parameters give these responses a likelihood"
    FEW_DRAWS = "too few effective draws"
    HALVES_DISAGREE = "independent halves of the draws disagree"
    MODE_NOT_CONVERGED = "the mode did not converge"


class Estimates(NamedTuple):
    """A batch of participants' results. What was not asked for, or cannot be had, is None."""

    posterior: Posterior | None
    mode: Mode | None

    @property
    def params(self) -> dict[str, Any]:
        """The estimate: the posterior mean where there is one, and otherwise the mode."""
        if self.posterior is not None:
            return self.posterior.mean
        assert self.mode is not None
        return self.mode.params

    def status(self) -> np.ndarray:
        """Each participant's gravest trouble, or `ok`."""
        troubles: dict[Status, Any] = {}
        if self.posterior is not None:
            quality = self.posterior.quality
            troubles[Status.NO_LIKELIHOOD] = ~np.isfinite(quality.log_evidence)
            troubles[Status.FEW_DRAWS] = ~(quality.effective_draws >= FEWEST_DRAWS)
            troubles[Status.HALVES_DISAGREE] = ~quality.halves_agree
        if self.mode is not None:
            lost = ~np.isfinite(self.mode.log_posterior)
            troubles.setdefault(Status.NO_LIKELIHOOD, lost)
            troubles[Status.MODE_NOT_CONVERGED] = lost | ~self.mode.converged
        return np.select(list(troubles.values()), list(map(str, troubles)), str(Status.OK))


@dataclass(frozen=True)
class Fitter:
    """Fits batches of participants from one group. No one's result depends on the batch.

    Attributes:
        shared: The trials whose inputs the whole group saw, if it has any in common.
        members: The size of the whole group, which decides how large a bank pays off.
        with_mode: Whether a posterior comes with its mode.
    """

    target: Target
    estimator: Estimator
    shared: Trials | None = None
    members: int = 1
    with_mode: bool = True

    def __call__(self, trials: Trials, keys: np.ndarray) -> Estimates:
        if self.estimator == "mode":
            return Estimates(None, mode.climb(self.target, trials, self._starts(trials)))
        posterior = self._posterior(trials, keys)
        if not (self.with_mode and self.target.problem.model.differentiable):
            return Estimates(posterior, None)
        return Estimates(posterior, mode.climb(self.target, trials, np.asarray(posterior.starts)))

    @cached_property
    def _bank(self) -> bank.Bank:
        assert self.shared is not None
        if self.estimator == "mode":
            return bank.build(self.target, self.shared, starts.BANK_DRAWS, starts.WIDTH)
        worthwhile = floor_power_of_two(self.members * _BANK_DRAWS_PER_MEMBER)
        return bank.build(self.target, self.shared, int(np.clip(worthwhile, *_BANK_DRAWS)))

    def _starts(self, trials: Trials) -> np.ndarray:
        if self.shared is None:
            return starts.from_prior(self.target, trials)
        return starts.from_bank(self.target, self._bank, trials)

    def _posterior(self, trials: Trials, keys: np.ndarray) -> Posterior:
        if self.shared is None:
            from_prior = weights.normal_halves(adaptive.SEEDS, self.target.size)
            seeds = np.broadcast_to(from_prior, (len(keys), *from_prior.shape))
            posterior, seeds = adaptive.refine(self.target, trials, keys, seeds)
        else:
            posterior, seeds = shortlist.score(self.target, self._bank, trials, keys)
        for attempt in range(1, _ATTEMPTS + 1):
            rows = np.flatnonzero(_needs_more(posterior.quality))
            if rows.size:
                fresh_keys = keys[rows] ^ np.uint32(attempt)
                refined = adaptive.refine(self.target, take(trials, rows), fresh_keys, seeds[rows])
                put((posterior, seeds), rows, refined)
        return posterior


def _needs_more(quality: Quality) -> np.ndarray:
    trusted = quality.halves_agree & (quality.effective_draws >= FEWEST_DRAWS)
    return np.isfinite(quality.log_evidence) & ~trusted
