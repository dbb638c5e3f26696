"""The noisy learner: its filters against brute force, and what it makes of users' rewards."""

import itertools

import jax
import numpy as np
import pandas as pd
import pytest
from scipy.special import logsumexp

import noisecog
from benchmarks.likelihoods import noisy_learning as oracle
from noisecog import InputError
from noisecog.models.noise_sources.noisy_learning import MODEL

KEY = jax.random.key(0)
PARAMS = {
    "learning_rate": 0.6,
    "unchosen_rate": 0.3,
    "learning_noise": 0.5,
    "inverse_temperature": 12.0,
    "repetition": 0.5,
}
SETTINGS = {"scaling": "weber", "rates": "separate", "feedback": "full", "particles": 8}
SETTINGS |= {"lowest_reward": 0.0, "highest_reward": 1.0}
SHORT = {
    "reward_1": np.array([[0.8, 0.2, 0.7, 0.5, 0.1]]),
    "reward_2": np.array([[0.3, 0.6, 0.4, 0.9, 0.5]]),
    "reward": np.full((1, 5), np.nan),
    "forced": np.array([[0.0, 0, 1, 0, 0]]),
    "partial": np.array([[0.0, 1, 0, 0, 0]]),
}


@pytest.mark.slow
def test_even_eight_particles_give_the_simulators_frequencies():
    """Averaged over keys, the estimate of each sequence's probability has no bias."""
    keys = jax.random.split(KEY, 60_000)
    made = jax.jit(jax.vmap(lambda key: MODEL.simulate(key, PARAMS, SHORT, SETTINGS)))(keys)
    found = np.bincount(np.asarray(made["response"], int)[:, 0] @ 2 ** np.arange(4, -1, -1))

    def estimate(key, response):
        trials = SHORT | {"response": response[None]}
        signals = MODEL.compute_signals(key, PARAMS, trials, SETTINGS)
        total = MODEL.log_likelihood(key, PARAMS, trials, SETTINGS).sum()
        return jax.numpy.exp(total), signals["due_to_learning"][0, -1]

    every = np.array([*itertools.product([0.0, 1.0], repeat=5)])
    estimates = jax.lax.map(lambda key: jax.vmap(estimate, (None, 0))(key, every), keys[:4000])
    chance, due = map(np.asarray, estimates)
    expected = chance.mean(0) / 2  # The imposed arm is a coin's toss.
    assert expected.sum() == pytest.approx(1, abs=0.01)
    assert (np.abs(found / len(keys) - expected) < 4.5 * np.sqrt(expected / len(keys))).all()
    share = np.nansum(chance * due) / chance[~np.isnan(due)].sum()
    assert share == pytest.approx(np.nanmean(made["due_to_learning"][:, 0, -1]), abs=0.02)


@pytest.mark.parametrize(
    "changed", [{}, {"scaling": "constant", "rates": "shared", "feedback": "partial"}]
)
def test_both_likelihoods_match_numpy(changed):
    settings, trials = SETTINGS | changed | {"particles": 40_000}, dict(SHORT)
    trials["response"] = np.array([[0.0, 0, 1, 0, 1]])
    draws = {name: np.array([x]) for name, x in PARAMS.items()}
    kernels = MODEL.log_likelihood, MODEL.rough_log_likelihood
    score = jax.jit(lambda params, x: [f(KEY, params, x, settings).sum() for f in kernels])
    found = score(PARAMS, trials)
    expected = oracle.log_likelihood(draws, trials, settings, np.random.default_rng(0))
    assert found[0] == pytest.approx(expected[0], abs=0.03)
    assert found[1] == pytest.approx(oracle.rough_log_likelihood(draws, trials, settings)[0], 1e-4)
    assert np.ptp(np.array(score(PARAMS | {"learning_noise": 0.0}, trials))) < 2e-3
    extreme = PARAMS | {"learning_noise": 10.0, "inverse_temperature": 1e6}
    assert np.isfinite(score(extreme, trials)).all()


def test_a_missed_trial_changes_nothing():
    whole = SHORT | {"response": np.array([[0.0, 0, 1, 0, 1]])}
    gapped = {name: np.insert(x, 2, 0.9, axis=1) for name, x in whole.items()}
    gapped["response"][0, 2] = np.nan
    score = jax.jit(lambda trials: MODEL.rough_log_likelihood(KEY, PARAMS, trials, SETTINGS).sum())
    assert score(gapped) == pytest.approx(float(score(whole)), rel=1e-6)


def _greedy():
    rewards = np.random.default_rng(0).random((2, 400))
    table = pd.DataFrame({"participant": 1, "block": np.arange(400) // 200})
    response = np.roll(rewards.argmax(0), 1)
    return table.assign(reward_1=rewards[0], reward_2=rewards[1], response=response)


@pytest.mark.parametrize(
    ("change", "values", "message"),
    [
        (lambda x: x.assign(response=1 - x["response"]), {}, "arms were swapped"),
        (
            lambda x: x.assign(reward=x["reward_1"].where(x["response"] == 1, x["reward_2"])),
            {},
            "arms were swapped",
        ),
        (lambda x: x.drop(columns=["reward_1", "reward_2"]), {}, "no rewards"),
        (lambda x: x.assign(reward_1=x["reward_1"] * 100 ** x["block"]), {}, "one scale"),
        (lambda x: x, {"highest_reward": 0.5}, "highest_reward is 0.5"),
    ],
)
def test_rewards_that_would_mislead_are_refused(change, values, message):
    with pytest.raises(InputError, match=message):
        noisecog.fit("noisy-learning", change(_greedy()), **values)


@pytest.mark.slow
def test_the_fit_matches_a_grid_whatever_the_rewards_scale():
    values = {**PARAMS, "feedback": "partial"}
    table = noisecog.simulate("noisy-learning", 1, blocks=4, forced_share=0.2, **values)
    fixed = {name: x for name, x in PARAMS.items() if name != "learning_noise"}
    points = table[["participant", "block", "trial", "forced", "response"]].assign(
        reward=100 * table["reward"]
    )
    found = noisecog.fit("noisy-learning", points, **fixed).participants.iloc[0]

    grid = np.arange(0.02, 1.6, 0.04)
    draws = {name: np.full_like(grid, x) for name, x in fixed.items()} | {"learning_noise": grid}
    trials = {name: table[name].to_numpy(float).reshape(4, -1) for name in (*SHORT, "response")}
    settings, rng = SETTINGS | {"particles": 3000}, np.random.default_rng(0)
    heights = oracle.log_likelihood(draws, trials, settings, rng) - 2 * grid**2
    evidence = logsumexp(heights) + np.log(0.04 * 4 / np.sqrt(2 * np.pi))
    assert found["status"] == "ok"
    assert found["n_trials"] == (table["forced"] == 0).sum()
    assert found["log_evidence"] == pytest.approx(evidence, abs=0.15)
    mean = np.exp(heights - logsumexp(heights)) @ grid
    assert found["learning_noise"] == pytest.approx(mean, abs=0.03)


@pytest.mark.slow
def test_fitted_shares_follow_the_agents_own():
    noise = np.repeat([0.0, 0.6], 4)
    table = noisecog.simulate("noisy-learning", 8, learning_noise=noise)
    truth = table.groupby("participant")["learning_share"].first().to_numpy()
    table.loc[table["participant"] == 1, "response"] = 1 * (table["exact_gap"] > 0)
    table.loc[table["participant"] == 2, "response"] = np.random.default_rng(0).integers(0, 2, 448)
    found = noisecog.fit("noisy-learning", table).participants
    assert (found["status"] == "ok").all()
    assert found["inverse_temperature_low"][0] > 50
    assert found["inverse_temperature_high"][1] < 4
    assert found["learning_share"][2:4].mean() < 0.3
    assert found["learning_share"][4:].mean() == pytest.approx(truth[4:].mean(), abs=0.15)
