"""Recovery studies: their agents, their numbers and their report."""

import html
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import noisecog
from noisecog import InputError
from noisecog.inference import fitter
from noisecog.workflows import folders
from tests.conftest import ROOT
from tests.oracles import CBF_PARAMETERS
from tests.toy_models import DELTA, REGRESSION

PRESET = "chen-piray-2026"
KNOWN_NOISE = {"noise_sd": 5, "noise_autocorrelation": 0}


def words(result):
    page = (result.folder / "report.html").read_text("utf-8")
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", page)).split())


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return noisecog.recover(DELTA, 600, out=tmp_path_factory.mktemp("study"))


@pytest.mark.slow
def test_recover_gives_what_simulate_and_then_fit_give(cohort, fitted):
    settings = {"initial_mean": cohort.query("trial == 1")["outcome"].median()}
    expected = noisecog.fit("cbf", cohort, **settings).participants
    agents = noisecog.recover("cbf", 16, modes=True).agents
    truth = cohort.groupby("participant").first()
    for name in [*CBF_PARAMETERS, "noise_sd"]:
        np.testing.assert_allclose(agents[f"{name}_true"], truth[name], rtol=1e-6)
        for column in (name, f"{name}_low", f"{name}_high", f"{name}_mode"):
            np.testing.assert_allclose(agents[column], expected[column], atol=5e-3)


def test_the_summary_is_that_of_the_agents(study):
    agents = study.agents
    assert list(study.summary)[:5] == ["parameter", "spearman", "bias", "rmse", "coverage"]
    assert list(study.summary["parameter"]) == ["rate", "noise_sd", "noise_autocorrelation"]
    for row in study.summary.itertuples():
        name = row.parameter
        truth, error = agents[f"{name}_true"], agents[name] - agents[f"{name}_true"]
        held = truth.between(agents[f"{name}_low"], agents[f"{name}_high"])
        assert row.spearman == pytest.approx(stats.spearmanr(truth, agents[name]).statistic)
        assert (row.bias, row.rmse) == pytest.approx((error.mean(), np.sqrt((error**2).mean())))
        assert (row.coverage, row.coverage_error) == pytest.approx((held.mean(), stats.sem(held)))
        assert stats.kstest(agents[f"{name}_rank"], "uniform").pvalue > 0.001
    assert "Measured very well: rate" in words(study)
    assert "as they should" in words(study)
    assert "Here they are even." in words(study)


def test_a_study_reloads_whole_whether_or_not_its_agents_stay_on_disk(study, monkeypatch, tmp_path):
    monkeypatch.setattr(folders, "_SMALL", 10)
    loaded = noisecog.load(study.folder)
    for name in ("summary", "ranks", "trade_offs", "statuses", "agents"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(study, name), check_exact=True)
    assert loaded.run == study.run

    first = noisecog.recover(DELTA, 600, out=tmp_path)
    assert not (tmp_path / "agents.csv").exists()
    noisecog.recover(DELTA, 600, out=tmp_path, seed=1, overwrite=True)
    with pytest.raises(InputError, match="no longer holds this run"):
        _ = first.agents


def test_ranks_errors_and_trade_offs_match_a_conjugate_model(tmp_path):
    result = noisecog.recover(REGRESSION, 400, out=tmp_path)
    table = noisecog.simulate(REGRESSION, 400)
    design = np.stack([np.ones(30), table["cue"][:30]], axis=1)
    covariance = np.linalg.inv(design.T @ design + np.eye(2) / 4)
    mean = table["rating"].to_numpy().reshape(400, 30) @ design @ covariance
    sd, agents = np.sqrt(np.diag(covariance)), result.agents
    exact = stats.norm(mean, sd).cdf(agents[["weight_1_true", "weight_2_true"]])
    np.testing.assert_allclose(agents[["weight_1_rank", "weight_2_rank"]], exact, atol=0.04)
    assert (abs(result.summary["rmse"] - sd) < 3 * result.summary["rmse_error"]).all()
    pair = result.trade_offs.query("parameter == 'weight_1' and other == 'weight_2'").iloc[0]
    expected = 6 / np.pi * np.arcsin(covariance[0, 1] / sd.prod() / 2)
    assert abs(pair["error_correlation"] - expected) < 3 * pair["error_correlation_error"]
    assert "weight_1 tends to come out too low" in words(result)


@pytest.mark.slow
def test_a_large_group_tries_two_banks_and_stays_calibrated(monkeypatch):
    monkeypatch.setattr(fitter, "_LARGE_GROUP", 100)
    monkeypatch.setattr(fitter, "_LARGE_GROUPS_DRAWS", (2**13, 2**15))
    agents = noisecog.recover("cbf", 200).agents
    assert (agents["status"] == "ok").all()
    for name in CBF_PARAMETERS:
        assert stats.kstest(agents[f"{name}_rank"], "uniform").pvalue > 0.001


@pytest.mark.slow
def test_a_fit_that_assumes_the_wrong_noise_is_exposed(tmp_path):
    result = noisecog.recover(
        DELTA,
        600,
        simulate_with={"rate": "uniform(0.2, 0.3)", "noise_sd": 9, "noise_autocorrelation": 0.8},
        fit_with={"noise_autocorrelation": 0},
        out=tmp_path,
    )
    assert result.agents["rate_true"].between(0.2, 0.3).all()
    summary = result.summary.set_index("parameter")
    assert list(summary.index) == ["rate", "noise_sd"]
    assert summary.loc["rate", "coverage"] < 0.8
    assert summary.loc["noise_sd", "measured"] == "cannot say"
    assert "They miss too often for rate and noise_sd" in words(result)
    assert "even ranks are not guaranteed" in words(result)


@pytest.mark.slow
def test_another_model_can_be_fitted(tmp_path):
    result = noisecog.recover("cbf", 600, fit_model=DELTA, grid_size=10, out=tmp_path)
    assert list(result.summary["parameter"]) == ["noise_sd", "noise_autocorrelation"]
    leaks = result.trade_offs.query("parameter == 'rate'").set_index("other")["cross_correlation"]
    assert leaks["volatility_mean"] > 0.3
    assert leaks["stochasticity_mean"] < -0.3
    assert "agents of cbf" in words(result)


@pytest.mark.slow
def test_agents_copy_the_ok_people_of_an_earlier_fit_with_its_settings(fitted, cohort):
    people = fitted.participants.assign(status=["ok"] * 15 + ["too few effective draws"])
    result = noisecog.recover("cbf", 30, agents_from=replace(fitted, participants=people))
    for name in [*CBF_PARAMETERS, "noise_sd"]:
        assert sorted(result.agents[f"{name}_true"]) == sorted([*people[name][:15]] * 2)
    (condition,) = result.run["conditions"]
    assert condition["simulated"]["settings"] == condition["fitted"]["settings"]
    assert result.run["conditions"][0]["fitted"]["settings"] | {
        "initial_mean": 0
    } == fitted.settings | {"initial_mean": 0}
    assert "copy 15 people" in result.run["notes"][0]
    with pytest.raises(InputError, match="the agents come from"):
        noisecog.recover("cbf", agents_from=fitted, out=fitted.folder, overwrite=True)
    with pytest.raises(InputError, match="another scale"):
        noisecog.recover(
            "cbf", agents_from=fitted.folder, design=cohort.assign(outcome=cohort["outcome"] / 100)
        )


@pytest.mark.slow
def test_copied_people_are_fitted_as_they_were_and_start_where_the_design_lies():
    table = noisecog.simulate(DELTA, 16)
    earlier = noisecog.fit(DELTA, table, noise_autocorrelation=0, priors={"rate": "beta(5, 5)"})
    moved = table.assign(outcome=table["outcome"] + 80, response=table["response"] + 80)
    fit = noisecog.recover(DELTA, 16, agents_from=earlier, design=moved).run["conditions"][0][
        "fitted"
    ]
    assert (fit["fixed"], fit["priors"]) == (earlier.run["fixed"], earlier.run["priors"])
    assert fit["settings"]["initial_mean"] == pytest.approx(earlier.settings["initial_mean"] + 80)


@pytest.mark.slow
def test_a_preset_can_apply_to_the_fit_alone():
    result = noisecog.recover("cbf", 16, sweep={"fit_with.preset": ["none", PRESET]})
    assert result.agents["noise_sd_true"].min() > 1.01
    assert list(result.summary.groupby("condition")["coverage"].count()) == [6, 0]


@pytest.mark.slow
def test_the_noise_that_a_preset_assumed_is_not_taken_for_peoples(cohort):
    earlier = noisecog.fit("cbf", cohort, preset=PRESET)
    agents = noisecog.recover("cbf", 16, agents_from=earlier).agents
    assert set(agents["volatility_mean_true"]) == set(earlier.participants["volatility_mean"])
    assert agents["noise_sd_true"].min() > 1.01


@pytest.mark.slow
def test_agents_take_a_designs_sequences_in_turn_and_own_outcomes_are_their_own():
    design = noisecog.simulate(DELTA, 3, outcomes="own").query("participant < 3 or trial <= 20")
    for options in ({"design": design}, {"outcomes": "own"}):
        result = noisecog.recover(DELTA, 35, **options)
        agents = result.agents.sort_values("agent")
        settings = result.run["conditions"][0]["fitted"]["settings"]
        table = noisecog.simulate(DELTA, 35, **options, **settings)
        expected = noisecog.fit(DELTA, table, **settings).participants
        assert list(agents["agent"]) == list(range(1, 36))
        assert list(agents["n_trials"]) == list(expected["n_trials"])
        np.testing.assert_allclose(agents["rate"], expected["rate"], atol=5e-3)


@pytest.mark.slow
def test_a_sweep_answers_how_many_trials(tmp_path):
    design = noisecog.simulate(DELTA, 1)
    sweep = {"trials": "3,50", "simulate_with": {"noise_sd": [20, 300]}}
    result = noisecog.recover(DELTA, 300, design=design, sweep=sweep, out=tmp_path)
    assert list(result.agents.groupby("condition")["n_trials"].first()) == [12, 12, 200, 200]
    assert len({str(x["simulated"]["settings"]) for x in result.run["conditions"]}) == 1
    truths = result.agents.pivot(index="agent", columns="condition", values="rate_true")
    assert (truths.nunique(axis=1) == 1).all()
    rate = result.summary.query("parameter == 'rate'")
    found = rate.set_index(["trials", "simulate_with.noise_sd"])["spearman"]
    assert found[50, 20] > 0.75 > max(found[3, 20], found[50, 300])
    page = (tmp_path / "report.html").read_text("utf-8")
    needs = re.search(r'id="needs".*?</table>', page, re.DOTALL)[0]
    assert re.findall(r'\d</td><td class="number">([^<]+)', needs)[0] == "50"
    assert '300</td><td class="number">over 50' in needs
    assert "How many trials do I need?" in words(result)


@pytest.mark.slow
def test_without_noise_the_published_study_is_repeated_and_called_optimistic(tmp_path):
    result = noisecog.run(ROOT / "configs" / "recover-published.toml", out=tmp_path)
    assert (result.summary["spearman"] >= 0.96).all()
    assert result.summary["coverage"].isna().all()
    logits = special.logit(result.agents["volatility_dispersion_true"] * 2)
    assert stats.kstest(logits, stats.uniform(-3, 6).cdf).pvalue > 0.001
    assert "far more precisely than people do" in words(result)
    common = noisecog.recover("cbf", 16, preset=PRESET, noise_sd=0).run["conditions"][0]
    assert [common[side]["fixed"]["noise_sd"] for side in ("simulated", "fitted")] == [0, 1]


@pytest.mark.slow
def test_on_the_real_outcomes_recovery_beats_the_published_procedure(shared):
    grid = dict(noisecog.get_model("cbf").presets[0].values)
    design = shared / "data" / "bird" / "trials.csv.gz"
    summary = noisecog.recover("cbf", 4000, design=design, **(grid | KNOWN_NOISE)).summary
    assert (summary["spearman"] >= [0.82, 0.73, 0.57, 0.51]).all()
    assert summary["coverage"].between(0.88, 0.92).all()


@pytest.mark.parametrize("agents", [1, 2])
def test_a_tiny_study_says_that_it_cannot_say(agents, tmp_path):
    result = noisecog.recover(DELTA, agents, out=tmp_path)
    assert set(result.summary["measured"]) == {"cannot say"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": 10**9}, "from 1 to 100,000,000"),
        ({"trails": 5}, "Did you mean 'trials'"),
        ({"fit_with": {"trials": 5}}, "Unknown cbf setting or parameter 'trials'"),
        ({"fit_with": {"noise_sd": 0}}, "must be above 0 in a fit"),
        ({"simulate_with": {"noise_sd": "uniform(5, 2)"}}, "low must be below high"),
        ({"priors": {"noise_sd": 3}}, "write it as uniform"),
        ({"noise_sd": [1, 2]}, "one value for everyone"),
        ({"sweep": {"trials": []}}, "list of different values"),
        ({"sweep": {"trials": [5, 5.0]}}, "list of different values"),
        ({"sweep": {"trials": [5, 0]}}, "trials must be a whole number"),
        ({"sweep": {"trials": [5]}, "trials": 9}, "both be swept and"),
        ({"sweep": {"trials": [5]}, "simulate_with": {"trials": 9}}, "both be swept and"),
        ({"sweep": [1, 2]}, "lists of values by name"),
        ({"sweep": {"simulate.noise_sd": [5]}}, "Did you mean 'simulate_with'"),
        ({"sweep": {"trials": range(2, 999)}}, "the limit is 200"),
        ({"fit_model": REGRESSION}, "needs cue, rating"),
        ({"agents_from": "nowhere"}, "no finished run"),
        ({"design": pd.DataFrame({"trial": [1, 2], "outcome": [1, 2]}), "trials": 3}, "only 2"),
        (dict.fromkeys(CBF_PARAMETERS, 0.3) | KNOWN_NOISE, "none can be recovered"),
    ],
)
def test_impossible_studies_are_refused_before_anything_is_written(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        noisecog.recover(**{"model": "cbf", **options}, out=tmp_path / "study")
    assert not list(tmp_path.iterdir())
