"""The fitter's parts, and the whole of it against closed forms and quadrature."""

from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import optax
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import noisecog
from noisecog.core.priors import describe_prior, logit_normal
from noisecog.inference import adaptive, mixture, summary, weights
from noisecog.inference.fitter import Estimates, Status
from noisecog.inference.gauss_newton import gauss_newton
from noisecog.inference.summary import Posterior, Quality
from noisecog.statistics import weighted
from tests import oracles
from tests.toy_models import DELTA, REGRESSION

RATES = (np.arange(1000) + 0.5) / 1000


@given(st.integers(0, 10**6))
def test_weighted_quantiles_match_numpy(seed):
    rng = np.random.default_rng(seed)
    values, shares = rng.normal(size=(300, 2)), rng.dirichlet(np.ones(300))
    expected = np.quantile(values, [0.05, 0.95], axis=0, weights=shares, method="inverted_cdf")
    found = jax.jit(weighted.quantiles, static_argnums=2)(values, shares, (0.05, 0.95))
    np.testing.assert_allclose(found, expected, atol=1e-4)


@given(st.integers(0, 10**6), st.floats(0.01, 0.99))
def test_resampling_copies_each_draw_in_proportion(seed, offset):
    shares = np.random.default_rng(seed).dirichlet(np.full(40, 0.3))
    chosen = jax.jit(weights.resample, static_argnums=1)(np.log(shares), 200, offset)
    assert np.abs(np.bincount(chosen, minlength=40) - 200 * shares).max() < 1.001


@given(st.integers(0, 10**6), st.floats(0, 6))
def test_tempering_reaches_the_wanted_size(seed, log_spread):
    log_weights = np.random.default_rng(seed).normal(0, 10**log_spread, 500)
    shares = np.exp(jax.jit(weights.temper)(log_weights, 50.0))
    assert shares.sum() == pytest.approx(1, abs=1e-4)
    assert 1 / (shares**2).sum() >= 49.99


def test_a_mixture_draws_from_the_density_that_it_states():
    rng = np.random.default_rng(0)
    fitted = jax.jit(mixture.fit)(rng.normal(size=(1024, 3)) * [1, 2, 0.5])
    draws = mixture.sample(fitted, rng.random((100_000, mixture.uniforms_needed(3))))
    target = stats.norm(0, [1, 2, 0.5]).logpdf(draws).sum(1)
    assert np.exp(target - mixture.log_density(fitted, draws)).mean() == pytest.approx(1, abs=0.01)


def test_gauss_newton_solves_a_large_residual_problem_as_scipy_does():
    def residuals(x):  # Freudenstein and Roth's function, near the minimum that is not zero.
        inner = jnp.array([(5 - x[1]) * x[1] - 2, (x[1] + 1) * x[1] - 14])
        return x[0] + inner * x[1] - jnp.array([13.0, 29.0])

    optimizer, start = gauss_newton(), jnp.array([0.5, -2.0])

    def step(_, carry):
        point, state = carry
        r, jacobian = residuals(point), jax.jacfwd(residuals)(point)
        known = {"value": r @ r / 2, "curvature": jacobian.T @ jacobian}
        update, state = optimizer.update(r @ jacobian, state, point, **known)
        return optax.apply_updates(point, update), state

    _, state = jax.lax.fori_loop(0, 20, step, (start, optimizer.init(start)))
    with jax.enable_x64(True):
        expected = optimize.least_squares(jax.jit(residuals), np.asarray(start, float), ftol=1e-14)
    np.testing.assert_allclose(state.point, expected.x, atol=1e-2)
    assert state.value == pytest.approx(expected.cost, rel=1e-5)


@pytest.mark.parametrize(("evidence_gap", "mean_gap"), [(1.0, 0.0), (0.0, 1.0)])
def test_halves_that_disagree_are_never_ok_however_many_draws(evidence_gap, mean_gap):
    points = np.random.default_rng(0).normal(size=(2, 4000, 1))
    assert summary.assess(points, np.zeros((2, 4000))).halves_agree
    points[1] += mean_gap
    quality = summary.assess(points, np.repeat([[0], [evidence_gap]], 4000, axis=1))
    assert quality.effective_draws > 4000
    assert not quality.halves_agree


def test_each_trouble_has_its_status():
    quality = Quality(
        np.array([0, -np.inf, 0, 0]), np.array([900, np.nan, 20, 900]), np.array([1, 0, 1, 0], bool)
    )
    found = Estimates(Posterior({}, {}, {}, {}, quality, None, None, {}, None), None).status()
    assert list(found) == [
        Status.OK,
        Status.NO_LIKELIHOOD,
        Status.FEW_DRAWS,
        Status.HALVES_DISAGREE,
    ]


def test_a_conjugate_posterior_comes_out_as_its_closed_form():
    table = noisecog.simulate(REGRESSION, 4)
    found = noisecog.fit(REGRESSION, table).participants.set_index("participant")
    for name, trials in table.groupby("participant"):
        design, row = np.stack([np.ones(30), trials["cue"]], axis=1), found.loc[name]
        covariance = np.linalg.inv(design.T @ design + np.eye(2) / 4)
        mean, sd = covariance @ design.T @ trials["rating"], np.sqrt(np.diag(covariance))
        marginal = stats.multivariate_normal(cov=np.eye(30) + 4 * design @ design.T)
        assert row["log_evidence"] == pytest.approx(marginal.logpdf(trials["rating"]), abs=0.1)
        for suffix, score, slack in [
            ("", 0, 0.1),
            ("_low", -1.645, 0.2),
            ("_high", 1.645, 0.2),
            ("_mode", 0, 0.03),
        ]:
            estimate = row[[f"weight_1{suffix}", f"weight_2{suffix}"]].to_numpy(float)
            np.testing.assert_allclose((estimate - mean) / sd, score, atol=slack)


def delta_residuals(trials, start):
    """Shaped (rates, blocks, trials)."""
    outcomes, responses = (np.array(oracles.blocks_of(trials, x)) for x in ("outcome", "response"))
    mean, residuals = np.full((len(RATES), len(outcomes)), start), []
    for outcome, response in zip(outcomes.T, responses.T, strict=True):
        residuals.append(response - mean)
        mean = mean + RATES[:, None] * np.nan_to_num(outcome - mean)
    return np.stack(residuals, axis=-1)


def assert_matches_quadrature(row, log_joint):
    """`log_joint` is log(likelihood × prior density) at each of RATES."""
    shares = special.softmax(log_joint)
    mean = shares @ RATES
    sd = np.sqrt(shares @ (RATES - mean) ** 2)
    low, high = np.interp([0.05, 0.95], shares.cumsum() - shares / 2, RATES)
    assert row["status"] == "ok"
    assert row["log_evidence"] == pytest.approx(special.logsumexp(log_joint, b=1e-3), abs=0.1)
    assert row["rate"] == pytest.approx(mean, abs=0.1 * sd)
    assert [row["rate_low"], row["rate_high"]] == pytest.approx([low, high], abs=0.2 * sd)
    return shares


@pytest.mark.parametrize("outcomes", ["shared", "own"])
def test_a_learner_matches_quadrature_through_the_bank_and_without(outcomes):
    phi = np.linspace(-0.45, 0.94, 16)
    table = noisecog.simulate(DELTA, 16, outcomes=outcomes, noise_autocorrelation=phi)
    result = noisecog.fit(DELTA, table)
    for (_, trials), (_, row) in zip(
        table.groupby("participant"), result.participants.iterrows(), strict=True
    ):
        residuals = delta_residuals(trials, result.settings["initial_mean"])
        evidence, sd, phi = oracles.integrate_noise(
            residuals, result.settings["mean_square_change"]
        )
        shares = assert_matches_quadrature(row, evidence)
        assert row["noise_sd"] == pytest.approx(shares @ sd, rel=0.005)
        assert row["noise_autocorrelation"] == pytest.approx(shares @ phi, abs=0.008)


@pytest.mark.slow
def test_missing_responses_another_prior_and_fixed_noise_match_quadrature():
    noise = {"noise_sd": 6.0, "noise_autocorrelation": 0.6}
    table = noisecog.simulate(DELTA, 12, **noise)
    table.loc[np.random.default_rng(0).random(len(table)) < 0.3, "response"] = np.nan
    result = noisecog.fit(DELTA, table, priors={"rate": "beta(2, 5)"}, **noise)
    for name in (1, 2, 3):
        residuals = delta_residuals(
            table[table["participant"] == name], result.settings["initial_mean"]
        )
        log_joint = stats.beta(2, 5).logpdf(RATES)
        for block in residuals.swapaxes(0, 1):
            known = ~np.isnan(block[0])
            log_joint = log_joint + oracles.noise_density(known, 6.0, 0.6).logpdf(block[:, known])
        assert_matches_quadrature(result.participants.iloc[name - 1], log_joint)


@pytest.mark.slow
def test_student_t_noise_with_a_prior_in_the_datas_units_matches_quadrature():
    table = noisecog.simulate(DELTA, 2, noise_df=3, noise_sd=4, noise_autocorrelation=0)
    table[["outcome", "response"]] *= 50
    result = noisecog.fit(
        DELTA, table, noise_df=3, noise_autocorrelation=0, priors={"noise_sd": "uniform(100, 210)"}
    )
    residuals = delta_residuals(table[table["participant"] == 1], result.settings["initial_mean"])
    sds = 100 + 110 * (np.arange(55) + 0.5) / 55
    joint = np.stack([stats.t(3, scale=sd).logpdf(residuals).sum((1, 2)) for sd in sds])
    row = result.participants.iloc[0]
    assert_matches_quadrature(row, special.logsumexp(joint, axis=0, b=1 / 55))
    assert row["noise_sd"] == pytest.approx(special.softmax(joint).sum(1) @ sds, abs=1.0)


def test_parameters_that_break_a_model_get_no_weight_and_poison_nothing():
    def breaking(key, params, trials, settings):
        return jnp.where(
            params["rate"] > 0.6, jnp.nan, DELTA.predict(key, params, trials, settings)
        )

    table = noisecog.simulate(DELTA, 12, rate=0.58, noise_sd=8)
    found = noisecog.fit(replace(DELTA, predict=breaking, differentiable=False), table).participants
    assert (found["status"] == "ok").all()
    assert found["rate_high"].between(0.45, 0.6).all()
    assert "rate_mode" not in found


def test_a_numpyro_prior_is_described_by_name_so_that_any_process_can_resume():
    assert (
        describe_prior(dist.Beta(2.0, 5.0))
        == "numpyro Beta(concentration0=5.0, concentration1=2.0)"
    )
    cut = [describe_prior(dist.TruncatedNormal(x, 1.0, low=0.0)) for x in (0.0, 1.0)]
    moved = [describe_prior(logit_normal(0.0, 1.0, high=x)) for x in (0.5, 1.0)]
    assert len({*cut, *moved}) == 4


def test_a_lower_point_with_no_gradient_is_backed_away_from():
    optimizer, point = gauss_newton(), jnp.zeros(1)
    state, update = optimizer.init(point), jax.jit(optimizer.update)
    for _ in range(4):
        slope = jnp.where(point > 1.2, jnp.nan, point - 2)
        step, state = update(
            slope, state, point, value=(point[0] - 2) ** 2 / 2, curvature=jnp.eye(1)
        )
        point += step
    assert 0.3 < state.point[0] <= 1.2


def test_exchanged_halves_both_hold_each_peak_and_share_no_seed():
    seeds = np.random.default_rng(0).normal(size=(3, 2, 64, 5))
    seeds[:, 1] += 100
    swapped = adaptive.exchange(seeds)
    np.testing.assert_array_equal((swapped > 50).mean((2, 3)), 0.5)
    np.testing.assert_array_equal(*(np.sort(x.reshape(3, -1)) for x in (swapped, seeds)))
