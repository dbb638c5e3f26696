"""Model-free measures, repeats, response times, and posterior predictive checks."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import noisecog
from noisecog import InputError
from noisecog.workflows.phenotyping import repeats, response_times

KNOWN = {"noise_autocorrelation": 0, "initial_mean": 50}


def test_learning_rates_are_plain_regressions_whatever_is_missing(cohort):
    rng = np.random.default_rng(0)
    table = cohort.assign(response=cohort["response"].mask(rng.random(len(cohort)) < 0.1))
    found = noisecog.learning_rates(table.sample(frac=1, random_state=0))
    for row, (_, own) in zip(
        found.itertuples(), table.groupby(["participant", "block"]), strict=True
    ):
        pairs = pd.DataFrame(
            {"error": own["outcome"] - own["response"], "change": -own["response"].diff(-1)}
        )
        assert row.learning_rate == pytest.approx(
            np.polyfit(*pairs.dropna().to_numpy().T, 1)[0], abs=1e-4
        )


def test_on_a_circle_rates_are_those_of_the_unwrapped_line(cohort):
    wrapped = cohort.assign(
        **{name: (cohort[name] + 310) % 360 for name in ("outcome", "response")}
    )
    pd.testing.assert_frame_equal(
        noisecog.learning_rates(wrapped, period=360), noisecog.learning_rates(cohort), atol=1e-4
    )


def test_the_blind_are_found_under_any_names_for_the_conditions():
    rates = [[0.5, 0.7, 0.3, 0.5]] * 14 + [[0.8, 0.5, 0.5, 0.2], [0.2, 0.5, 0.5, 0.8]]
    table = noisecog.simulate("delta-rule", 16, per_block=True, learning_rate=rates, noise_sd=0)
    table["vol"] = np.where(table.pop("true_volatility") > 10, "High", "low")
    found = noisecog.phenotypes(table, columns={"true_volatility": "vol"})
    assert found["phenotype"].tolist() == ["neither"] * 14 + [
        "volatility-blind",
        "stochasticity-blind",
    ]
    np.testing.assert_allclose(
        found.loc[0, ["volatility_effect", "stochasticity_effect"]].astype(float),
        [0.2, -0.2],
        atol=1e-4,
    )
    with pytest.raises(InputError, match="needs the columns true_volatility"):
        noisecog.phenotypes(table)


def test_response_times_give_back_the_effects_that_were_put_in(fitted):
    trials = fitted.trials.copy()
    standard = trials.groupby("participant")["likelihood_sd"].transform(stats.zscore, ddof=1)
    trials["rt"] = 500 - 20 * standard + np.random.default_rng(0).normal(0, 1, len(trials))
    trials.loc[[5, 400], "rt"] = 1e6, np.nan
    found = response_times.coefficients(trials, ["participant"], None)
    summary = response_times.across_people(found).set_index("signal")
    np.testing.assert_allclose(summary["estimate"], [-20, 0, 0, 0, 0], atol=0.5)
    assert summary["t"].iloc[0] == pytest.approx(
        stats.ttest_1samp(found["rt_likelihood_sd"], 0).statistic
    )


@pytest.mark.slow
def test_checks_pass_for_the_true_model_and_catch_heavy_tails_and_memory(fitted):
    assert fitted.checks["z"].abs().max() < 3
    table = noisecog.simulate("delta-rule", 16, noise_df=3, noise_autocorrelation=0.5)
    z = noisecog.fit("delta-rule", table, **KNOWN).checks.set_index(["check", "level"])["z"]
    assert z["residual kurtosis", ""] > 5
    assert z["residual autocorrelation", "lag 1"] > 5


def test_reliability_matches_the_analysis_of_variance():
    rng = np.random.default_rng(0)
    pairs = rng.normal(size=(30, 1)) + rng.normal([0, 5], 0.7, (30, 2))
    rows = pairs - pairs.mean(0)
    between, error = (
        2 * rows.mean(1).var(ddof=1),
        ((rows - rows.mean(1, keepdims=True)) ** 2).sum() / 29,
    )
    people = pd.DataFrame(
        {"participant": np.arange(60) // 2, "day": np.arange(60) % 2, "x": pairs.ravel()}
    )
    (row,) = repeats.reliability(people, ["x"], "day").itertuples()
    assert row.reliability == pytest.approx((between - error) / (between + error))
    assert row.low < row.reliability < row.high
    (row,) = repeats.differences(people, ["x"], "day").itertuples()
    assert (row.low, row.high) == pytest.approx(
        stats.ttest_rel(*pairs.T[::-1]).confidence_interval(0.9)
    )
    halves = pd.DataFrame(pairs, columns=["x_half_1", "x_half_2"])
    assert repeats.reliability(halves, ["x"], None)["reliability"][0] == pytest.approx(
        1 - error / between
    )


@pytest.mark.slow
def test_sessions_get_their_own_parameters_a_paired_difference_and_reliabilities(tmp_path):
    rates = np.repeat(np.linspace(0.1, 0.7, 8), 2) + np.tile([0, 0.2], 8)
    table = noisecog.simulate("delta-rule", 16, learning_rate=rates, noise_sd=2, **KNOWN)
    table = table.assign(
        visit=np.where(table["participant"] % 2, "a", "b"),
        participant=(table["participant"] + 1) // 2,
    )
    with pytest.raises(InputError, match=r"duplicate trial.*--by visit"):
        noisecog.fit("delta-rule", table.sample(frac=1, random_state=0), **KNOWN)
    found = noisecog.fit("delta-rule", table, by="visit", split_half=True, out=tmp_path, **KNOWN)
    assert found.participants["visit"].tolist() == ["a", "b"] * 8
    np.testing.assert_allclose(found.participants["learning_rate"], rates, atol=0.06)
    assert found.differences["difference"][0] == pytest.approx(0.2, abs=0.03)
    reliability = found.reliability.groupby("parameter")["reliability"]
    assert reliability.min()["learning_rate"] > 0.95
    assert reliability.mean()["noise_sd"] < 0.6
    assert "Differences by visit" in (tmp_path / "report.html").read_text("utf-8")


def test_a_learners_conditions_cannot_alternate_within_a_block(cohort):
    with pytest.raises(InputError, match="cue changes back and forth"):
        noisecog.fit("cbf", cohort.assign(cue=cohort["trial"] % 2), by="cue")
