import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from noisecog.core import noise
from noisecog.statistics.residuals import autocorrelation, kurtosis
from tests import oracles

log_likelihood = jax.jit(noise.log_likelihood)
respond = jax.jit(noise.respond)


def params(sd, phi):
    return {"noise_sd": sd, "noise_autocorrelation": phi}


def trials(response):
    return {"outcome": np.zeros(response.shape), "response": response}


@given(st.integers(0, 10**6), st.floats(-0.9, 0.95), st.floats(0, 0.9))
def test_likelihood_with_gaps_is_the_multivariate_normal(seed, phi, share_missing):
    rng = np.random.default_rng(seed)
    response = rng.normal(0, 3, (2, 20))
    response[rng.random(response.shape) < share_missing] = np.nan
    found = log_likelihood(np.zeros((2, 20)), params(2.5, phi), trials(response), {}).sum(1)
    expected = [oracles.noise_log_likelihood(block, 2.5, phi) for block in response]
    np.testing.assert_allclose(found, expected, rtol=1e-4, atol=1e-4)


def test_student_t_innovations_match_scipy():
    response = np.random.default_rng(0).normal(0, 5, (1, 30))
    found = log_likelihood(0 * response, params(2.0, 0.4), trials(response), {"noise_df": 4.0})
    fresh = response[0] - 0.4 * np.append(0, response[0, :-1])
    np.testing.assert_allclose(found[0], stats.t(4, scale=2).logpdf(fresh), rtol=1e-5)


def test_on_a_circle_residuals_wrap_and_scoring_starts_after_the_first_outcome():
    data = {"outcome": np.array([[np.nan, 5, 5, 5]]), "response": np.array([[90.0, 90, 358, 3]])}
    found = log_likelihood(np.full((1, 4), 2.0), params(2.0, 0.5), data, {"period": 360.0})
    expected = [0, 0, *stats.norm(scale=2).logpdf([-4, 1 + 0.5 * 4])]
    np.testing.assert_allclose(found[0], expected, rtol=1e-5)


@pytest.mark.parametrize(("df", "shape"), [(None, stats.norm), (3.0, stats.t(3))])
def test_simulated_innovations_have_the_stated_distribution(df, shape):
    zeros = np.zeros((200, 50))
    drawn = respond(jax.random.key(0), zeros, params(2.0, 0.6), trials(zeros), {"noise_df": df})
    fresh = (drawn - 0.6 * noise.lag(drawn)) / 2
    assert stats.kstest(np.ravel(fresh), shape.cdf).pvalue > 0.01
    assert autocorrelation(drawn, zeros == 0) == pytest.approx(0.6, abs=0.03)


def test_default_priors_are_the_stated_ones():
    sd, phi = np.linspace(0.5, 30, 40), np.linspace(-0.49, 0.94, 40)
    settings = {"mean_square_change": 80.0}
    expected = stats.invgamma(1, scale=8).logpdf(sd**2) + np.log(2 * sd)
    np.testing.assert_allclose(noise.SD.prior(settings).log_prob(sd), expected, rtol=1e-4)
    prior = noise.AUTOCORRELATION.prior(settings)
    np.testing.assert_allclose(prior.log_prob(phi), oracles.phi_prior_log_density(phi), atol=1e-4)
    cut = stats.truncnorm(*(np.arctanh([-0.5, 0.95]) - 0.3) / 0.5, 0.3, 0.5)
    assert stats.kstest(np.arctanh(prior.sample(jax.random.key(0), (5000,))), cut.cdf).pvalue > 0.01


def test_kurtosis_counts_only_scored_trials():
    residuals = np.array([[1.0, -1, 0, 3]])
    assert kurtosis(residuals, residuals != 0) == pytest.approx((83 / 3) / (11 / 3) ** 2)
