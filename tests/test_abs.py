"""The Autocorrelated Bayesian Sampler, against the reference values and closed forms."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from noisecog import InputError, simulate_arrays
from noisecog.models.sampling import tally
from tests.test_samplers import assert_near

NAMES = {"K": "chains", "n_samples": "sample_size"}
# On a normal target, a quarter turn of the Hamiltonian flow gives independent samples.
INDEPENDENT = {"sampler": "hmc", "leapfrog_size": np.pi / 40, "leapfrog_steps": 20}


def reference(shared, name, index):
    row = pd.read_csv(shared / "reference" / "sampling" / f"{name}.csv").iloc[index]
    known = noisecog.list_models("abs").query("kind.str.contains('parameter|setting')")["name"]
    return row, {name: x for name, x in row.rename(NAMES).items() if name in set(known)}


@pytest.mark.parametrize("index", range(6))
def test_choices_match_the_reference(shared, index):
    row, values = reference(shared, "abs_choice", index)
    values["adaptive_prior"] = bool(values["adaptive_prior"])
    x = simulate_arrays("abs", 128, trials=1000, **values)
    right = x["correct"] == 1
    found = {
        "accuracy": right.mean(1),
        "p_high": x["choice"].mean(1),
        "samples": x["samples"].mean(1),
        "rt": x["rt"].mean(1),
        "rt_correct": x["rt"].mean(1, where=right),
        "rt_error": x["rt"].mean(1, where=~right),
        "conf_correct": x["confidence"].mean(1, where=right),
        "conf_error": x["confidence"].mean(1, where=~right),
        "p_repeat": (np.diff(x["choice"]) == 0).mean(1),
    }
    for name, per_agent in found.items():
        assert_near(per_agent, row[name], row[f"{name}_se"], name)


@pytest.mark.parametrize("index", range(3))
def test_estimates_match_the_reference(shared, index):
    row, values = reference(shared, "abs_estimate", index)
    x = simulate_arrays("abs", 128, trials=1000, stopping="fixed", **values)
    low, high = (x[name] - x["stimulus"] for name in ("interval_low", "interval_high"))
    found = {
        "sq_error": ((x["estimate"] - x["stimulus"]) ** 2).mean(1),
        "estimate_acf1": noisecog.series_statistics(x["estimate"], "autocorrelation_1").iloc[:, 0],
        "rt": x["rt"].mean(1),
        "ci90_width": (high - low).mean(1),
        "ci90_mass": (stats.norm.cdf(high) - stats.norm.cdf(low)).mean(1),
    }
    for name, per_agent in found.items():
        assert_near(per_agent, row[name], row[f"{name}_se"], name)


@pytest.mark.parametrize("index", range(3))
def test_anchors_match_the_reference(shared, index):
    row, values = reference(shared, "abs_anchor", index)
    values |= {"trials": 1000, "stimulus_sd": 0, "adaptive_prior": False, "sample_limit": 400}
    x = simulate_arrays("abs", 64, anchor_at=row["criterion"], anchor_sd=0.01, **values)
    away = np.abs(x["estimate"] - row["criterion"])
    assert_near(x["estimate"].mean(1), row["mean_estimate"], row["mean_estimate_se"])
    for name, hits in {
        "p_high": x["choice"],
        "p_within_0.1": away < 0.1,
        "p_0.2_to_0.3": (away > 0.2) & (away < 0.3),
    }.items():
        assert_near(hits.mean(1), row[name], np.sqrt(row[name] * (1 - row[name]) / row["trials"]))


def test_independent_samples_give_the_gamblers_ruin():
    x = simulate_arrays("abs", 256, adaptive_prior="no", threshold=3, **INDEPENDENT)
    p = stats.norm.cdf(0.5)
    accuracy = 1 / (1 + ((1 - p) / p) ** 3)
    assert_near(x["correct"].mean(1), accuracy)
    assert_near(x["samples"].mean(1), 3 * (2 * accuracy - 1) / (2 * p - 1))
    np.testing.assert_allclose(x["confidence"], 0.5 + 3 / (2 * (x["samples"] + 2)), rtol=1e-6)


def test_fixed_stopping_gives_binomial_judgments_fair_ties_and_gamma_times():
    values = {"stopping": "fixed", "sample_size": 4, "stimulus_sd": 0, "adaptive_prior": "no"}
    x = simulate_arrays("abs", 256, estimate_from="mean", t0_range=0, **values, **INDEPENDENT)
    counts = np.bincount(np.round(6 * x["probability"] - 1).astype(int).ravel())
    assert stats.chisquare(counts, counts.sum() * stats.binom(4, 0.5).pmf(range(5))).pvalue > 0.001
    assert_near(x["choice"][x["probability"] == 0.5], 0.5)
    assert stats.kstest(x["rt"].ravel(), stats.gamma(4, 0.3, 0.1).cdf).pvalue > 0.001
    assert x["estimate"].std() == pytest.approx(0.5, rel=0.02)


@pytest.mark.slow
def test_what_goes_wrong_in_samplr_does_not():
    uneven = simulate_arrays("abs", 64, prior_low=1.5)
    assert not uneven["censored"].any()

    cut = simulate_arrays("abs", 64, threshold=30, sample_limit=21, adaptive_prior="no")
    assert cut["censored"].all()
    assert (cut["samples"] == 21).all()
    assert cut["correct"].mean() > 0.7

    design = pd.DataFrame({"trial": range(40), "stimulus": [25] * 5 + [75] * 35})
    jump = simulate_arrays(
        "abs", 64, design=design, stopping="fixed", sample_size=10, posterior_sd=2
    )
    assert jump["estimate"][:, -5:].mean() == pytest.approx(75, abs=0.6)
    assert jump["estimate"][:, 0].std() == pytest.approx(2, rel=0.3)


def test_a_design_gives_boundaries_anchors_and_blocks_of_any_length():
    design = pd.DataFrame(
        {
            "block": [1, 1, 1, 2],
            "trial": [1, 2, 3, 1],
            "stimulus": [20, 20, 20, 80],
            "boundary": [75, 10, 75, 75],
            "anchor": [75, 9, None, 70],
            "choice": "higher",
        }
    )
    values = {"stopping": "fixed", "sample_size": 1, "step_sd": 0.01, "adaptive_prior": "no"}
    table = noisecog.simulate("abs", 1, design=design, **values)
    np.testing.assert_allclose(table["estimate"], [75, 9, 9, 70], atol=0.1)
    assert (table["choice"].tolist(), table["correct"].tolist()) == ([0] * 4, [1, 0, 1, 0])
    assert "threshold" not in table


@pytest.mark.slow
def test_counting_samples_by_their_worth_takes_longer_and_is_more_often_right():
    raw, effective = (
        simulate_arrays("abs", 64, sampler="mh", counts=x) for x in ("raw", "effective")
    )
    assert effective["samples"].mean() > 2 * raw["samples"].mean()
    assert effective["correct"].mean() > raw["correct"].mean() + 0.03


@given(st.integers(0, 10**6), st.integers(1, 60), st.sampled_from([0.5, 0.9]))
def test_a_tally_knows_what_the_whole_sample_would_say(seed, count, level):
    samples = 50 + np.random.default_rng(seed).normal(size=count).cumsum()
    kept = tally.empty(1, 60, level)
    for sample in samples:
        kept = jax.jit(tally.add)(kept, np.array([sample]), 50.0, 0.0)
    expected = np.quantile(samples, [(1 - level) / 2, (1 + level) / 2])
    np.testing.assert_allclose(np.ravel(tally.interval(kept, level)), expected, atol=1e-4)
    centred = samples - samples.mean()
    r = centred[1:] @ centred[:-1] / (centred @ centred) if count > 1 else 1
    share = np.clip((1 - r) / (1 + r), 1 / count, 1)
    assert tally.effective_share(kept)[0] == pytest.approx(share, abs=1e-3)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"threshold": 1}, "must exceed the lead"),
        ({"prior_high": 5}, "must exceed the lead"),
        ({"priors": {"threshold": "uniform(0.2, 3)"}}, "must exceed the lead"),
        ({"target": "normal(1e7, 1)"}, "too coarse"),
        ({"anchor_sd": 1}, "without anchor_at"),
        ({"sample_size": 5}, "sample_size has no effect"),
        ({"sampler": "mh", "chains": 4}, "chains has no effect"),
        ({"sampler": "gibbs"}, "must be mh or mc3"),
        ({"target": "poisson(3)"}, "continuous target"),
        ({"interval_level": 90}, "below 1"),
        ({"rate": 0}, "above 0"),
    ],
)
def test_an_impossible_setting_gets_a_clear_error(values, message):
    with pytest.raises(InputError, match=message):
        simulate_arrays("abs", **values)
