"""Cues, filters, tangents and the spiking network, against closed forms and plain NumPy."""

from functools import partial

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage, stats

import noisecog
from benchmarks.suboptimal import numpy_estimates
from noisecog import InputError
from noisecog.engine.keys import key_for
from noisecog.models.suboptimal import cues, digits, filters, fisher, network, spikes, tangents
from noisecog.models.suboptimal.network import Network

KEY = key_for(0, "test")


@given(st.integers(0, 10**6), st.floats(0, 1))
def test_information_and_a_readouts_loss_match_the_full_matrix(seed, limit):
    rng = np.random.default_rng(seed)
    root, slopes, weights = rng.normal(size=(4, 9)), *rng.normal(size=(2, 4))
    noise = root @ root.T
    full = noise + limit * np.outer(slopes, slopes)
    whole, kept = (
        slopes @ np.linalg.inv(full) @ slopes,
        (weights @ slopes) ** 2 / (weights @ full @ weights),
    )
    options = {"covariance": noise, "stimulus_variance": limit}
    best = fisher.optimal_readout(slopes, covariance=noise)
    assert fisher.information(slopes, **options) == pytest.approx(whole, rel=1e-4)
    assert fisher.readout_information(best, slopes, **options) == pytest.approx(whole, rel=1e-4)
    assert fisher.share_lost(weights, slopes, **options) == pytest.approx(
        1 - kept / whole, abs=1e-4
    )


def test_cues_in_batches_and_under_grad():
    variances, weights = np.array([[1.0, 9.0], [4.0, 4.0]]), np.array([2.0, 2.0])

    @jax.jit
    def run(variances, weights):
        best = cues.optimal_weights(variances)
        slope = jax.grad(lambda x: cues.variance(x, variances[0]))(best[0])
        share = cues.suboptimal_share(weights, variances)
        return best, cues.variance(weights, variances), share, cues.combine([3, 5], best), slope

    expected = [[0.9, 0.1], [0.5, 0.5]], [2.5, 2.0], [0.64, 0.0], [3.2, 4.0], [0, 0]
    for found, wanted in zip(run(variances, weights), expected, strict=True):
        np.testing.assert_allclose(found, wanted, atol=1e-5)


def test_a_correlated_cue_can_deserve_a_negative_weight():
    best = jax.jit(lambda x: cues.optimal_weights(covariance=x))(np.array([[1, 1.5], [1.5, 4]]))
    np.testing.assert_allclose(best, [1.25, -0.25], rtol=1e-5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (partial(cues.variance, [1, -1], [1, 1]), "sum to 0"),
        (partial(cues.variance, [1, 1], [1, 0]), "above 0"),
        (partial(cues.variance, [1, 1], [1]), "same size"),
        (partial(cues.combine, [1, np.nan], [1, 1]), "finite"),
        (partial(cues.poll_variances, 60, [900, 100]), "proportion"),
        (partial(fisher.information, [1, 1]), "either"),
        (partial(fisher.information, np.ones(4), covariance=np.ones((4, 4))), "positive definite"),
        (partial(fisher.information, np.ones(4), covariance=np.tri(4) + np.eye(4)), "symmetric"),
        (partial(network.simulate, Network(weights=(1, 1, 1)), 16, 10), "same size"),
        (partial(network.simulate, Network(gains=(0, 0)), 16, 10), "above 0"),
        (partial(network.simulate, Network(), 16, 10**12), "trials must be"),
    ],
)
def test_bad_arguments_are_refused(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_the_gabor_filter_on_the_grid_and_in_closed_form():
    @jax.jit
    def run(wavelengths):
        pair = filters.gabor(np.array([5.0, -5.0]))
        sds = filters.response_sd(filters.gabor_filter(wavelengths), *pair, 0.01)
        return sds, filters.gabor_sd_ratio(25.0, envelope_sd=np.array([20, 30, 31.9, 35, 100]))

    sds, ratios = run(np.array([50.0, 25.0]))
    np.testing.assert_allclose(sds, [0.001043, 0.05638], rtol=5e-4)
    np.testing.assert_allclose(ratios[:4], [4.8, 34, 54.035, 122], rtol=0.012)
    assert ratios[2] == pytest.approx(float(sds[1] / sds[0]), rel=1e-4)
    assert 1e16 < ratios[4] < np.inf  # The hyperbolic cosines themselves would overflow.


def test_a_filter_for_any_two_images():
    rng = np.random.default_rng(0)
    first, second, weights = 5 + rng.normal(size=(3, 4, 6))
    noisy = first + 0.3 * rng.normal(size=(20_000, 4, 6))

    @jax.jit
    def run(images, *rest):
        sd, lost = filters.response_sd(*rest, 0.3), filters.share_lost(*rest)
        return filters.respond(images, *rest), sd, lost

    responses, sd, lost = run(np.concatenate([[first, second], noisy]), weights, first, second)
    np.testing.assert_allclose(responses[:2], [1, -1], atol=1e-4)
    assert np.std(responses[2:]) == pytest.approx(float(sd), rel=0.02)
    best = 0.3 / np.linalg.norm((first - second) / 2)
    assert lost == pytest.approx(1 - (best / float(sd)) ** 2, abs=1e-5)


def test_tangent_distances_match_least_squares():
    rng = np.random.default_rng(0)
    items, exemplars = 1000 + rng.normal(size=(5, 7)), 1000 + rng.normal(size=(3, 7))
    planes = rng.normal(size=(3, 3, 7))
    planes[0, 2], planes[1, 1], planes[2, 0] = 2 * planes[0, 1], 0, 1e-6 * planes[2, 0]
    expected = [
        [
            np.sum((item - own - plane.T @ np.linalg.lstsq(plane.T, item - own)[0]) ** 2)
            for own, plane in zip(exemplars, planes, strict=True)
        ]
        for item in items
    ]
    found = jax.jit(tangents.distances)(items, exemplars, planes)
    np.testing.assert_allclose(found, expected, atol=2e-3)
    labels = np.array(["cat", "dog", "eel"])
    assert [*tangents.classify(items, exemplars, labels, planes)] == [
        *labels[np.argmin(expected, 1)]
    ]


def test_digits_turn_anticlockwise_and_so_does_an_images_own_tangent():
    @jax.jit
    def run(points):
        images = digits.draw(points, np.array([0.0, 90.0]))
        return images, digits.tangent(points, 0.0), tangents.rotation_tangents(images[0])

    images, exact, own = run(digits.TWO)
    np.testing.assert_allclose(images[1], np.rot90(images[0]), atol=1e-5)
    turned = np.subtract(*(ndimage.rotate(images[0], x, reshape=False) for x in (0.5, -0.5)))
    for found in (exact, own):
        assert np.corrcoef(found.ravel(), turned.ravel())[0, 1] > 0.97


def test_poisson_quantiles_match_scipy():
    levels = np.linspace(0, 1, 2**14 + 1)[1:-1, None]
    small, large = np.array([0, 1e-6, 0.3, 5, 12]), np.array([192.5, 1000, 1e5])
    for rates, found in (
        (small, jax.jit(spikes.small_quantile)(levels, small)),
        (large, jax.jit(spikes.large_quantile)(stats.norm.ppf(levels), large)),
    ):
        found = np.asarray(found, float)
        assert (stats.poisson.cdf(found, rates) > levels - 5e-7).all()
        assert (stats.poisson.cdf(found - 1, rates) < levels + 5e-7).all()


def test_the_highest_level_gives_no_absurd_count():
    rates = np.float32([0, 1e-9, 0.01, 0.3, 5])
    assert (spikes.small_quantile(np.float32(1), rates) <= stats.poisson.isf(1e-9, rates) + 1).all()


def test_poisson_counts_at_any_rate_do_not_depend_on_their_neighbours():
    rates = np.repeat(np.float32([0.5, 11, 13, 100, 191, 193, 1e4])[:, None], 20_000, 1)
    draw = jax.jit(spikes.poisson)
    counts = np.asarray(draw(KEY, 3, rates), float)
    ends = [stats.poisson.cdf(counts - x, rates.astype(float)) for x in (1, 0)]
    levels = np.random.default_rng(0).uniform(*ends)
    assert stats.kstest(levels, "uniform", axis=1).pvalue.min() > 1e-3
    rates[1:] = 0
    np.testing.assert_array_equal(draw(KEY, 3, rates)[0], counts[0])


def test_the_bound_and_the_floor():
    design = Network(weights=np.array([[1.0, 1], [1, 3], [1, 9]]), gains=np.array([9.0, 1]))

    @jax.jit
    def run(design):
        return network.cramer_rao_bound(design), network.predicted_variance(design, 128)

    bound, variance = run(design)
    assert bound == pytest.approx(0.003629, rel=1e-4)
    np.testing.assert_allclose(variance / bound, [2, 2.25, 1 + 25 / 9], rtol=1e-5)


def test_the_network_matches_numpy():
    design = Network(gains=(30, 2), weights=(1, 4), concentration=1.5, peak=20)
    found = network.simulate(design, 16, 20_000)
    assert stats.ks_2samp(found, numpy_estimates(design, 16, 20_000)).pvalue > 1e-3
    np.testing.assert_array_equal(network.simulate(design, 16, 100), found[:100])
    assert not np.array_equal(network.simulate(design, 16, 100, seed=1), found[:100])
    assert network.sweep(design, [16], 20_000) == pytest.approx([np.mean(found**2)], rel=1e-5)


@pytest.mark.parametrize("design", [Network(peak=1e-6), Network(gains=(1e-4, 1e-4), peak=1e-6)])
def test_a_network_without_spikes_guesses(design):
    assert network.sweep(design, 16, 20_000) == pytest.approx([np.pi**2 / 3], rel=0.04)


@pytest.mark.slow
def test_conflicting_cues_pull_in_proportion_to_gain_times_weight():
    found = network.simulate(Network(weights=(1, 3)), 256, 20_000, position=(1.0, 1.4))
    assert found.mean() == pytest.approx(np.angle(9 * np.exp(1j) + 3 * np.exp(1.4j)), abs=0.003)


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["cuda", "tpu"])
def test_the_network_lowers_for_accelerators(platform):
    run = jax.jit(jax.vmap(lambda trial: network.estimate(KEY, trial, Network(), 64)))
    text = jax.export.export(run, platforms=[platform])(np.arange(8)).mlir_module()
    assert "callback" not in text
    assert text.count("stablehlo.dot_general") == text.count("precision = [HIGHEST, HIGHEST]")


@pytest.mark.slow
def test_the_study_holds():
    findings = noisecog.reproduce("beck-2012", seed=1).findings
    assert len(findings) == 17
    assert findings.query("~holds")["finding"].tolist() == []
