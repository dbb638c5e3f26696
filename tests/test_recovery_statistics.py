"""The measures of recovery against SciPy, and their errors against repeated samples."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from noisecog.statistics import recovery
from noisecog.statistics.recovery import rank, spearman


@given(st.integers(0, 10**6), st.integers(0, 3))
def test_measures_match_scipy_with_and_without_ties(seed, decimals):
    rng = np.random.default_rng(seed)
    truth = rng.normal(size=200).round(decimals)
    estimate, ranks = (truth + rng.normal(size=200)).round(decimals), rng.beta(1, 1.3, 200)
    expected = stats.spearmanr(truth, estimate).statistic
    assert spearman(rank(truth), rank(estimate)).value == pytest.approx(expected)
    assert recovery.mean(estimate) == pytest.approx((estimate.mean(), stats.sem(estimate)))
    expected = stats.kstest(ranks, "uniform").statistic
    assert recovery.calibration_gap(ranks).value == pytest.approx(expected)
    shares = [share.value for share in recovery.rank_shares(ranks)]
    np.testing.assert_allclose(shares, np.histogram(ranks, 20, (0, 1))[0] / 200)


@pytest.mark.parametrize("noise", [0.1, 1.0, 10.0])
@pytest.mark.parametrize("decimals", [0, 9])
def test_stated_errors_are_the_spread_over_repeated_studies(noise, decimals):
    rng, found = np.random.default_rng(0), []
    for _ in range(500):
        truth = rng.exponential(size=1000).round(decimals)
        error = noise * rng.normal(size=1000) * (0.5 + np.sqrt(truth))
        found.append([spearman(rank(truth), rank(truth + error)), recovery.root_mean_square(error)])
    values, errors = np.moveaxis(found, -1, 0)
    np.testing.assert_allclose(errors.mean(0), values.std(0), rtol=0.1)


def test_what_is_undefined_is_nan():
    assert np.isnan(spearman(rank(np.ones(9)), rank(np.arange(9.0)))).all()
    assert np.isnan(recovery.mean(np.array([]))).all()
    assert np.isnan(recovery.mean(np.array([2.0])).error)
    assert recovery.root_mean_square(np.zeros(4)) == (0, 0)
