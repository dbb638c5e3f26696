"""The one way in which a model with a likelihood is fitted."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

import numpy as np

from noisecog.core.model import Estimator
from noisecog.core.trials import Trials
from noisecog.engine.batch import compile_ahead, join, put, take
from noisecog.engine.compiler import share
from noisecog.engine.hardware import breadth
from noisecog.inference import adaptive, bank, laplace, mode, peaks, shortlist, starts, surface
from noisecog.inference.mode import Mode
from noisecog.inference.summary import FEWEST_DRAWS, Case, Posterior, Quality, is_trusted
from noisecog.inference.target import Target

KEPT_SURFACES = 8
"""On two cores. Held-out blocks and split halves fit the same people again, and reuse theirs."""
_ATTEMPTS = 3
_MOST_LEAN = 6  # Parameters. More need more draws to learn their shape.
_BANK_DRAWS = 2**17  # For few people as for many, so that both share their compiled code.
_ENOUGH_DRAWS = {1: 2**14, 2: 2**16}  # By the number of parameters.
# A small bank is enough for most, but a second one must repay its own compilation.
_LARGE_GROUP, _LARGE_GROUPS_DRAWS = 2048, (2**15, 2**18)
_SOME_NEED_MORE = 64  # In a group of this size, the bank seldom serves everyone.


Source = Callable[[Case, Any], tuple[Posterior, np.ndarray]]
"""Gives posteriors and seeds, from participants and any earlier seeds."""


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
        flat_mode: Whether the mode that follows a posterior is that of the likelihood alone.
    """

    target: Target
    estimator: Estimator
    group: bank.Group
    with_mode: bool = True
    flat_mode: bool = False

    def __call__(self, cases: Case, with_mode: bool = True) -> Estimates:
        if self._lacks_surface:
            return self._by_sequence(cases, with_mode)
        target = replace(
            self._target, is_flat=self.estimator == "maximum likelihood", is_rough=self._has_rough
        )
        is_sought = self.estimator != "posterior" or (with_mode and self.finds_mode and target.size)
        if self.estimator == "posterior":
            target = replace(target, is_flat=self.flat_mode)
        if is_sought and not self._is_regular:
            self._rehearse(partial(mode.rehearse, target, cases.trials))
        if self.estimator != "posterior":
            return Estimates(None, self._climb(target, cases, self._starts(target, cases)))
        posterior = self._posterior(cases)
        if not is_sought:
            return Estimates(posterior, None)
        points = np.asarray(posterior.starts)[:, : 1 if self._is_regular else None]
        return Estimates(posterior, self._climb(target, cases, points))

    def release(self) -> None:
        """Let go of the banks. They are built again if they are needed."""
        for name in ("_target", "_banks", "_by_inputs"):
            vars(self).pop(name, None)

    @property
    def finds_mode(self) -> bool:
        model = self.target.problem.model
        wanted = self.with_mode and (model.differentiable or model.is_random)
        return wanted or self.estimator != "posterior"

    @property
    def _has_rough(self) -> bool:
        return self.target.problem.model.rough_log_likelihood is not None

    @property
    def _is_regular(self) -> bool:
        problem = self.target.problem
        return problem.model.is_regular(problem.settings) and self.target.size > 0

    @property
    def _lacks_surface(self) -> bool:
        return self.target.problem.model.is_random and self._target.surface is None

    @cached_property
    def _target(self) -> Target:
        if self.target.problem.model.is_random and self.group.shared is not None:
            return _with_surface(self.target, self.group.shared)
        return self.target

    @cached_property
    def _banks(self) -> list[bank.Bank]:
        """In the order in which they are tried."""
        if self.group.shared is None:
            return []
        if self.estimator != "posterior":
            return [bank.build(self._target, self.group, starts.BANK_DRAWS, starts.WIDTH)]
        sizes = _LARGE_GROUPS_DRAWS if self.group.size >= _LARGE_GROUP else [_BANK_DRAWS]
        enough = _ENOUGH_DRAWS.get(self.target.rule_size, max(sizes))
        possible = {min(size, bank.most_draws(self.group.shared), enough) for size in sizes}
        return [bank.build(self._target, self.group, size) for size in sorted(possible)]

    @cached_property
    def _by_inputs(self) -> dict[bytes, Self]:
        return {}

    @cached_property
    def _rehearsed(self) -> set[str]:
        return set()

    def _rehearse(self, work: partial[Any]) -> None:
        """Once for all of a group's batches."""
        if work.func.__name__ not in self._rehearsed:
            self._rehearsed.add(work.func.__name__)
            compile_ahead(work)

    def _by_sequence(self, cases: Case, with_mode: bool) -> Estimates:
        """A random learner needs a surface for each sequence of outcomes."""
        seen, firsts, kinds = bank.sequences(self.target, cases.trials)
        kept, parts = self._by_inputs, []
        for kind, first in enumerate(firsts):
            if (inputs := seen[first].tobytes()) not in kept:
                if len(kept) >= KEPT_SURFACES * breadth():
                    del kept[next(iter(kept))]
                target = _with_surface(self.target, take(cases.trials, first))
                kept[inputs] = replace(self, target=target)
            parts.append(kept[inputs](take(cases, kinds == kind), with_mode))
        order = np.argsort(np.argsort(kinds, kind="stable"))
        return take(join(parts), order)

    def _climb(self, target: Target, cases: Case, points: np.ndarray) -> Mode:
        """Curvature that was learned on the way can stall a search, above all near a bound."""
        found = mode.climb(target, cases.trials, points)
        again = ~found.converged | (self.estimator == "maximum likelihood")
        if again.any():
            put(
                found, again, mode.climb(target, *take((cases.trials, found.point[:, None]), again))
            )
        return found

    def _starts(self, target: Target, cases: Case) -> np.ndarray:
        if not self._banks:
            return starts.from_prior(target, cases.trials)
        return starts.from_bank(target, self._banks[0], cases.trials)

    def _sources(self, cases: Case) -> Iterator[Source]:
        """From the cheapest to the most thorough."""
        target = self._target
        if self.group.shared is not None and self.group.size >= _SOME_NEED_MORE:
            self._rehearse(partial(self._adapt, adaptive.THOROUGH, take(cases, slice(1)), None))
        for built in self._banks:
            yield lambda cases, _, built=built: shortlist.score(target, built, cases)  # type: ignore[misc]
        if self._is_regular:
            yield lambda cases, _: laplace.refine(target, cases)
        if is_rugged := any(p.name in target.problem.model.rugged for p in target.problem.free):
            yield lambda cases, _: peaks.refine(target, cases)
        is_lean = target.problem.model.predict is None and target.size <= _MOST_LEAN
        is_lean &= not is_rugged
        # More dimensions take longer to learn.
        thorough = [adaptive.THOROUGH] * max(_ATTEMPTS, target.size // 2)
        for effort in [adaptive.LEAN] * 2 * is_lean + thorough:
            yield partial(self._adapt, effort)
        if target.size > _MOST_LEAN:  # A half that has settled on a lesser peak never leaves it.
            yield lambda cases, seeds: self._adapt(thorough[0], cases, adaptive.exchange(seeds))
            yield from (partial(self._adapt, effort) for effort in thorough[1:])

    def _adapt(self, effort: adaptive.Effort, cases: Case, seeds: Any) -> tuple[Posterior, Any]:
        if seeds is None and self._has_rough:
            _, seeds = adaptive.refine(replace(self._target, is_rough=True), cases, None, effort)
            cases = cases._replace(key=~cases.key)
        return adaptive.refine(self._target, cases, seeds, effort)

    def _posterior(self, cases: Case) -> Posterior:
        """Everyone gets the first source of draws, and the next for as long as they need more."""
        rows, seeds = np.arange(len(cases.key)), None
        for attempt, source in enumerate(self._sources(cases)):
            batch = take(cases, rows)._replace(key=cases.key[rows] ^ np.uint32(attempt))
            latest, seeds = source(batch, seeds)
            if attempt == 0:
                posterior = latest
            # A later attempt that went astray leaves the earlier one standing.
            is_sound = np.isfinite(latest.quality.log_evidence)
            put(posterior, rows[is_sound], take(latest, is_sound))
            again = _needs_more(latest.quality) | (~is_sound & (attempt == 0) & self._is_regular)
            if not again.any():
                break
            rows, seeds = rows[again], seeds[again]
        return posterior


def _with_surface(target: Target, trials: Trials) -> Target:
    centre, scale = (np.asarray(x)[: target.rule_size] for x in (target.centre, target.scale))
    return replace(target, surface=share(surface.build(target.problem, centre, scale, trials)))


def _needs_more(quality: Quality) -> np.ndarray:
    return np.isfinite(quality.log_evidence) & ~is_trusted(quality)
