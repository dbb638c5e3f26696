"""Priors by name, and the unconstrained scale that a prior implies."""

import math
import re
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.special import ndtri
from numpyro.distributions import Distribution, constraints, transforms

from noisecog.core.declarations import Parameter
from noisecog.core.errors import InputError, unknown
from noisecog.core.values import POSITIVE, Count, Number, read_value


def logit_normal(mean: float, sd: float, low: float = 0.0, high: float = 1.0) -> Distribution:
    """A normal on the logit of a value's place between `low` and `high`."""
    return _of_logit(dist.Normal(mean, sd), low, high)


class TanhNormal(Distribution):
    """tanh of a normal variable, cut to the interval from `low` to `high`."""

    pytree_aux_fields = ("centre", "sd", "low", "high")

    def __init__(self, centre: float, sd: float, low: float, high: float) -> None:
        self.centre, self.sd, self.low, self.high = centre, sd, low, high
        super().__init__(validate_args=False)

    @property
    def support(self) -> Any:
        return constraints.interval(self.low, self.high)

    def sample(self, key: Array, sample_shape: tuple[int, ...] = ()) -> Array:
        low, high = self._uncut_cdf(self.low), self._uncut_cdf(self.high)
        level = jax.random.uniform(key, sample_shape, minval=low, maxval=high)
        return jnp.tanh(self.centre + self.sd * ndtri(level))

    def log_prob(self, value: Array) -> Array:
        mass = self._uncut_cdf(self.high) - self._uncut_cdf(self.low)
        score = (jnp.arctanh(value) - self.centre) / self.sd
        constant = math.log(mass * self.sd * math.sqrt(2 * math.pi))
        return -0.5 * score**2 - jnp.log1p(-(value**2)) - constant

    def _uncut_cdf(self, value: float) -> float:
        return 0.5 * math.erfc((self.centre - math.atanh(value)) / (self.sd * math.sqrt(2)))


def unconstrain(prior: Distribution) -> tuple[Callable[[Array], Array], Any]:
    """A prior's log density on the unconstrained scale, and the transform from that scale."""
    if isinstance(prior, dist.ExpandedDistribution):
        return unconstrain(prior.base_dist)
    if isinstance(prior, dist.TransformedDistribution) and (
        prior.base_dist.support is constraints.real or isinstance(prior.base_dist, dist.Uniform)
    ):
        # Going through the transform and back would lose the far tails in float32.
        of_base, to_base = unconstrain(prior.base_dist)
        return of_base, transforms.ComposeTransform([to_base, *prior.transforms])
    transform = transforms.biject_to(prior.support)

    def log_density(unconstrained: Array) -> Array:
        value = transform(unconstrained)
        return prior.log_prob(value) + transform.log_abs_det_jacobian(unconstrained, value)

    return log_density, transform


def read_prior(parameter: Parameter, prior: str | Distribution) -> Distribution:
    """A user's prior for `parameter`, from text such as `beta(2, 5)` or from NumPyro."""
    try:
        distribution = _parse(prior, parameter.allowed) if isinstance(prior, str) else prior
        _check_support(distribution, parameter.allowed)
    except InputError as error:
        raise InputError(f"Prior for {parameter.name}: {error}") from None
    return distribution


def bounds(prior: Distribution) -> tuple[float, float]:
    """The ends of a prior's support, to the precision that it keeps them."""
    ends = (
        getattr(prior.support, f"{x}_bound", sign * math.inf)
        for x, sign in (("lower", -1), ("upper", 1))
    )
    low, high = (float(f"{float(end):.6g}") for end in ends)
    return low, high


def describe_prior(prior: str | Distribution) -> str:
    """A user's prior as text, for the record of a run."""
    if isinstance(prior, str):
        return prior
    return f"numpyro {_describe(prior)}"


def _describe(part: Any) -> str:
    """By the names of its arguments, as the order of its leaves differs between processes."""
    if isinstance(part, list | tuple):
        return f"[{', '.join(map(_describe, part))}]"
    if not isinstance(part, Distribution | transforms.Transform):
        return str(np.asarray(part).tolist())
    kinds = (
        Distribution | transforms.Transform | list | int | float | np.ndarray | np.number | Array
    )
    own = {k: x for k, x in sorted(vars(part).items()) if k[0] != "_" and isinstance(x, kinds)}
    return f"{type(part).__name__}({', '.join(f'{k}={_describe(x)}' for k, x in own.items())})"


def _stretch(low: float, high: float) -> Any:
    if not math.isfinite(high - low):
        raise InputError("this family needs a parameter that is bounded on both sides.")
    return transforms.AffineTransform(low, high - low, domain=constraints.unit_interval)


def _of_logit(logit: Distribution, low: float, high: float) -> Distribution:
    return dist.TransformedDistribution(logit, [transforms.SigmoidTransform(), _stretch(low, high)])


def _logit_uniform(allowed: Number, low: float, high: float) -> Distribution:
    return _of_logit(_uniform(allowed, low, high), allowed.low, allowed.high)


def _uniform(allowed: Number, low: float, high: float) -> Distribution:
    if low >= high:
        raise InputError("low must be below high.")
    return dist.Uniform(low, high)


def _log_uniform(allowed: Number, low: float, high: float) -> Distribution:
    _uniform(allowed, low, high)
    return dist.LogUniform(low, high)


def _integers(allowed: Number, low: int, high: int) -> Distribution:
    _uniform(allowed, low, high)
    return dist.DiscreteUniform(low, high)


def _cut_normal(allowed: Number, mean: float, sd: float) -> Distribution:
    low, high = (x if math.isfinite(x) else None for x in (allowed.low, allowed.high))
    if low is None and high is None:
        return dist.Normal(mean, sd)
    return dist.TruncatedNormal(mean, sd, low=low, high=high)


def _stretched_beta(allowed: Number, a: float, b: float) -> Distribution:
    return dist.TransformedDistribution(dist.Beta(a, b), _stretch(allowed.low, allowed.high))


_ENDS = {"low": Number(), "high": Number()}
_MEAN_AND_SD = {"mean": Number(), "sd": POSITIVE}
_FAMILIES: dict[str, tuple[Mapping[str, Any], Callable[..., Distribution]]] = {
    "uniform": (_ENDS, _uniform),
    "normal": (_MEAN_AND_SD, _cut_normal),
    "logit_normal": (_MEAN_AND_SD, lambda to, mean, sd: logit_normal(mean, sd, to.low, to.high)),
    "logit_uniform": (_ENDS, _logit_uniform),
    "log_uniform": (dict.fromkeys(_ENDS, POSITIVE), _log_uniform),
    "integers": (dict.fromkeys(_ENDS, Count(-(10**6), 10**6)), _integers),
    "log_normal": (_MEAN_AND_SD, lambda _, mean, sd: dist.LogNormal(mean, sd)),
    "half_normal": ({"sd": POSITIVE}, lambda _, sd: dist.HalfNormal(sd)),
    "beta": ({"a": POSITIVE, "b": POSITIVE}, _stretched_beta),
    "gamma": ({"shape": POSITIVE, "rate": POSITIVE}, lambda _, *args: dist.Gamma(*args)),
}


@cache  # The same text gives the same object, and so finds its compiled code again.
def _parse(text: str, allowed: Any) -> Distribution:
    call = re.fullmatch(r"\s*([\w-]+)\s*\((.*)\)\s*", text)
    if call is None:
        raise InputError(f"{text!r} is not of the form family(numbers), such as uniform(0, 1).")
    family, given = call[1].lower().replace("-", "_"), call[2].split(",")
    if family not in _FAMILIES:
        raise unknown("family", family, _FAMILIES)
    arguments, build = _FAMILIES[family]
    if len(given) != len(arguments):
        raise InputError(f"write {family}({', '.join(arguments)}), not {text!r}.")
    return build(allowed, *map(read_value, arguments, arguments.values(), given, strict=True))


def _check_support(prior: Distribution, allowed: Any) -> None:
    if not isinstance(prior, Distribution):
        raise InputError(f"give text such as 'uniform(0, 1)' or a NumPyro distribution: {prior!r}.")
    if prior.shape() or prior.is_discrete == isinstance(allowed, Number):
        raise InputError(
            "give a continuous distribution over one number."
            if isinstance(allowed, Number)
            else "give a distribution over whole numbers, such as integers(4, 6)."
        )
    low, high = bounds(prior)
    if low < allowed.low or high > allowed.high:
        raise InputError(f"it runs from {low:g} to {high:g}, but the parameter must be {allowed}.")
