"""Cue accumulation against plain NumPy, against its own simulator, and on users' files."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from benchmarks.likelihoods import cue_accumulation, cue_accumulation_llr
from noisecog.core.errors import InputError
from noisecog.models import get_model
from noisecog.studies.noise_sources.accumulation import PARTS

MODEL, LLR = map(get_model, ("cue-accumulation", "cue-accumulation-llr"))
SETTINGS = {"zeros": "cues", "angles": "radians", "categories": (2, 3)}
SETTINGS |= {"concentration": None, "first_mean": None}
NOISES = {"sensory_sd": 0.15, "computational_sd": 0.4, "response_sd": 0.5, "lapse": 0.02}
likelihood = jax.jit(lambda params, trials: MODEL.log_likelihood(None, params, trials, SETTINGS))


def draw(count, categories=(2, 3), kappa=(0.25, 1.0), first=0.0, seed=0):
    """Trials from NumPy's von Mises, answered by an observer with response noise."""
    rng = np.random.default_rng(seed)
    own, kappa = rng.choice(categories, (count, 1)), rng.choice(kappa, (count, 1))
    theta = rng.vonmises(2 * np.pi * rng.integers(own) / own, kappa, (count, 16)) / 2
    theta[np.arange(16) >= rng.choice([2, 4, 8, 16], (count, 1))] = np.nan
    means = np.pi * np.arange(3) / own
    evidence = kappa * np.nansum(np.cos(2 * (theta[..., None] - means[:, None])), 1)
    felt = np.where(np.arange(3) < own, rng.normal(evidence, 0.7), -np.inf)
    columns = {"n_categories": own[:, 0], "kappa": kappa[:, 0], "response": felt.argmax(1)}
    columns |= {"orientation": theta + first, "rotation": np.zeros(count)}
    return {name: x[None] * 1.0 for name, x in columns.items()}


def as_table(trials, drop=("n_categories", "kappa", "rotation"), scale=1.0):
    table = pd.DataFrame(scale * trials["orientation"][0]).add_prefix("orientation_")
    others = {x: trials[x][0] for x in trials if x not in ("orientation", *drop)}
    return table.assign(participant=1, **others)


@given(st.floats(0, 1), st.floats(0.05, 2), st.floats(0, 3), st.floats(0, 0.5))
def test_the_likelihood_is_that_of_the_full_covariance(sensory, computational, response, lapse):
    params = dict(zip(NOISES, (sensory, computational, response, lapse), strict=True))
    trials, batch = draw(200), {name: np.array([x]) for name, x in params.items()}
    expected = cue_accumulation.log_likelihood(batch, trials, SETTINGS)[0]
    assert likelihood(params, trials).sum() == pytest.approx(expected, rel=2e-4)


def test_the_generic_likelihood_is_a_probit():
    trials = draw(200, categories=[2])
    trials["llr"] = -np.cos(2 * trials["orientation"])
    params = {"cue_sd": 0.6, "response_sd": 0.8, "lapse": 0.03}
    found = jax.jit(lambda: LLR.log_likelihood(None, params, trials, SETTINGS).sum())()
    batch = {name: np.array([x]) for name, x in params.items()}
    assert found == pytest.approx(cue_accumulation_llr.log_likelihood(batch, trials, {})[0], 1e-5)


@pytest.mark.parametrize(
    ("model", "params"),
    [
        (MODEL, NOISES),
        (MODEL, NOISES | {"sensory_sd": 0.0, "lapse": 0.3}),
        (LLR, {"cue_sd": 0.6, "response_sd": 0.8, "lapse": 0.1}),
    ],
)
def test_the_likelihood_gives_the_simulators_frequencies(model, params):
    trials, keys = draw(24), jax.random.split(jax.random.key(0), 20_000)
    trials["llr"] = np.cos(2 * trials["orientation"])
    play = jax.jit(jax.vmap(lambda key: model.simulate(key, params, trials, SETTINGS)["response"]))
    score = jax.jit(
        lambda x: model.log_likelihood(None, params, trials | {"response": x}, SETTINGS)
    )
    made = np.asarray(play(keys))
    for answer in range(model.responses[0].options):
        expected = np.exp(score(np.full((1, 24), answer * 1.0))) * (answer < trials["n_categories"])
        np.testing.assert_allclose((made == answer).mean(0), expected, atol=0.015)


def test_the_shares_are_those_of_simulated_evidence():
    trials, rng = draw(40), np.random.default_rng(1)
    seen = trials["orientation"][0] + rng.normal(0, 0.15, (2000, 40, 16))
    means = np.pi * np.arange(3) / trials["n_categories"].T
    evidence = trials["kappa"].T * np.nansum(np.cos(2 * (seen[..., None] - means[:, None])), 2)
    gaps = (evidence - np.roll(evidence, 1, -1)).var(0)
    sensory = np.where(trials["n_categories"][0] == 3, gaps.mean(1), gaps[:, 1]).mean()
    count = (~np.isnan(trials["orientation"])).sum(-1).mean()
    variances = np.array([sensory, 2 * count * 0.4**2, 2 * 0.5**2])
    found = jax.jit(lambda: MODEL.derive(NOISES, trials, SETTINGS))()
    shares = [found[name] for name in MODEL.shares.sources]
    np.testing.assert_allclose(shares, variances / variances.sum(), rtol=0.02)


def test_the_task_draws_von_mises_orientations():
    settings = SETTINGS | {"trials": 8000, "cues": (4,), "concentration": (0.5, 40.0)}
    made = jax.jit(lambda key: MODEL.task.generate(key, settings))(jax.random.key(0))
    made = {name: np.asarray(x, float) for name, x in made.items()}
    means = np.pi * made["true_category"] / made["n_categories"]
    phases = np.angle(np.exp(2j * (made["orientation"] - means[..., None])))
    for kappa in (0.5, 40.0):
        own = phases[made["kappa"] == kappa].ravel()
        assert stats.kstest(own, stats.vonmises(kappa).cdf).pvalue > 0.001


def test_settings_follow_the_data():
    three = draw(1000, categories=[3], kappa=[0.7])
    found = noisecog.check(MODEL, as_table(three, scale=180 / np.pi)).settings
    assert (found["angles"], found["categories"]) == ("degrees", (3,))
    assert found["kappa_scale"] == pytest.approx(0.7)
    assert noisecog.check(MODEL, as_table(draw(500), drop=())).settings["categories"] == (2, 3)


TWO, THREE = as_table(draw(1000, [2], [0.5])), as_table(draw(1000, [3], [0.7]))
TURNED = as_table(draw(1000, [2], [0.5], first=np.pi / 8), scale=180 / np.pi)


@pytest.mark.parametrize(
    ("table", "message", "cure"),
    [
        (as_table(draw(1000, [2], [2.0])), "concentration near 2", {"concentration": 2}),
        (TURNED, r"gather round 2\d", {"first_mean": 22.5}),
        (TWO.fillna(0), "zeros=empty", {"zeros": "empty"}),
        (TWO.eval("response = 1 - response"), "go against", {"columns": {"response": ":1,0"}}),
        (THREE.eval("response = -response % 3"), "go against", {"columns": {"response": ":0,2,1"}}),
        (TWO.assign(K=2), "n_categories=K", {"columns": {"n_categories": "K"}}),
        (TWO.assign(kappa=[0.5, np.nan] * 500), "every trial", {"concentration": 0.5}),
    ],
)
def test_data_that_the_settings_misdescribe_are_refused_until_cured(table, message, cure):
    with pytest.raises(InputError, match=message):
        noisecog.check(MODEL, table)
    assert noisecog.check(MODEL, table, **cure).participants["status"].tolist() == ["ok"]


def test_a_third_answer_to_two_categories_is_refused():
    with pytest.raises(InputError, match="third category"):
        noisecog.check(MODEL, THREE, categories=2)


def test_responses_against_the_generic_evidence_are_refused():
    table = pd.DataFrame({"participant": 1, "llr": [1.0, -2.0] * 20, "response": [0, 1] * 20})
    with pytest.raises(InputError, match="go against"):
        noisecog.check(LLR, table)


@pytest.mark.slow
def test_units_and_codes_change_nothing():
    trials = draw(600, [2], [0.5])
    plain = noisecog.fit(MODEL, as_table(trials)).participants
    turns = np.random.default_rng(0).uniform(0, np.pi, (1, 600))
    trials["orientation"] += turns[..., None]
    other = as_table(trials, scale=180 / np.pi).assign(rotation=np.degrees(turns[0]))
    other["response"] = np.where(other["response"], "Right", "Left")
    found = noisecog.fit(MODEL, other).participants
    assert found["log_evidence"][0] == pytest.approx(plain["log_evidence"][0], abs=0.1)
    assert found["response_share"][0] == pytest.approx(plain["response_share"][0], abs=0.02)


@pytest.mark.slow
@pytest.mark.parametrize("model", [MODEL, LLR])
def test_perfect_random_and_absent_responders(model):
    table = noisecog.simulate(model, 5, lapse=0.0)
    extremes = [1.0 * (table["evidence"] > 0), np.random.default_rng(0).integers(2, size=3000), 1]
    for person, response in enumerate([*extremes, np.nan], start=1):
        table["response"] = table["response"].mask(table["participant"] == person, response)
    found = noisecog.fit(model, table).participants
    assert found["status"].tolist() == ["ok", "ok", "ok", "no usable responses", "ok"]
    per_trial = found["log_likelihood"] / found["n_trials"]
    assert per_trial[0] > -0.05
    assert per_trial[1:3].tolist() == pytest.approx([np.log(0.5)] * 2, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "verdicts"),
    [
        ({}, ["no", "yes", "yes"]),
        ({"concentration": (0.25, 1)}, ["yes", "partly", "partly"]),
        ({"cues": 16}, ["no", "no", "no"]),
    ],
)
def test_the_report_says_which_designs_tell_the_sources_apart(task, verdicts, tmp_path):
    table = noisecog.simulate(MODEL, 12, trials=1000, **task, **NOISES)
    result = noisecog.fit(MODEL, table, out=tmp_path)
    assert result.separation["told_apart"].tolist() == verdicts
    page = (tmp_path / "report.html").read_text("utf-8")
    assert ("cannot tell sensory noise from computational" in page) == (verdicts[0] == "no")
    assert ("Mix short and long sequences" in page) == (verdicts[2] != "yes")
    assert "Choices are as frequent as the model predicts" in page
    pd.testing.assert_frame_equal(noisecog.load(tmp_path).shares, result.shares)


@pytest.mark.slow
def test_a_hierarchy_narrows_shares_but_not_the_verdict_on_the_design():
    table = noisecog.simulate(LLR, 16, cue_sd=0.5, response_sd=0.7, lapse=0.0)
    alone, pooled = (noisecog.fit(LLR, table, lapse=0.0, group=x) for x in (None, "~ 1"))
    widths = [x.participants.eval("cue_share_high - cue_share_low").mean() for x in (alone, pooled)]
    assert widths[1] < 0.8 * widths[0]
    gains = [x.separation["narrowing"][0] for x in (alone, pooled)]
    assert gains[1] == pytest.approx(gains[0], abs=0.03)
    for result in (alone, pooled):
        assert result.shares["low"][0] < 1.875 / (1.875 + 0.49) < result.shares["high"][0]


@pytest.mark.slow
def test_a_sweep_of_the_categories_fits_each_with_its_own():
    held = {"sensory_sd": 0.0, "response_sd": 0.0, "lapse": 0.0}
    found = noisecog.recover(MODEL, agents=24, sweep={"categories": [2, 3]}, **held).summary
    assert (found["spearman"] > 0.9).tolist() == [True, True]


@pytest.mark.slow
def test_waskom_and_kianis_people_have_noise_on_cues(shared):
    file = shared / "data" / "cue-accumulation" / "waskom_kiani_2018.csv"
    result = noisecog.fit(LLR, file)
    assert result.participants["n_trials"].sum() == 14_869
    assert (result.participants["cue_share_low"] > 0.8).all()
    assert result.separation["told_apart"].tolist() == ["yes"]
    assert [x.finding for x in PARTS[2].run(0, pd.read_csv(file))[0] if not x.holds] == []


@pytest.mark.slow
@pytest.mark.parametrize("part", PARTS[:2], ids=lambda part: part.title)
def test_the_simulated_findings_hold(part):
    assert [x for x in part.run(1, None)[0] if not x.holds] == []
