import itertools

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

from noisecog.models.learning import cbf, cells
from noisecog.models.learning.beta_quantiles import beta_quantiles, levels
from tests import oracles

PUBLISHED = cbf.PUBLISHED_SETTINGS
track = jax.jit(lambda params, outcomes: cbf.track(params, outcomes, PUBLISHED))


def params_at(point):
    values = special.expit(point) * [1, 1, 0.5, 0.5]
    return dict(zip(oracles.CBF_PARAMETERS, values, strict=True))


def walk(seed, length=50, drift=4.0, scatter=6.0):
    rng = np.random.default_rng(seed)
    return 55 + np.cumsum(rng.normal(0, drift, length)) + rng.normal(0, scatter, length)


def assert_signals_match(found, expected):
    np.testing.assert_allclose(found["prediction"], expected["prediction"], rtol=0, atol=2e-3)
    for name in oracles.SIGNALS[1:]:
        floor = 1e-12 if "likelihood" in name else 0
        np.testing.assert_allclose(found[name], expected[name], rtol=1e-3, atol=floor, err_msg=name)


def reference_blocks(reference):
    cases = reference("cbf_cases").set_index("case")
    for (case, _), block in reference("cbf_trajectories").groupby(["case", "block"]):
        yield cases.loc[case].to_dict(), block


@pytest.mark.parametrize("x64", [False, True], ids=["float32", "float64"])
def test_trajectories_match_the_reference(reference, x64):
    with jax.enable_x64(x64):
        for params, block in reference_blocks(reference):
            found = track(params, block["outcome"].to_numpy())
            assert found["prediction"].dtype == ("float64" if x64 else "float32")
            assert_signals_match(found, block)


def test_with_exact_quantiles_the_filter_matches_to_six_figures(reference):
    run = jax.jit(lambda *arrays: cells.filter_cells(*arrays, PUBLISHED))
    with jax.enable_x64(True):
        for params, block in reference_blocks(reference):
            found = run(*oracles.cells(params, PUBLISHED), block["outcome"].to_numpy())
            for name in oracles.SIGNALS:
                np.testing.assert_allclose(found[name], block[name], rtol=1e-6, err_msg=name)


@given(st.integers(0, 10**6), st.floats(0, 0.5))
def test_trajectories_match_numpy_with_outcomes_missing(seed, share_missing):
    rng = np.random.default_rng(seed)
    params, outcomes = params_at(rng.uniform(-3, 3, 4)), walk(seed)
    outcomes[rng.random(50) < share_missing] = np.nan
    assert_signals_match(track(params, outcomes), oracles.cbf(params, outcomes, PUBLISHED))


def test_cells_recover_after_a_long_calm_spell_in_float32():
    # Wide cells fall some 250 nats behind, where a plain float32 weight would be zero for good.
    outcomes = np.concatenate([walk(0, 150, 0.3, 0.3), walk(1, 80, 4, 8)])
    params = params_at(np.array([0.0, 0.0, 4.0, 4.0]))
    found, expected = track(params, outcomes), oracles.cbf(params, outcomes, PUBLISHED)
    assert expected["stochasticity"][-1] > 10 * expected["stochasticity"][149]
    np.testing.assert_allclose(found["stochasticity"], expected["stochasticity"], rtol=1e-2)


def test_a_grid_with_no_spread_is_one_kalman_filter_at_its_steady_gain():
    params = dict.fromkeys(oracles.CBF_PARAMETERS[2:], 0.0)
    params |= {"volatility_mean": 3 / 69, "stochasticity_mean": 15 / 69}
    drifted = (4 + np.sqrt(4**2 + 4 * 4 * 16)) / 2
    rate = track(params, walk(0))["learning_rate"][-1]
    assert rate == pytest.approx(drifted / (drifted + 16), abs=1e-3)


@pytest.mark.parametrize(("v", "s"), [(20, 20), (20, 50), (50, 20), (50, 50)])
def test_beliefs_approach_the_truth(v, s):
    settings, params = PUBLISHED | {"grid_size": 20}, params_at(np.array([0.0, 0.0, 2.0, 2.0]))
    outcomes = np.stack([walk(seed, 200, v**0.5, s**0.5) for seed in range(200)])
    signals = jax.jit(jax.vmap(lambda x: cbf.track(params, x, settings)))(outcomes)
    assert signals["volatility"][:, -1].mean() == pytest.approx(v, abs=4)
    assert signals["stochasticity"][:, -1].mean() == pytest.approx(s, abs=4)


def test_on_a_circle_trajectories_match_numpy_across_the_seam():
    settings, params = PUBLISHED | {"period": 360.0}, params_at(np.array([1.0, -1.0, 0.5, 0.0]))
    outcomes = (walk(3) - 55) % 360
    outcomes[[0, 7]] = np.nan
    assert np.nanmin(outcomes) < 20 < 340 < np.nanmax(outcomes)
    found = jax.jit(lambda x: cbf.track(params, x, settings))(outcomes)
    assert_signals_match(found, oracles.cbf(params, outcomes, settings))


@pytest.mark.parametrize("signal", oracles.SIGNALS)
def test_every_signal_has_finite_gradients_in_the_far_corners(signal):
    outcomes = walk(0)
    outcomes[[3, 20]], outcomes[30] = np.nan, 400.0

    def total(point):
        values = jax.nn.sigmoid(point) * jnp.array([1, 1, 0.5, 0.5])
        params = dict(zip(oracles.CBF_PARAMETERS, values, strict=True))
        return jnp.nansum(cbf.track(params, outcomes, PUBLISHED)[signal])

    corners = np.array(list(itertools.product([-12.0, 0.0, 12.0], repeat=4)))
    gradients = jax.jit(jax.vmap(jax.grad(total)))(corners)
    assert np.isfinite(gradients).all()
    assert np.abs(gradients).max() > 0


@pytest.mark.parametrize("count", [2, 10, 21])
def test_beta_quantiles_match_scipy(count):
    mean, twice_dispersion = special.expit(np.random.default_rng(0).uniform(-12, 12, (2, 4000, 1)))
    dispersion = twice_dispersion / 2
    exact = special.betaincinv(mean / dispersion, (1 - mean) / dispersion, levels(count))
    with jax.enable_x64(True):
        spline = jax.jit(jax.vmap(lambda m, d: beta_quantiles(m, d, count)))
        np.testing.assert_allclose(spline(mean[:, 0], dispersion[:, 0]), exact, atol=2e-5)


@pytest.mark.parametrize("period", [None, 40.0])
def test_the_quick_derivatives_equal_the_plain_ones(period):
    outcomes = 60 + np.random.default_rng(0).normal(0, 5, 30).cumsum()
    outcomes[[4, 17]] = np.nan
    params = {p.name: 0.1 * n for n, p in enumerate(cbf.MODEL.parameters[:4], start=1)}

    def plain(*arguments):
        return cbf.track(*arguments)["prediction"]

    def derivatives(rule):
        def of(params, outcomes):
            return rule(params, outcomes, PUBLISHED | {"period": period, "grid_size": 4})

        return jax.jit(lambda *x: [jax.jacfwd(of)(*x), jax.jacrev(of)(*x), jax.jacfwd(of, 1)(*x)])

    with jax.enable_x64(True):
        found, expected = (derivatives(rule)(params, outcomes) for rule in (cbf.predict, plain))
    chex.assert_trees_all_close(found, expected, rtol=1e-8, atol=1e-10)
