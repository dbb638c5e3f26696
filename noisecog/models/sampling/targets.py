"""What a sampler explores: a log density, and what is needed to start on it."""

import inspect
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array
from numpyro.distributions import Distribution
from scipy import special

from noisecog.core.errors import InputError
from noisecog.core.priors import describe_prior
from noisecog.engine.compiler import evaluate

_EXAMPLES = 255
_GRID = 0.001 * np.sinh(np.linspace(-23, 23, 2**16 + 1))  # Fine near 0, and out to ±5 million.
_SCORES = np.linspace(-5, 5, 501)
LEVELS = special.ndtr(_SCORES)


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
        with warnings.catch_warnings(action="ignore"):
            draws, mean, at_mean, beside = evaluate(self._survey)
        if not (self.discrete or np.isfinite(beside).any()):
            raise InputError(
                f"{self}: this is no distribution, or one with no volume for a step to land in."
            )
        median = np.median(draws, 0)
        distances = np.abs(draws - median).reshape(_EXAMPLES, -1).max(1)
        spread = max(1.48 * float(np.median(distances)), float(self.discrete))
        is_typical = np.isfinite(at_mean) and np.abs(mean - median).max() <= spread
        return mean if is_typical else draws[distances.argmin()], spread

    @cached_property
    def moments(self) -> tuple[float, float]:
        """For one number, the `landmarks` with a more precise spread: a normal's is its SD."""
        low, high = np.quantile(self.examples(2**17, seed=1), special.ndtr([-1, 1]))
        return float(self.landmarks[0]), float(high - low) / 2

    def examples(self, count: int, seed: int) -> np.ndarray:
        """Draws, which are constants to any program that is being traced."""
        draw = self.draw
        assert draw is not None
        return evaluate(lambda: jax.vmap(draw)(jax.random.split(jax.random.key(seed), count)))

    @cached_property
    def rounding_error(self) -> float:
        """Of the log density in float32, which large counts or shapes make rough."""
        centre, spread = self.landmarks
        if np.abs(centre).max() < 1000:
            return 0.0
        steps = spread * np.linspace(-1, 1, 33).reshape(-1, *[1] * len(self.shape))
        points = (centre + (steps.round() if self.discrete else steps)).astype(np.float32)
        rough = np.asarray(jax.jit(jax.vmap(self.log_density))(points))
        with jax.enable_x64(True):
            exact = np.asarray(jax.jit(jax.vmap(self.log_density))(points.astype(float)))
        inside = np.isfinite(rough) & np.isfinite(exact)
        return float((rough[inside] - exact[inside]).std()) if inside.any() else 0.0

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

    made = Target(text, log_density, whole.event_shape, discrete)
    try:
        jax.eval_shape(whole.sample, jax.random.key(0))
    except NotImplementedError:
        return _with_draws(made)
    return replace(made, draw=whole.sample, mean=lambda: whole.mean)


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
    return _with_draws(made)


def _with_draws(target: Target) -> Target:
    """Over one number, draws come from the density on a grid, if its total there is finite."""
    if target.shape or target.moves_itself:
        return target
    grid = np.unique(np.round(_GRID)) if target.discrete else _GRID
    heights = np.asarray(jax.jit(jax.vmap(target.log_density))(grid), float)
    if not np.isfinite(heights).any():
        return target
    mass = np.exp(heights - heights.max()) * np.gradient(grid)
    below = (mass.cumsum() - mass / 2) / mass.sum()
    if mass[np.abs(grid) > grid[-1] / 2].sum() > 1e-3 * mass.sum():
        return target
    marks = np.interp(LEVELS, below, grid)
    return replace(target, draw=draws_from(marks, target.discrete))


def draws_from(marks: np.ndarray, discrete: bool = False) -> Callable[[Array], Array]:
    """From a distribution's quantiles at `LEVELS`."""

    def draw(key: Array) -> Array:
        value = jnp.interp(jax.random.normal(key), _SCORES, marks)
        return jnp.round(value) if discrete else value

    return draw


def mixture(weights: Any, components: Sequence[Target]) -> Target:
    """Components may have different supports. The weights need not sum to one."""
    shares = np.asarray(weights, float)
    are_targets = all(isinstance(part, Target) and part.draw for part in components)
    if shares.shape != (len(components),) or not (are_targets and (shares > 0).all()):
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
