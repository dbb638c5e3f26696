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
from noisecog.inference.summary import FEWEST_DRAWS, Case, Posterior, Quality
from noisecog.inference.target import Target

_ATTEMPTS = 3
_BANK_DRAWS_PER_MEMBER = 1024
_BANK_DRAWS = (2**15, 2**17)
# A small bank is enough for most, but a second one must repay its own compilation.
_LARGE_GROUP, _LARGE_BANK_DRAWS = 2048, 2**18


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
    """Fits batches of participants from one group. No one's result depends on the batch."""

    target: Target
    estimator: Estimator
    group: bank.Group
    with_mode: bool = True

    def __call__(self, cases: Case) -> Estimates:
        if self.estimator == "mode":
            return Estimates(
                None, mode.climb(self.target, cases.trials, self._starts(cases.trials))
            )
        posterior = self._posterior(cases)
        if not self.finds_mode:
            return Estimates(posterior, None)
        found = mode.climb(self.target, cases.trials, np.asarray(posterior.starts))
        return Estimates(posterior, found)

    @property
    def finds_mode(self) -> bool:
        wanted = self.with_mode and self.target.problem.model.differentiable
        return wanted or self.estimator == "mode"

    @cached_property
    def _banks(self) -> list[bank.Bank]:
        """In the order in which they are tried."""
        if self.group.shared is None:
            return []
        if self.estimator == "mode":
            return [bank.build(self.target, self.group, starts.BANK_DRAWS, starts.WIDTH)]
        worthwhile = floor_power_of_two(self.group.size * _BANK_DRAWS_PER_MEMBER)
        sizes = [int(np.clip(worthwhile, *_BANK_DRAWS))]
        if self.group.size >= _LARGE_GROUP:
            sizes = [_BANK_DRAWS[0], _LARGE_BANK_DRAWS]
        possible = {min(size, bank.most_draws(self.group.shared)) for size in sizes}
        return [bank.build(self.target, self.group, size) for size in sorted(possible)]

    def _starts(self, trials: Trials) -> np.ndarray:
        if not self._banks:
            return starts.from_prior(self.target, trials)
        return starts.from_bank(self.target, self._banks[0], trials)

    def _posterior(self, cases: Case) -> Posterior:
        """Everyone gets the first source of draws, and the next for as long as they need more."""
        attempts = max(_ATTEMPTS, self.target.size // 2)  # More dimensions take longer to learn.
        sources = [*self._banks, *[None] * attempts]
        from_prior = weights.normal_halves(adaptive.SEEDS, self.target.size)
        rows = np.arange(len(cases.key))
        seeds = np.broadcast_to(from_prior, (len(rows), *from_prior.shape))
        for attempt, source in enumerate(sources):
            batch = take(cases, rows)._replace(key=cases.key[rows] ^ np.uint32(attempt))
            if source is None:
                latest, seeds = adaptive.refine(self.target, batch, seeds)
            else:
                latest, seeds = shortlist.score(self.target, source, batch)
            if attempt == 0:
                posterior = latest
            put(posterior, rows, latest)
            again = _needs_more(latest.quality)
            if not again.any():
                break
            rows, seeds = rows[again], seeds[again]
        return posterior


def _needs_more(quality: Quality) -> np.ndarray:
    trusted = quality.halves_agree & (quality.effective_draws >= FEWEST_DRAWS)
    return np.isfinite(quality.log_evidence) & ~trusted
