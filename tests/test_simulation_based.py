"""Fitting, recovering and comparing models that have only a simulator."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import noisecog
from noisecog import InputError
from noisecog.inference.amortized import density
from noisecog.models.sampling.series_summaries import SUMMARIES
from tests.toy_models import SIMULATOR_ONLY

AR1 = {"noise_sd": 0, "simulations": 30_000}
WIDE = {"autocorrelation": "uniform(-0.45, 0.9)"}


def coverage(found, truth, name):
    return ((found[f"{name}_low"] <= truth) & (truth <= found[f"{name}_high"])).mean()


@pytest.fixture(scope="module")
def series():
    table = noisecog.simulate("ar1", 400, trials=200, priors=WIDE, seed=7)
    return table[["participant", "trial", "response", "autocorrelation"]]


@pytest.fixture(scope="module")
def trained(series, tmp_path_factory):
    return noisecog.fit("ar1", series, out=tmp_path_factory.mktemp("ar1"), **AR1)


def exact_posterior(x, grid):
    """Of φ, with flat priors on the mean and the log SD integrated out."""
    phi = grid[:, None]
    y = np.hstack([np.sqrt(1 - phi**2) * x[0], x[1:] - phi * x[:-1]])
    ones = np.hstack([np.sqrt(1 - phi**2), np.repeat(1 - phi, len(x) - 1, 1)])
    information = (ones**2).sum(1)
    squares = (y**2).sum(1) - (y * ones).sum(1) ** 2 / information
    return special.softmax(
        np.log((1 - grid**2) / information) / 2 - (len(x) - 1) / 2 * np.log(squares)
    )


@pytest.mark.slow
def test_for_ar1_the_posterior_agrees_with_the_exact_one(series, trained):
    grid, found = (
        np.linspace(-0.5, 0.99, 1000),
        trained.participants.dropna(subset="autocorrelation"),
    )
    exact = np.array(
        [exact_posterior(x, grid) for x in series["response"].to_numpy().reshape(400, -1)]
    )[found.index]
    means = exact @ grid
    sds = np.sqrt(exact @ grid**2 - means**2)
    widths = np.diff([np.interp([0.05, 0.95], x.cumsum(), grid) for x in exact]).ravel()
    gaps = (found["autocorrelation"] - means) / sds
    ratios = (found["autocorrelation_high"] - found["autocorrelation_low"]) / widths
    print("gap in SDs", gaps.abs().mean(), "width ratio", ratios.median())
    assert gaps.abs().mean() < 0.25
    assert ratios.median() == pytest.approx(1, abs=0.1)
    assert np.corrcoef(found["autocorrelation_abc"], means)[0, 1] > 0.97
    assert len(found) >= 395


@pytest.mark.slow
def test_it_checks_its_own_calibration(trained):
    assert trained.calibration["coverage"].between(0.86, 0.94).all()
    assert trained.calibration["parameter"].tolist() == [
        "autocorrelation",
        "target_centre",
        "target_spread",
    ]


@pytest.mark.slow
def test_estimates_follow_the_units_and_cope_with_rounding_gaps_and_short_series(series, trained):
    moved = series.assign(response=176 + 12 * series["response"])
    found = noisecog.fit("ar1", moved, estimator=trained, **AR1).participants
    plain = trained.participants
    np.testing.assert_allclose(found["autocorrelation"], plain["autocorrelation"], atol=0.02)
    np.testing.assert_allclose(found["target_spread"], 12 * plain["target_spread"], rtol=0.03)
    np.testing.assert_allclose(found["target_centre"], 176 + 12 * plain["target_centre"], atol=0.4)

    rough = moved.assign(response=(5 * (moved["response"] / 5).round()).mask(moved.index % 13 == 5))
    rough = rough[rough["trial"] <= 30 + rough["participant"] % 100]
    found = noisecog.fit("ar1", rough, estimator=trained.folder, **AR1).participants
    truth = series.groupby("participant")["autocorrelation"].first().to_numpy()
    for name, value in (("autocorrelation", truth), ("target_centre", 176), ("target_spread", 12)):
        assert 0.85 <= coverage(found, value, name) <= 0.95, name


@pytest.mark.slow
def test_agents_can_copy_fitted_people(trained):
    found = noisecog.recover("ar1", 400, agents_from=trained, trials=200)
    assert found.agents["autocorrelation_true"].isin(trained.participants["autocorrelation"]).all()
    assert found.summary["spearman"][0] > 0.95


@pytest.mark.slow
def test_someone_unlike_the_model_gets_a_status_and_no_estimate(series, trained):
    table, person = series[series["participant"] <= 5].copy(), series["participant"]
    table.loc[person == 1, "response"] = np.sin(np.arange(200) / 2)
    table.loc[person == 2, "response"] = np.random.default_rng(0).standard_cauchy(200)
    table.loc[person == 3, "response"] = 4.0
    table = table.query("participant != 4 or trial < 9")
    found = noisecog.fit("ar1", table, estimator=trained, **AR1).participants
    assert [x.split()[-1] for x in found["status"]] == [
        "produces",
        "produces",
        "change",
        "responses",
        "ok",
    ]
    assert found["autocorrelation"].notna().tolist() == [False] * 4 + [True]


@pytest.mark.slow
def test_an_estimator_is_stored_without_pickle_and_reused_only_for_the_same(
    series, trained, tmp_path
):
    with np.load(trained.folder / "estimator.npz", allow_pickle=False) as arrays:
        assert all(arrays[name].dtype != object for name in arrays)
    again = noisecog.fit("ar1", series, estimator=noisecog.load(trained.folder), **AR1)
    pd.testing.assert_frame_equal(again.participants, trained.participants)
    (tmp_path / "estimator.npz").write_bytes(trained.estimator[:1000])
    for model, table, options, message in (
        ("mh", series, {}, "model was ar1 and is now mh"),
        ("ar1", series, {"priors": WIDE}, "autocorrelation was"),
        ("ar1", series, {"target": "t(3, 0, 1)"}, "target was"),
        (
            "ar1",
            series.assign(participant=series.index // 400, trial=series.index % 400),
            {},
            "most trials was 208",
        ),
        ("ar1", series.assign(stimulus=series["trial"]), {}, "people's own inputs was"),
        ("ar1", series, {"estimator": tmp_path}, "cannot be read as an estimator"),
        ("ar1", series, {"group": "~ 1"}, "need a likelihood"),
    ):
        with pytest.raises(InputError, match=message):
            noisecog.fit(model, table, **{"estimator": trained} | AR1 | options)


@pytest.mark.slow
def test_a_known_target_may_be_discrete_and_data_in_other_units_are_unlike_it():
    options = {"target": "poisson(30)", "simulations": 10_000}
    table = noisecog.simulate("mh", 32, trials=100, step_sd=5, **options)
    table["response"] *= table["participant"].map({1: 10, 2: 0}).fillna(1)
    found = noisecog.fit("mh", table, **options).participants
    assert [x.split()[-1] for x in found["status"]] == ["produces", "change"] + ["ok"] * 30
    assert coverage(found[2:], 5, "step_sd") > 0.75


@pytest.mark.slow
def test_rivals_with_different_known_targets_are_judged_in_one_frame():
    table = noisecog.simulate("iid", 10, trials=100, target="normal(176, 12)")
    models = [
        "iid:target=normal(176, 12)",
        "iid:target=normal(185, 12)",
        "iid:target=normal(176, 24)",
    ]
    found = noisecog.compare(models, table, simulations=5000).participants
    assert set(found["best_model"]) == {models[0]}


def test_padding_changes_no_summary():
    response = np.random.default_rng(0).normal(size=(2, 150)).cumsum(1)
    trials = {
        "response": response,
        "stimulus": np.sin(response),
        "present": np.ones((2, 150), bool),
    }
    padded = {
        k: np.pad(x, ((0, 1), (0, 9)), constant_values=k != "present" and np.nan)
        for k, x in trials.items()
    }
    compute = jax.jit(lambda trials: SUMMARIES.compute(trials, {"placement": "fitted"}))
    assert jax.tree.map(float, compute(padded)) == pytest.approx(
        jax.tree.map(float, compute(trials)), abs=1e-4
    )


def test_a_discrete_values_scores_are_standard_normal():
    rng = np.random.default_rng(0)
    values = rng.choice([2.0, 3, 7], (20_000, 1), p=[0.2, 0.5, 0.3])
    marks = np.quantile(values, special.ndtr(density._KNOTS), axis=0, method="inverted_cdf").T
    assert (
        stats.kstest(
            density._to_scores(marks, values, rng.random(values.shape)).ravel(), "norm"
        ).statistic
        < 0.012
    )


@pytest.mark.slow
def test_any_simulator_is_fitted_by_plain_summaries_close_to_its_exact_posterior():
    table = noisecog.simulate(SIMULATOR_ONLY, 50)
    found = noisecog.fit(SIMULATOR_ONLY, table, simulations=20_000).participants
    design = np.stack([np.ones(30), table["cue"][:30]], axis=1)
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 4)
    means = table["rating"].to_numpy().reshape(50, 30) @ design @ covariance
    assert (
        np.nanmean(np.abs(found[["weight_1", "weight_2"]] - means) / np.sqrt(covariance.diagonal()))
        < 0.25
    )


@pytest.mark.slow
def test_mc3s_step_is_recovered_and_every_interval_is_calibrated():
    result = noisecog.recover("mc3", 2000, target="normal(0, 5)", simulations=40_000)
    summary = result.summary.set_index("parameter")
    print(summary[["spearman", "coverage", "calibration_gap"]])
    assert summary["spearman"]["step_sd"] >= 0.8
    assert summary["coverage"].between(0.86, 0.94).all()
    assert summary["calibration_gap"][["chains", "swaps"]].max() < 0.06


@pytest.mark.slow
def test_what_data_cannot_identify_is_as_wide_as_its_prior_and_the_report_says_so(tmp_path):
    # With one chain the temperatures do nothing. The target moves, in units of its own.
    table = noisecog.simulate("mc3", 60, trials=200, chains=1, step_sd=0.5, drift_sd=0.2)
    table[["response", "stimulus"]] = 100 + 30 * table[["response", "stimulus"]]
    result = noisecog.fit("mc3", table, chains=1, simulations=20_000, out=tmp_path)
    found = result.participants
    assert found["step_sd"].median() == pytest.approx(15, rel=0.15)
    ends = found[["temperature_step_low", "temperature_step_high"]].median()
    np.testing.assert_allclose(ends, stats.loguniform(0.5, 10).ppf([0.05, 0.95]), rtol=0.1)
    assert "cannot identify</strong> <code>temperature_step</code>" in (
        tmp_path / "report.html"
    ).read_text("utf-8")


@pytest.mark.slow
def test_the_abs_is_fitted_from_whichever_responses_there_are_in_any_units():
    priors = {"d_prime": "uniform(0.3, 3)", "t0": "uniform(0.2, 0.8)", "rate": "log_uniform(5, 50)"}
    table = noisecog.simulate("abs", 200, priors=priors)
    truth = table.groupby("participant")[list(priors)].first()
    data = table[["participant", "trial", "choice"]].assign(
        rt=1000 * table["rt"], stimulus=80 * table["stimulus"]
    )
    result = noisecog.fit("abs", data, simulations=20_000, posterior_sd=80)
    found = result.participants.set_index("participant")
    print(
        result.calibration,
        truth.corrwith(found, method="spearman").dropna(),
        found["status"].value_counts(),
    )
    assert (result.settings["second"], result.settings["stimulus_scale"]) == (1000, 80)
    assert (truth.corrwith(found, method="spearman")[list(priors)] > 0.7).all()
    assert result.calibration["coverage"].between(0.86, 0.94).all()


@pytest.mark.slow
def test_compare_and_recover_choose_among_samplers_and_other_accounts(command):
    models, options = ["mh", "ar1", "iid"], ["--set", "simulations=10000"]
    noisecog.simulate("mh", 30, trials=200, step_sd=2, out="a.csv")
    assert command("compare", *models, "--data", "a.csv", "--out", "one", *options)[0] == 0
    result = noisecog.load("one")
    assert result.models["protected_exceedance"][0] > 0.99
    assert (result.confusion.query("simulated == fitted")["share"] > 0.6).all()
    assert (
        command(
            "recover", *models, "--agents", 200, "--set", "trials=200", "--out", "two", *options
        )[0]
        == 0
    )
    assert (noisecog.load("two").confusion.query("simulated == fitted")["share"] > 0.7).all()
    with pytest.raises(InputError, match="cannot be compared"):
        noisecog.compare(["mh", "ar1:placement=known"], "a.csv")
