"""The parameters and settings that every model built on a sampler has."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import numpyro.distributions as dist

from noisecog.core.declarations import FromData, Parameter, Setting
from noisecog.core.errors import InputError
from noisecog.core.settings import Settings
from noisecog.core.units import Unit
from noisecog.core.values import NON_NEGATIVE, POSITIVE, Choice, Count, Number
from noisecog.engine.hardware import float_type
from noisecog.models.parameters import log_uniform, uniform
from noisecog.models.sampling import moves
from noisecog.models.sampling.sampler import Sampler
from noisecog.models.sampling.target_kind import TargetKind
from noisecog.models.sampling.tempering import MOST_CHAINS, SWAPS

TARGET = Setting("target", "The distribution that is explored", TargetKind(), "normal(0, 1)")


def scale_prior(low: float, high: float) -> Callable[[Settings], dist.Distribution]:
    """Log-uniform, in units of the target's spread and, where there is one, the stimuli's."""

    def prior(settings: Settings) -> dist.Distribution:
        spread = settings["target"].landmarks[1] * settings.get("stimulus_scale", 1.0)
        return dist.LogUniform(low * spread, high * spread)

    return prior


_PARAMETERS: tuple[tuple[Parameter, Callable[[Sampler], bool]], ...] = (
    (
        Parameter(
            "step_sd",
            "s: the SD of a proposed step",
            prior=scale_prior(0.03, 10),
            prior_text="LogUniform(0.03, 10) × the target's spread",
            allowed=POSITIVE,
            unit=Unit.DISTANCE,
            default=1.0,
        ),
        lambda sampler: sampler.move is moves.walk,
    ),
    (
        Parameter(
            "leapfrog_size",
            "ε: the length in time of a leapfrog step",
            prior=scale_prior(0.01, 1),
            prior_text="LogUniform(0.01, 1) × the target's spread",
            allowed=POSITIVE,
            unit=Unit.DISTANCE,
            default=0.5,
        ),
        lambda sampler: sampler.move is moves.leapfrog,
    ),
    (
        Parameter(
            "leapfrog_steps",
            "L: leapfrog steps per move",
            prior=lambda settings: dist.DiscreteUniform(1, 30),
            prior_text="1 to 30",
            allowed=Count(1, 10_000),
            default=10,
            is_size=True,
        ),
        lambda sampler: sampler.move is moves.leapfrog,
    ),
    (
        uniform(
            "persistence",
            "α: the share of velocity that is kept for the next move",
            0,
            1,
            allowed=Number(-1.0, 1.0, closed=True),
        ),
        lambda sampler: sampler.persistence is not None,
    ),
    (
        Parameter(
            "chains",
            "K: how many chains run; the coldest gives the output",
            prior=lambda settings: dist.DiscreteUniform(2, 8),
            prior_text="2 to 8",
            allowed=Count(1, MOST_CHAINS),
            default=6,
            is_size=True,
        ),
        lambda sampler: sampler.tempered,
    ),
    (
        log_uniform(
            "temperature_step",
            "Δ: chain k has the temperature 1 + kΔ",
            0.5,
            10,
            allowed=NON_NEGATIVE,
            default=4.0,
        ),
        lambda sampler: sampler.tempered,
    ),
    (
        Parameter(
            "swaps",
            "Whether all random pairs of chains try to swap after a move, or only one",
            prior=lambda settings: dist.DiscreteUniform(0, 1),
            prior_text="either",
            allowed=Choice(SWAPS),
            default="all",
        ),
        lambda sampler: sampler.tempered,
    ),
)


def parameters_of(sampler: Sampler) -> tuple[Parameter, ...]:
    """Those that this sampler has."""
    return tuple(
        replace(p, default=sampler.persistence, is_held=not sampler.persistence)
        if p.default is None
        else p
        for p, has in _PARAMETERS
        if has(sampler)
    )


def parameters_of_any(chosen: Callable[[Settings], Sampler]) -> tuple[Parameter, ...]:
    """All of them, for a model whose settings choose the sampler."""

    def applies(has: Callable[[Sampler], bool]) -> Callable[[Settings], bool]:
        return lambda settings: has(chosen(settings))

    own = FromData("the sampler's own", lambda rows, settings: chosen(settings).persistence or 0)
    return tuple(
        replace(
            p,
            default=own if p.default is None else p.default,
            is_held=p.default is None,
            applies=applies(has),
        )
        for p, has in _PARAMETERS
    )


def check_target(sampler: Sampler, settings: Settings, farthest: float, finest: float) -> None:
    """Refuse a target that the sampler cannot move on, so far from 0 and in such fine steps."""
    target = settings["target"]
    if target.discrete and sampler.move is moves.leapfrog:
        raise InputError(f"{sampler.name} follows gradients, which {target} lacks. Use mh or mc3.")
    grain = np.finfo(float_type()).eps * farthest
    if grain > (0.5 if target.discrete else 0.02 * finest):
        raise InputError(
            f"At {farthest:g}, {float_type()} is too coarse for distances of {finest:g}. Move the "
            "target, stimuli and start nearer to 0, or set JAX_ENABLE_X64=1."
        )
    if float_type() == np.float32 and target.rounding_error > 0.02:
        raise InputError(
            f"float32 is too coarse for the density of {target}. Set JAX_ENABLE_X64=1."
        )
