"""Repeated showings, against quadrature and against their simulator."""

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import log_ndtr, logsumexp

import noisecog
from benchmarks.likelihoods import double_pass as oracle
from noisecog import InputError
from noisecog.models.noise_sources import showings
from noisecog.models.noise_sources.double_pass import MODEL

KEY = jax.random.key(0)
PARAMS = {"sensitivity": 1.3, "offset": -0.2, "bias_share": 0.6}
any_number, at_most_two = map(jax.jit, (showings.log_probability, showings.log_pair_probability))


def on_a_grid(drive, share, ones, zeros):
    u = np.linspace(-20, 20, 20_001)
    z = (drive + np.sqrt(share) * u) / np.sqrt(1 - share)
    heights = ones * log_ndtr(z) + zeros * log_ndtr(-z) - u**2 / 2
    return logsumexp(heights) + np.log((u[1] - u[0]) / np.sqrt(2 * np.pi))


def total(trials, **settings):
    settings = {"signal_origin": 0.0, "showings": 2} | settings
    return jax.jit(lambda x: MODEL.log_likelihood(KEY, PARAMS, x, settings).sum())(trials)


@given(st.floats(-4, 4), st.floats(0, 0.999), st.integers(0, 40), st.integers(0, 40))
def test_any_number_of_showings_matches_a_fine_grid(drive, share, ones, zeros):
    for counts in ((ones, zeros), (ones, 0), (0, zeros)):
        found = any_number(drive, share, *map(float, counts))
        assert found == pytest.approx(on_a_grid(drive, share, *counts), rel=1e-3, abs=1e-3)


@given(st.floats(-5, 5), st.floats(0, 0.999))
def test_pairs_and_singles_match_a_fine_grid(drive, share):
    for counts in ((0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)):
        found = at_most_two(drive, share, *map(float, counts))
        assert found == pytest.approx(on_a_grid(drive, share, *counts), abs=1e-3)


def test_pairs_are_found_wherever_they_stand():
    rng = np.random.default_rng(0)
    stimulus = rng.permutation(np.arange(120) // 2).reshape(3, 40)
    trials = {"stimulus": 7.0 * stimulus, "signal": rng.normal(size=60)[stimulus]}
    trials["response"] = rng.integers(0, 2, (3, 40)) * 1.0
    draws = {name: np.array([x]) for name, x in PARAMS.items()}
    expected = oracle.log_likelihood(draws, trials, {"signal_origin": 0.0})[0]
    assert total(trials, cells=64) == pytest.approx(expected, rel=1e-5)
    assert np.isnan(total(trials, cells=59))


def test_three_showings_have_the_simulators_frequencies():
    stimulus = np.tile(np.arange(20_000.0), (3, 1))
    trials = {"stimulus": stimulus, "signal": np.full_like(stimulus, 0.5)}
    made = jax.jit(lambda x: MODEL.simulate(KEY, PARAMS, x, {"signal_origin": 0.0}))(trials)
    found = np.bincount(np.asarray(made["response"], int).sum(0)) / 20_000
    expected = [np.exp(any_number(0.45, 0.6, k, 3.0 - k)) for k in (0.0, 1.0, 2.0, 3.0)]
    np.testing.assert_allclose(found, np.multiply(expected, [1, 3, 3, 1]), atol=0.012)


def test_data_without_repeats_are_refused():
    table = pd.DataFrame({"participant": [1, 1, 2, 2], "stimulus": [*"abab"], "signal": [0, 1] * 2})
    with pytest.raises(InputError, match="Single showings cannot tell"):
        noisecog.fit("double-pass", table.assign(response=[0, 1, 1, 0]))


@pytest.mark.slow
@pytest.mark.parametrize("passes", [2, 4])
def test_odd_observers_and_ragged_data_get_sound_fits(passes):
    table = noisecog.simulate("double-pass", 6, blocks=passes, trials=400, bias_share=0.5)
    rng, who = np.random.default_rng(0), table["participant"]
    table.loc[who == 1, "response"] = 1 * (np.sin(table["stimulus"] ** 2) + table["signal"] > 0)
    table.loc[who == 2, "response"] = rng.integers(0, 2, 400 * passes)
    table.loc[who == 3, "response"] = 1 - table["response"]
    table.loc[who == 4, "response"] = 1 * (table["signal"] > 0)
    table = table[(who != 5) | (table["block"] == 1)].sample(frac=0.85, random_state=0)
    table = table.assign(
        stimulus="image " + table["stimulus"].astype(str),
        signal=500 + 40 * table["signal"],
        response=table["response"].map({0: "no", 1: "yes"}),
    )[["participant", "stimulus", "signal", "response"]]
    found = noisecog.fit("double-pass", table).participants.set_index("participant")
    assert (found["status"] == "ok").all()
    assert found["bias_share_low"][1] > 0.95
    assert found["bias_share"][2] < 0.2
    assert found["sensitivity_high"][3] < 0
    assert found["total_sd"][4] < 8
    assert found["repeated_pairs"][5] == 0
    assert found["bias_share_high"][5] - found["bias_share_low"][5] > 0.8
    np.testing.assert_allclose(found["bias_share"][[3, 6]], 0.5, atol=0.25)
    np.testing.assert_allclose(found["total_sd"][[3, 6]], 40, rtol=0.3)
    np.testing.assert_allclose(found["agreement"][6], found["observed_agreement"][6], atol=0.04)
