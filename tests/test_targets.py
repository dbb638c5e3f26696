"""Targets by name, against SciPy's densities."""

import itertools

import jax
import numpy as np
import numpyro.distributions as dist
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from noisecog import InputError, simulate_arrays
from noisecog.models.sampling.target_kind import TargetKind

read = TargetKind().read


def counted(values):
    return stats.rv_discrete(
        values=(np.unique(values), np.unique(values, return_counts=True)[1] / len(values))
    )


KNOWN = {
    "Normal(loc=-1, scale=2)": stats.norm(-1, 2),
    "uniform(2, 5)": stats.uniform(2, 3),
    "log_normal(0, 0.5)": stats.lognorm(0.5),
    "log_normal(0, 3)": stats.lognorm(3),
    "gamma(3, 2)": stats.gamma(3, scale=0.5),
    "exponential(4)": stats.expon(scale=0.25),
    "beta(2, 5)": stats.beta(2, 5),
    "chi2(4)": stats.chi2(4),
    "t(3, 1, 2)": stats.t(3, 1, 2),
    "cauchy(7, 1)": stats.cauchy(7),
    "logistic(0, 2)": stats.logistic(0, 2),
    "weibull(2, 1.5)": stats.weibull_min(1.5, scale=2),
    "truncated_normal(0, 2, 1)": stats.truncnorm(0.5, np.inf, scale=2),
    "truncated_t(1, 0, 1, 0, inf)": stats.halfcauchy(),
    "triangular(1, 2, 5)": stats.triang(0.25, 1, 4),
    "scaled_beta(2, 3, 10, 20)": stats.beta(2, 3, 10, 10),
    "f(5, 8)": stats.f(5, 8),
    "f(5, 8, 3)": stats.ncf(5, 8, 3),
    "noncentral_chi2(3, 7)": stats.ncx2(3, 7),
    "noncentral_t(4, 1.5)": stats.nct(4, 1.5),
    "noncentral_beta(2, 3, 0)": stats.beta(2, 3),
    "poisson(8)": stats.poisson(8),
    "binomial(10, 0.3)": stats.binom(10, 0.3),
    "geometric(0.2)": stats.geom(0.2, -1),
    "negative_binomial(5, 0.3)": stats.nbinom(5, 0.3),
    "hypergeometric(6, 9, 12)": stats.hypergeom(15, 6, 12),
    "signed_rank(5)": counted([x @ np.arange(1, 6) for x in itertools.product([0, 1], repeat=5)]),
    "rank_sum(3, 4)": counted([sum(x) - 3 for x in itertools.combinations(range(7), 3)]),
}


@pytest.mark.parametrize("text", KNOWN)
def test_densities_supports_and_centres_match_scipy(text):
    target, known = read(text), KNOWN[text]
    low, high = known.support()
    points = np.append(
        known.ppf([0.001, 0.2, 0.5, 0.9, 0.999]), np.clip([low - 1, high + 1], -60, 60)
    )
    points = points[np.isfinite([0, 0, 0, 0, 0, low, high])]
    expected = known.logpmf(points) if target.discrete else known.logpdf(points)
    np.testing.assert_allclose(jax.jit(jax.vmap(target.log_density))(points), expected, atol=1e-3)
    assert known.ppf(0.2) <= target.landmarks[0] <= known.ppf(0.8)


@pytest.mark.slow
def test_a_discrete_mixture_is_sampled_in_proportion():
    target = "mixture([1, 3], binomial(4, 0.5), poisson(9))"
    last = simulate_arrays("mc3", 4096, target=target, step_sd=2, persistence=0.8)["response"][
        :, -1
    ]
    expected = (stats.binom(4, 0.5).pmf(range(16)) + 3 * stats.poisson(9).pmf(range(16))) / 4
    counts = np.bincount(np.minimum(last, 16).astype(int))
    assert (last % 1 == 0).all()
    assert stats.chisquare(counts, 4096 * np.append(expected, 1 - expected.sum())).pvalue > 0.001


def test_a_log_density_over_one_number_can_be_drawn_from_if_it_is_proper():
    target = read(lambda x: -((x - 30) ** 2) / 2)
    draws = jax.vmap(target.draw)(jax.random.split(jax.random.key(0), 5000))
    assert stats.kstest(draws, stats.norm(30).cdf).pvalue > 0.001
    assert read(dist.ImproperUniform(dist.constraints.positive, (), ())).draw is None


def test_equal_distributions_share_a_target_and_others_do_not():
    assert read(dist.Normal(0.0, 2.0)) is read(dist.Normal(0.0, 2.0))
    assert read(dist.Normal(0.0, 2.0)) is not read(dist.Cauchy(0.0, 2.0))
    assert (
        read("normal([0, 1], 2)").shape
        == read("multivariate_normal([0, 1], [[1, 0], [0, 1]])").shape
        == (2,)
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("normal", "family\\(numbers\\)"),
        ("nromal(0, 1)", "Did you mean 'normal'"),
        ("normal(0, -1)", "scale"),
        ("normal(0, 1, 2, 3)", "positional"),
        ("uniform(2, 1)", "no distribution"),
        ("triangular(0, 5, 1)", "no distribution"),
        ("dirichlet([1, 1])", "no volume"),
        ("mixture([1, 1], normal(0, 1), poisson(2))", "being discrete"),
        ("mixture([1], normal(0, 1), normal(1, 1))", "as many"),
        ("mixture([1, 1], 1, 2)", "as many distributions"),
        ("signed_rank(9999)", "at most"),
        ("open('file')", "family"),
    ],
)
def test_a_bad_target_gets_a_clear_error(text, message):
    with pytest.raises(InputError, match=message):
        simulate_arrays("mh", 1, target=text)


@given(
    st.lists(
        st.sampled_from([*"()[],-=", "normal(", "mixture(", "rank_sum(", "1", "0", "inf", "2)"]),
        max_size=9,
    )
)
def test_no_text_ends_in_another_error(parts):
    try:
        target = read("".join(parts))
    except InputError:
        return
    assert str(target) == "".join(parts)
