"""What a sampler explores: a log density, and what is needed to start on it."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import Distribution

from noisecog.core.errors import InputError
from noisecog.core.priors import describe_prior

_EXAMPLES = 255


@dataclass(frozen=True, eq=False)
class Target:
    """A distribution over numbers or vectors, known up to a constant.

    Attributes:
        raw_log_density: Of one point. It may be NaN or −∞ outside the support.
        draw: Gives one point from a key, where that is possible.
        mean: Where that is known.
        moves_itself: Whether `raw_log_density` takes the stimulus as a second argument. Otherwise
            the stimulus shifts the target.
    """

    text: str
    raw_log_density: Callable[..., Array]
    shape: tuple[int, ...] = ()
    discrete: bool = False
    draw: Callable[[Array], Array] | None = None
    mean: Callable[[], Array] | None = None
    moves_itself: bool = False

    def log_density(self, point: Array, stimulus: Array | float = 0.0) -> Array:
        """Of one point, and −∞ wherever it is not finite."""
        arguments = (point, stimulus) if self.moves_itself else (point - stimulus,)
        value = jnp.reshape(self.raw_log_density(*arguments), ()).astype(float)
        return jnp.where(jnp.isfinite(value), value, -jnp.inf)

    @cached_property
    def landmarks(self) -> tuple[np.ndarray, float]:
        """A central point of the support, and a typical distance from it."""
        if self.draw is None:
            return np.zeros(self.shape), 1.0
        with jax.ensure_compile_time_eval(), warnings.catch_warnings(action="ignore"):
            draws, mean, at_mean, beside = jax.device_get(jax.jit(self._survey)())
        if not (self.discrete or np.isfinite(beside).any()):
            raise InputError(
                f"{self}: this is no distribution, or one with no volume for a step to land in."
            )
        distances = np.abs(draws - np.median(draws, 0)).reshape(_EXAMPLES, -1).max(1)
        centre = mean if np.isfinite(at_mean) else draws[distances.argmin()]
        return centre, max(1.48 * float(np.median(distances)), float(self.discrete))

    def _survey(self) -> tuple[Array, Array, Array, Array]:
        assert self.draw is not None
        draws = jax.vmap(self.draw)(jax.random.split(jax.random.key(0), _EXAMPLES)).astype(float)
        try:
            mean = jnp.asarray(jnp.nan if self.mean is None else self.mean(), float)
        except NotImplementedError:
            mean = jnp.asarray(jnp.nan)
        mean = jnp.broadcast_to(jnp.round(mean) if self.discrete else mean, self.shape)
        at_mean = jnp.where(jnp.isfinite(mean).all(), self.log_density(mean), -jnp.inf)
        return draws, mean, at_mean, jax.vmap(self.log_density)(draws + 0.01 * draws.std(0))

    def __str__(self) -> str:
        return self.text


def from_distribution(distribution: Distribution, text: str | None = None) -> Target:
    """Any NumPyro distribution over numbers or vectors. A batch of numbers makes a vector."""
    text, whole = text or describe_prior(distribution), distribution.to_event()
    if len(whole.event_shape) > 1:
        raise InputError(f"{text} is over arrays shaped {whole.event_shape}, not over vectors.")
    support, discrete = whole.support, bool(whole.support.is_discrete)

    def log_density(point: Array) -> Array:
        inside = support(point)
        safe = jnp.where(inside, point, support.feasible_like(point))
        return jnp.where(inside, whole.log_prob(safe.astype(int) if discrete else safe), -jnp.inf)

    return Target(text, log_density, whole.event_shape, discrete, whole.sample, lambda: whole.mean)


def target(
    log_density: Callable[..., Array], dimensions: int | None = None, discrete: bool = False
) -> Target:
    """A log density of your own, written with `jax.numpy` for one point.

    It takes a number or, given `dimensions`, a vector. If it needs a second argument, that is the
    trial's stimulus, so the target can change from trial to trial in any way.
    """
    name = getattr(log_density, "__name__", "a function")
    arguments = inspect.signature(log_density).parameters.values()
    needed = sum(x.default is x.empty and x.kind <= x.POSITIONAL_OR_KEYWORD for x in arguments)
    shape = () if dimensions is None else (dimensions,)
    made = Target(f"log density {name}", log_density, shape, discrete, moves_itself=needed == 2)
    try:
        jax.eval_shape(made.log_density, jax.ShapeDtypeStruct(shape, np.float32))
    except Exception as error:
        raise InputError(
            f"The target {name} must give one number for a point shaped {shape}, using jax.numpy. "
            "For vectors, pass noisecog.target(function, dimensions=N). It failed with: "
            + str(error).partition("\n")[0]
        ) from error
    return made


def mixture(weights: Any, components: Sequence[Target]) -> Target:
    """Components may have different supports. The weights need not sum to one."""
    shares = np.asarray(weights, float)
    if shares.shape != (len(components),) or not (shares > 0).all():
        raise InputError("a mixture needs a list of positive weights, then as many distributions.")
    if len({(part.shape, part.discrete) for part in components}) > 1:
        raise InputError("a mixture's parts must agree in their dimensions and in being discrete.")
    log_shares = np.log(shares / shares.sum()).tolist()

    def log_density(point: Array) -> Array:
        terms = [
            x + part.log_density(point) for x, part in zip(log_shares, components, strict=True)
        ]
        return jax.nn.logsumexp(jnp.stack(terms))

    def draw(key: Array) -> Array:
        choice, own = jax.random.split(key)
        draws = jnp.stack([part.draw(own) for part in components if part.draw])
        return draws[jax.random.categorical(choice, jnp.array(log_shares))]

    return Target("mixture", log_density, components[0].shape, components[0].discrete, draw)
