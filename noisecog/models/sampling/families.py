"""Targets that NumPyro lacks. SciPy supplies their draws, and those densities that are tables."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
from jax import Array
from jax.scipy.stats import beta, chi2, norm
from scipy import stats

from noisecog.models.sampling.targets import LEVELS, Target, draws_from, from_distribution

_NEGLIGIBLE = 1e-12
_MOST_TERMS = 100_000


def triangular(low: float, mode: float, high: float) -> Target:
    known = stats.triang((mode - low) / (high - low), low, high - low)

    def log_density(x: Array) -> Array:
        rising = jnp.where(x < mode, (x - low) / max(mode - low, _NEGLIGIBLE), 1.0)
        falling = jnp.where(x > mode, (high - x) / max(high - mode, _NEGLIGIBLE), 1.0)
        return jnp.log(rising * falling * 2 / (high - low))

    return _continuous(known, log_density)


def scaled_beta(a: float, b: float, low: float, high: float) -> Target:
    known = stats.beta(a, b, low, high - low)
    return _continuous(known, lambda x: beta.logpdf(x, a, b, low, high - low))


def truncated_t(df: float, loc: float, scale: float, low: float, high: float) -> Target:
    ends = stats.t(df, loc, scale).cdf([low, high])
    whole = dist.StudentT(df, loc, scale)
    return _with_quantiles(
        lambda x: whole.log_prob(x) - np.log(ends[1] - ends[0]),
        lambda q: stats.t(df, loc, scale).ppf(ends[0] + q * (ends[1] - ends[0])),
        (low, high),
    )


def f(df1: float, df2: float, noncentrality: float = 0.0) -> Target:
    known = stats.ncf(df1, df2, noncentrality) if noncentrality else stats.f(df1, df2)

    def term(x: Array, extra: np.ndarray) -> Array:
        a, b, odds = df1 / 2 + extra, df2 / 2, x * df1 / df2
        constant = np.log(df1 / df2) - jax.scipy.special.betaln(a, b)
        return constant + (a - 1) * jnp.log(odds) - (a + b) * jnp.log1p(odds)

    return _continuous(known, _poisson_mixture(term, noncentrality))


def noncentral_chi2(df: float, noncentrality: float) -> Target:
    density = _poisson_mixture(lambda x, extra: chi2.logpdf(x, df + 2 * extra), noncentrality)
    return _continuous(stats.ncx2(df, noncentrality), density)


def noncentral_beta(a: float, b: float, noncentrality: float) -> Target:
    ratio = stats.ncf(2 * a, 2 * b, noncentrality)
    density = _poisson_mixture(lambda x, extra: beta.logpdf(x, a + extra, b), noncentrality)
    return _with_quantiles(density, lambda q: 1 - 1 / (1 + ratio.ppf(q) * a / b), (0.0, 1.0))


def noncentral_t(df: float, noncentrality: float) -> Target:
    """A normal divided by a random scale, which is integrated out on a logarithmic grid."""
    divisor = stats.chi(df, scale=df**-0.5)
    scales = np.geomspace(divisor.ppf(_NEGLIGIBLE**2), divisor.isf(_NEGLIGIBLE), 1024)
    weights = divisor.logpdf(scales) + np.log(scales**2 * np.log(scales[1] / scales[0]))
    return _continuous(
        stats.nct(df, noncentrality),
        lambda x: jax.nn.logsumexp(weights + norm.logpdf(x * scales - noncentrality)),
    )


def hypergeometric(successes: int, failures: int, draws: int) -> Target:
    counts = _count_to(draws)
    return _table(stats.hypergeom(successes + failures, successes, draws).pmf(counts))


def signed_rank(n: int) -> Target:
    """Wilcoxon's statistic: each of the ranks 1 to n counts with probability ½."""
    shares = (_count_to(n * (n + 1) // 2) == 0).astype(float)
    for rank in range(1, n + 1):
        shares = (shares + np.roll(shares, rank)) / 2
    return _table(shares)


def rank_sum(m: int, n: int) -> Target:
    """The Mann–Whitney statistic, whose counts are a Gaussian binomial's coefficients."""
    ways = (_count_to(m * n) == 0).astype(int).astype(object)  # Exact, as they cancel.
    for index in range(1, m + 1):
        ways[n + index :] = ways[n + index :] - ways[: max(len(ways) - n - index, 0)]
        for offset in range(index):
            ways[offset::index] = ways[offset::index].cumsum()
    return _table((ways / ways.sum()).astype(float))


FAMILIES: tuple[Callable[..., Target], ...] = (
    f,
    hypergeometric,
    noncentral_beta,
    noncentral_chi2,
    noncentral_t,
    rank_sum,
    scaled_beta,
    signed_rank,
    triangular,
    truncated_t,
)


def _continuous(known: Any, log_density: Callable[[Array], Array]) -> Target:
    return _with_quantiles(log_density, known.ppf, known.support())


def _with_quantiles(
    log_density: Callable[[Array], Array], quantile: Callable[..., Any], ends: tuple[float, float]
) -> Target:
    marks = quantile(LEVELS)
    if not (ends[0] < ends[1] and np.isfinite(marks).all()):
        raise ValueError("these numbers give no distribution")

    def masked(x: Array) -> Array:
        inside = (x > ends[0]) & (x < ends[1])
        return jnp.where(inside, log_density(jnp.where(inside, x, np.median(marks))), -jnp.inf)

    return Target("", masked, draw=draws_from(marks))


def _poisson_mixture(
    term: Callable[[Array, np.ndarray], Array], noncentrality: float
) -> Callable[[Array], Array]:
    counts = stats.poisson(noncentrality / 2)
    extra = _count_to(int(counts.isf(_NEGLIGIBLE)) * 2 if noncentrality else 0)
    return lambda x: jax.nn.logsumexp(counts.logpmf(extra) + term(x, extra))


def _count_to(last: int) -> np.ndarray:
    if last != int(last) or not 0 <= last < _MOST_TERMS:
        raise ValueError(f"it needs whole numbers, and at most {_MOST_TERMS:,} values")
    return np.arange(last + 1)


def _table(shares: np.ndarray) -> Target:
    with np.errstate(divide="ignore"):
        logits = np.log(shares).astype(np.float32)
    if not np.isfinite(logits).any():
        raise ValueError("these numbers give no distribution")
    return from_distribution(dist.CategoricalLogits(jnp.asarray(logits), validate_args=False))
