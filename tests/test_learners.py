"""The rival learners, against their equations and the published fits."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, special, stats

import noisecog
from tests import learner_oracles

PRESET = "piray-daw-2024"


@pytest.fixture(scope="module")
def design():
    table = noisecog.simulate("delta-rule", 1, blocks=1, trials=60)[["trial", "outcome"]]
    return table.assign(outcome=table["outcome"].mask(table["trial"].isin([7, 8, 30])))


@pytest.mark.parametrize("model", learner_oracles.RULES)
def test_predictions_follow_the_equations_for_agents_from_the_prior(model, design):
    found = noisecog.simulate_arrays(model, 24, design=design, initial_mean=55)
    outcomes = design["outcome"].to_numpy()
    known = {
        "m": 55.0,
        "w0": 0.8 * np.nanmean(np.diff(outcomes) ** 2),
        "span": np.ptp(design["outcome"].dropna()),
    }
    for agent, predictions in enumerate(found["prediction"][:, 0]):
        params = {name: x[agent] for name, x in found.items() if x.ndim == 1}
        expected = list(learner_oracles.RULES[model](outcomes, **known, **params))
        np.testing.assert_allclose(predictions, expected, atol=0.02, equal_nan=False)


@pytest.mark.parametrize("model", ["vkf", "change-point"])
def test_agents_follow_the_datas_units(model, design):
    moved = design.assign(outcome=1e6 + design["outcome"] / 1000)
    plain, other = (noisecog.simulate_arrays(model, 24, design=x) for x in (design, moved))
    np.testing.assert_allclose((other["response"] - 1e6) * 1000, plain["response"], atol=0.02)
    np.testing.assert_allclose(
        other["outcome_variance"] * 1e6, plain["outcome_variance"], rtol=1e-4
    )


def test_parameters_that_break_the_hgf_have_no_likelihood_and_spoil_nobody_else(design):
    values = {"coupling": 3, "tonic_volatility": 0.05, "volatility_drift": 5, "outcome_variance": 1}
    with pytest.warns(UserWarning, match="breaks down for 24 agents"):
        broken = noisecog.simulate_arrays("hgf", 24, design=design, initial_mean=55, **values)
    outcomes = design["outcome"].to_numpy()
    w0 = 0.8 * np.nanmean(np.diff(outcomes) ** 2)
    expected = np.array(list(learner_oracles.hgf(outcomes, 55.0, w0, **values)))
    np.testing.assert_array_equal(np.isnan(broken["prediction"][0, 0]), np.isnan(expected))


@pytest.mark.slow
def test_a_rate_belongs_to_its_block_even_for_someone_who_lacks_an_earlier_one():
    rates = [0.1, 0.9, 0.5, 0.3]
    table = noisecog.simulate("delta-rule", 16, per_block=True, learning_rate=rates, noise_sd=0.5)
    table = table.query("participant != 1 or block != 2")
    found = noisecog.fit("delta-rule", table, per_block=True, initial_mean=table["prediction"][0])
    estimates = found.participants[[f"learning_rate_{n}" for n in (1, 2, 3, 4)]].to_numpy()
    expected = np.tile(rates, (16, 1))
    expected[0, 1] = 0.5  # The prior's mean.
    np.testing.assert_allclose(estimates, expected, atol=0.05)


@pytest.mark.parametrize("agents", [1, 16], ids=["adaptive", "bank"])
@pytest.mark.slow
def test_evidence_matches_quadrature(agents):
    known = {"noise_sd": 4, "noise_autocorrelation": 0, "initial_mean": 50}
    table = noisecog.simulate("delta-rule", agents, blocks=1, **known)
    found = noisecog.fit("delta-rule", table, **known).participants
    grid, outcomes = np.linspace(0, 1, 2001), table["outcome"][:50]
    predictions = np.array([list(learner_oracles.delta_rule(outcomes, 50.0, x)) for x in grid])
    for row, (_, own) in zip(found.itertuples(), table.groupby("participant"), strict=True):
        heights = stats.norm.logpdf(own["response"].to_numpy(), predictions, 4).sum(1)
        evidence = heights.max() + np.log(
            integrate.simpson(np.exp(heights - heights.max()), x=grid)
        )
        assert row.log_evidence == pytest.approx(evidence, abs=0.03)
        assert row.learning_rate == pytest.approx(special.softmax(heights) @ grid, abs=0.005)


@pytest.mark.parametrize("model", ["delta-rule", "kalman"])
def test_per_block_fits_do_as_well_as_the_published_ones_for_everyone(model, bird, reference):
    found = noisecog.fit(model, bird.query("experiment == 1"), preset=PRESET).participants
    published = reference("published_sse")[f"{model.replace('-', '_')}_per_block"]
    assert (found["status"] == "ok").all()
    # The allowance is float32's rounding of a sum of 200 squares.
    assert (found["squared_error"] <= published * (1 + 5e-6)).all()


@pytest.mark.slow
@pytest.mark.parametrize("model", [*learner_oracles.RULES, "particle-filter"])
def test_every_learner_gives_the_same_on_a_circle_however_it_is_turned(model):
    rng = np.random.default_rng(0)
    angles = 340 + rng.normal(0, 8, 60).cumsum() + rng.normal(0, 8, 60)
    predictions = [
        noisecog.simulate_arrays(
            model,
            8,
            design=pd.DataFrame({"trial": range(60), "outcome": (angles + x) % 360}),
            period=360,
        )["prediction"]
        - x
        for x in (0, 180)
    ]
    gaps = np.abs((predictions[0] - predictions[1] + 180) % 360 - 180)
    # Rounding can change a particle filter's resampling.
    assert np.quantile(gaps, 0.5 if model == "particle-filter" else 1.0) < 0.05
