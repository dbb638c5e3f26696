import jax
import numpy as np
import pytest
from scipy import special, stats

from noisecog.core import normal
from noisecog.core.choice import log_probit_choice

Z = np.concatenate([np.linspace(-12, 12, 961), [-300.0, -40.0, 40.0, 300.0]])


@pytest.mark.parametrize(("x64", "error"), [(False, 1e-6), (True, 1e-13)])
def test_the_logarithm_and_its_slope_are_right_far_into_the_tail(x64, error):
    with jax.enable_x64(x64):
        value, slope = jax.jit(jax.vmap(jax.value_and_grad(normal.log_cdf)))(Z)
    np.testing.assert_allclose(value, special.log_ndtr(Z), rtol=error, atol=error)
    exact = np.exp(stats.norm.logpdf(Z) - special.log_ndtr(Z))
    np.testing.assert_allclose(slope, exact, rtol=100 * error, atol=100 * error)


def test_the_tail_keeps_its_relative_precision():
    z = Z.astype(np.float32)
    exact = special.ndtr(z.astype(float))
    np.testing.assert_allclose(jax.jit(normal.cdf)(z), exact, rtol=2e-5, atol=1e-37)


def test_lapses_are_guesses():
    chose = np.arange(len(Z)) % 2 == 1
    exact = np.log(0.05 + 0.9 * special.ndtr(np.where(chose, Z, -Z)))
    np.testing.assert_allclose(jax.jit(log_probit_choice)(Z, chose, 0.1), exact, atol=2e-6)


@pytest.mark.parametrize("correlation", [-0.9, -0.3, 0.0, 0.5, 0.95])
def test_two_dimensions_agree_with_scipy(correlation):
    ends = np.random.default_rng(0).normal(0, 1.5, (40, 2))
    exact = stats.multivariate_normal(cov=[[1, correlation], [correlation, 1]]).cdf(ends)
    found = jax.jit(normal.bivariate_cdf)(*ends.T, correlation)
    np.testing.assert_allclose(found, exact, atol=2e-6)
