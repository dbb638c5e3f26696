"""Probability judgments: the two models, the identities, and the mean–variance analysis."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from noisecog import InputError
from noisecog.models.sampling import bayesian_sampler, counting, judge, probability_plus_noise
from noisecog.statistics.queries import QUERIES, identities
from tests.test_series_statistics import read

PERCENT = {"response": "estimate_pct"}
BELIEFS = {"p_a": 0.5, "p_b_given_a": 0.8, "p_b_given_not_a": 0.6}
ONE_PAIR = {"event_pairs": 1, "preset": "exact"}


def test_the_bayesian_sampler_has_the_exact_moments(shared):
    settings = ["p_A_and_B", "p_A_and_not_B", "p_not_A_and_B", "beta", "N", "N2"]
    for (both, a_only, b_only, beta, n, n2), rows in read(
        shared, "reference", "bayesian_sampler"
    ).groupby(settings):
        a = both + a_only
        values = {"p_a": a, "p_b_given_a": both / a, "p_b_given_not_a": b_only / (1 - a)}
        values |= {"samples": n, "compound_share": n2 / n, "beta": beta}
        table = noisecog.simulate("bayesian-sampler", 3000, **ONE_PAIR, **values)
        groups, expected = table.groupby("query"), rows.set_index("query").sort_index()
        np.testing.assert_allclose(groups["prediction"].first(), expected["mean"], atol=1e-6)
        np.testing.assert_allclose(
            groups["prediction_sd"].first() ** 2, expected["variance"], atol=1e-6
        )
        np.testing.assert_allclose(groups["response"].mean(), expected["mean"], atol=0.012)
        np.testing.assert_allclose(groups["response"].var(), expected["variance"], rtol=0.1)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("bayesian-sampler", {"beta": 1, "compound_share": 1}),
        ("probability-plus-noise", {"read_error": 0.1, "compound_error": 0}),
    ],
)
def test_with_one_d_both_models_expect_the_same_identities(model, values):
    table = noisecog.simulate(model, 1, samples=8, **ONE_PAIR, **BELIEFS, **values)
    found = noisecog.identities(table, columns={"response": "prediction"}).iloc[0]
    expected = 0.1 * np.array([0, 0, 1, 1, 1, 1, 2, 2])
    np.testing.assert_allclose(found["z1":"z8"].astype(float), expected, atol=1e-6)


@pytest.mark.parametrize("rule", [bayesian_sampler.rule, probability_plus_noise.rule])
def test_opposite_queries_have_chances_that_sum_to_one(rule):
    params = BELIEFS | {"samples": 5.0, "beta": 1.0, "compound_share": 0.5}
    params |= {"read_error": 0.15, "compound_error": 0.1}
    chance = dict(zip(QUERIES, rule(params, judge.truth_of(params)).chance[0], strict=True))
    for name, query in QUERIES.items():
        (opposite,) = (
            other
            for other, x in QUERIES.items()
            if (x.event != query.event).all() and (x.given == query.given).all()
        )
        assert chance[name] + chance[opposite] == pytest.approx(1, abs=1e-6)


@pytest.mark.parametrize("samples", [4, 1000])
def test_responses_have_binomial_chances_for_any_number_of_samples(samples):
    rule = counting.Rule(jnp.full((1, 20), 0.5), jnp.full(2, float(samples)), jnp.ones(()))
    settings, marks = {"most_samples": samples, "steps": 4, "lapse": 0.0}, np.linspace(0, 1, 5)

    def chances(rule):
        return counting.response_chances(rule, {"noise_sd": 0.2}, settings, 0, 0, marks)

    counts = np.arange(samples + 1)
    below = stats.norm((counts + 1) / (samples + 2), 0.2).cdf(marks[:-1, None] + 0.125)
    expected = np.diff([0, *below @ stats.binom(samples, 0.5).pmf(counts), 1])
    np.testing.assert_allclose(jax.jit(chances)(rule), expected, rtol=1e-3)
    slopes = jax.jit(jax.grad(lambda x: chances(x)[2]))(rule)
    assert all(np.isfinite(x).all() for x in slopes)


def test_a_misread_conditional_is_that_of_flipped_flags():
    rng = np.random.default_rng(0)
    a = rng.random(10**6) < 0.5
    b = rng.random(10**6) < np.where(a, 0.8, 0.6)
    a, b = (x ^ (rng.random(10**6) < 0.2) for x in (a, b))
    values = {"read_error": 0.2, "compound_error": 0.05, "samples": 4}
    table = noisecog.simulate("probability-plus-noise", 1, **ONE_PAIR, **BELIEFS, **values)
    found = table.groupby("query")[["prediction", "prediction_sd"]].first()
    assert found["prediction"]["A_given_not_B"] == pytest.approx(a[~b].mean(), abs=0.003)
    assert found.loc["A_and_B"].tolist() == pytest.approx([0.45, np.sqrt(0.45 * 0.55 / 4)])


@given(st.integers(0, 10**6))
def test_coherent_judgments_satisfy_all_18_identities(seed):
    cells = np.random.default_rng(seed).dirichlet(np.ones(4))
    judged = {name: cells @ (q.event & q.given) / (cells @ q.given) for name, q in QUERIES.items()}
    del judged["not_A"]
    np.testing.assert_allclose(list(identities(judged).values()), np.zeros(18), atol=1e-12)


def test_peoples_identities_match_the_reference(shared):
    found = noisecog.identities(read(shared, "data", "zhu2020_e1"), columns=PERCENT)
    pd.testing.assert_frame_equal(found, read(shared, "reference", "identities"), atol=1e-6, rtol=0)


def test_peoples_mean_variance_lines_match_the_reference(shared):
    found = noisecog.mean_variance(read(shared, "data", "sundh2023_e3"), columns=PERCENT)
    expected = read(shared, "reference", "mean_variance")
    np.testing.assert_allclose(
        found[["own_intercept", "own_slope"]], expected[["ols_b0", "ols_b1"]], atol=1e-6
    )
    np.testing.assert_allclose(
        found[["intercept", "slope"]], expected[["mixed_b0", "mixed_b1"]], atol=1e-3
    )
    np.testing.assert_allclose(found["beta"], expected["mixed_beta"], atol=5e-3)


def test_many_repeats_give_back_n_and_beta_and_a_flat_line_gives_a_reason():
    values = {"samples": 5, "beta": 1, "compound_share": 1, "blocks": 400, "preset": "exact"}
    table = noisecog.simulate("bayesian-sampler", 8, **values)
    found = noisecog.mean_variance(table)
    np.testing.assert_allclose(found[["samples", "beta"]].mean(), [5, 1], rtol=0.08)
    flat = noisecog.mean_variance(table.query("participant == 1").eval("response = prediction"))
    assert np.isnan(flat["samples"][0])
    assert "does not rise" in flat["status"][0]


def test_the_likelihood_is_that_of_a_rounded_noisy_binomial():
    values = {
        "samples": 3.25,
        "beta": 0.5,
        "compound_share": 1,
        "noise_sd": 0.07,
        "tens_share": 0.3,
        **BELIEFS,
    }
    table = noisecog.simulate("bayesian-sampler", 1, event_pairs=1, **values)
    rounded = table["response"].to_numpy()[:, None]
    chance = 0
    for width, weight in ((0.05, 0.7), (0.1, 0.3)):
        low, high = rounded - width / 2, rounded + width / 2
        guess = (high.clip(0, 1) - low.clip(0, 1))[:, 0]
        weights = weight * np.isclose(rounded / width, np.round(rounded / width), atol=1e-4)[:, 0]
        for n, share in ((3, 0.75), (4, 0.25)):
            counts = np.arange(n + 1)
            noise = stats.norm((counts + 0.5) / (n + 1), 0.07)
            binomial = stats.binom(n, table["probability"].to_numpy()[:, None]).pmf(counts)
            inside = np.where(high > 1, 1, noise.cdf(high)) - (low > 0) * noise.cdf(low)
            chance += weights * share * (0.99 * (binomial * inside).sum(1) + 0.01 * guess)
    typed = table.assign(
        response=100 * table["response"], query=table["query"].str.upper().str.replace("_", " ")
    )
    found = noisecog.fit("bayesian-sampler", typed, **values).participants
    assert found["log_evidence"][0] == pytest.approx(np.log(chance).sum(), abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bayesian-sampler", "probability-plus-noise"])
def test_real_judgments_are_fitted_with_their_unknown_probabilities(shared, model, tmp_path):
    data = read(shared, "data", "sundh2023_e3").query("participant <= 16")
    result = noisecog.fit(model, data, columns=PERCENT, out=tmp_path)
    assert (result.participants["status"] == "ok").all()
    assert result.run["labels"]["pair"] == ["foggy_mild", "snowy_stormy", "thundery_humid"]
    means = result.trials.groupby(["participant", "pair", "query"])[
        ["prediction", "response"]
    ].mean()
    assert means.corr().iloc[0, 1] > 0.6


@pytest.mark.slow
@pytest.mark.parametrize("seed", [0, 1])
def test_a_narrow_peak_at_another_n_is_found(shared, seed):
    data = read(shared, "data", "sundh2023_e3").query("participant in (33, 34)")
    free, *held = (
        noisecog.fit("bayesian-sampler", data, columns=PERCENT, seed=seed, priors=x).participants
        for x in ({}, {"samples": "log_uniform(6, 9)"}, {"samples": "log_uniform(20, 30)"})
    )
    # The whole prior's evidence cannot be less than a part's, weighted by that part's share.
    for part in held:
        least = part["log_evidence"] + np.log(np.log(1.5) / np.log(30))
        assert (free["log_evidence"] > least - 0.5).all()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["bayesian-sampler", "probability-plus-noise"])
def test_recovery_is_calibrated(model):
    summary = noisecog.recover(model, 150, event_pairs=1).summary
    assert summary["coverage"].between(0.82, 0.97).all()
    assert summary.set_index("parameter")["spearman"][["samples", "p_a_1"]].min() > 0.7


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"query": "A_xor_B"}, "row 0: query 'A_xor_B' is not one of"),
        ({"response": -999}, "row 0: response '-999' is not a number of at least 0"),
        ({"response": [1.05] + [0.4] * 59}, "neither probabilities nor percentages"),
        ({"response": [7, 10] * 30}, "neither probabilities nor percentages"),
        ({"response": [70] * 40 + [0.4] * 20}, "neither probabilities nor percentages"),
        ({"pair": range(60)}, "60 pairs of events"),
    ],
)
def test_bad_judgments_are_refused(change, message):
    table = noisecog.simulate("bayesian-sampler", 1, event_pairs=1).assign(**change)
    with pytest.raises(InputError, match=message):
        noisecog.fit("bayesian-sampler", table)
