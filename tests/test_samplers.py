"""The six samplers: invariance, the reference values, and a plain NumPy implementation."""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro.distributions as dist
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from noisecog import InputError, simulate_arrays
from noisecog.engine import counter
from noisecog.models.sampling import tempering
from noisecog.models.sampling.moves import Chains
from tests import sampler_oracles

MIXTURE = "mixture([0.3, 0.7], normal(-4, 1), normal(4, 1))"
TARGETS = {
    "normal": "normal(0, 1)",
    "normal_3_5": "normal(3, 5)",
    "poisson_8": "poisson(8)",
    "mixture": MIXTURE,
}
PARAMETERS = {
    "start": "start",
    "step_sd": "step_sd",
    "alpha": "persistence",
    "K": "chains",
    "delta_T": "temperature_step",
    "swap": "swaps",
    "epsilon": "leapfrog_size",
    "L": "leapfrog_steps",
}
STATISTICS = {
    "acf1": "autocorrelation_1",
    "acf1_change": "change_autocorrelation_1",
    "kurt_change": "change_kurtosis",
    "acf1_abs": "size_autocorrelation_1",
    "acf_abs_2_10": "volatility_clustering",
    "psd_slope": "spectral_slope",
}
RATES = {
    "accept": "acceptance_rate",
    "accept_hottest": "hottest_acceptance_rate",
    "swap_rate": "swap_rate",
}


def assert_near(values, expected, error=0.0, name=""):
    limit = 4 * np.hypot(stats.sem(values), error)
    assert np.mean(values) == pytest.approx(expected, abs=limit), name


@given(st.integers(0, 2**31))
def test_the_generator_is_jaxs_own(seed):
    key = jax.random.PRNGKey(seed)
    np.testing.assert_array_equal(counter.words(key, 0, np.arange(7)), jax.random.bits(key, (7,)))


def test_words_become_uniform_and_normal_with_finite_ends():
    words = counter.words(jax.random.PRNGKey(0), np.arange(50_000), 3)
    assert stats.kstest(counter.uniform(words), "uniform").pvalue > 0.001
    assert stats.kstest(counter.normal(words), "norm").pvalue > 0.001
    ends = np.array([0, 2**32 - 1], np.uint32)
    assert counter.uniform(ends).tolist() == [2**-24, 1]
    assert counter.normal(ends).tolist() == pytest.approx([-5.42, 5.42], abs=0.01)


@pytest.mark.parametrize("setting", range(1, 16))
def test_the_reference_rows(shared, setting):
    rows = pd.read_csv(shared / "reference" / "sampling" / "samplers.csv")
    row = rows.query("setting == @setting and source == 'numpy' and kernel == 'exact'").iloc[0]
    model = noisecog.get_model(row["sampler"].lower())
    own = [parameter.name for parameter in model.parameters]
    values = {name: row[column] for column, name in PARAMETERS.items() if name in own}
    arrays = simulate_arrays(model, 1024, target=TARGETS[row["target"]], **values)
    x, measured = (
        arrays["response"],
        noisecog.series_statistics(arrays["response"], STATISTICS.values()),
    )
    found = {"mean": x.mean(1), "mean_sq": (x**2).mean(1)}
    found |= {column: measured[name] for column, name in STATISTICS.items()}
    found |= {column: arrays[name] for column, name in RATES.items() if name in arrays}
    for column, per_agent in found.items():
        assert_near(per_agent, row[column], row[f"{column}_se"], column)


@pytest.mark.parametrize(
    ("model", "values"),
    [
        ("mh", {"step_sd": 2.5, "persistence": 0.99}),
        ("mh", {"step_sd": 0.7, "persistence": -0.9}),
        ("mc3", {"step_sd": 1.5, "persistence": 0.95, "temperature_step": 0.3, "chains": 5}),
        ("hmc", {"leapfrog_size": 0.9, "leapfrog_steps": 3}),
        ("rec", {"leapfrog_size": 1.2, "leapfrog_steps": 1, "persistence": 0.97}),
        ("mchmc", {"leapfrog_size": 0.8, "leapfrog_steps": 2, "chains": 3}),
        ("mcrec", {"leapfrog_size": 0.6, "leapfrog_steps": 3, "persistence": 0.9, "swaps": "one"}),
    ],
)
def test_a_skewed_bounded_target_stays_invariant(model, values):
    late = simulate_arrays(model, 4096, target="gamma(3, 1)", **values)["response"][:, 512:]
    assert stats.kstest(late[:, -1], stats.gamma(3).cdf).pvalue > 0.001
    assert_near(late.mean(1), 3)
    assert_near((late**2).mean(1), 12)


def test_parameters_may_differ_within_a_batch_and_each_agent_follows_numpy():
    kinds = pd.DataFrame(
        {
            "chains": [1, 2, 3, 7],
            "swaps": ["all", "all", "one", "all"],
            "leapfrog_steps": [4, 1, 6, 2],
            "leapfrog_size": [1.1, 1.6, 0.2, 0.9],
            "persistence": [0.5, -0.6, 0.95, 0.8],
            "temperature_step": [1, 9, 0.5, 2],
        }
    )
    values = {name: np.repeat(column.to_numpy(), 1024) for name, column in kinds.items()}
    arrays = simulate_arrays("mcrec", 4096, trials=60, start=3, **values)
    for index, kind in enumerate(kinds.to_dict("records")):
        own = slice(1024 * index, 1024 * (index + 1))
        x, expected = arrays["response"][own], sampler_oracles.mcrec(1500, 60, 3.0, **kind)
        pairs = [(arrays[name][own], expected[name]) for name in RATES.values()]
        y = expected["response"]
        pairs += [
            (x[:, 2], y[:, 2]),
            ((x[:, 1:] * x[:, :-1]).mean(1), (y[:, 1:] * y[:, :-1]).mean(1)),
        ]
        for ours, theirs in pairs:
            if np.isnan(theirs).all():
                assert np.isnan(ours).all()
            else:
                assert_near(ours, theirs.mean(), stats.sem(theirs), kind)


def test_an_agent_does_not_depend_on_the_others_chains():
    alone, mixed = (simulate_arrays("mc3", 2, chains=x, trials=50) for x in (3, [3, 8]))
    np.testing.assert_allclose(alone["response"][0], mixed["response"][0], atol=1e-5)


def test_every_pairing_of_chains_is_as_likely_and_a_swap_only_permutes():
    runs, rng = 6000, np.random.default_rng(0)
    position = jnp.tile(jnp.arange(5.0)[:, None], runs)
    params = {"chains": np.full(runs, 4), "swaps": np.zeros(runs)}
    lots, same = rng.integers(0, 2**24, (5, runs), np.int32), jnp.zeros((5, runs))
    after = tempering.swap(Chains(position, same, same), same, same, lots, same - 1, params)
    orders, counts = np.unique(np.asarray(after.position).T, axis=0, return_counts=True)
    assert orders.tolist() == [[1, 0, 3, 2, 4], [2, 3, 0, 1, 4], [3, 2, 1, 0, 4]]
    assert stats.chisquare(counts).pvalue > 0.001


@pytest.mark.parametrize("model", ["mh", "mc3", "hmc", "rec", "mchmc", "mcrec"])
def test_a_chain_that_starts_45_sd_out_comes_home(model):
    x = simulate_arrays(model, 256, start=45)["response"]
    assert (x[:, 0] == 45).all()
    assert np.abs(x[:, -1]).max() < 5


def test_a_chain_outside_the_support_waits_and_then_stays_inside():
    x = simulate_arrays("mh", 256, target="uniform(0, 1)", start=-1)["response"]
    inside = (x >= 0) & (x <= 1)
    assert (inside | (x == -1)).all()
    assert (np.diff(inside * 1) >= 0).all()
    assert inside[:, -1].all()


def test_a_trajectory_cannot_cross_a_gap_in_the_support():
    target = "mixture([1, 1], uniform(0, 1), uniform(2, 3))"
    values = {"target": target, "start": 0.5, "leapfrog_size": 0.1, "leapfrog_steps": 20}
    x = simulate_arrays("hmc", 64, **values)["response"]
    assert 0.99 < x.max() <= 1


@pytest.mark.parametrize("model", ["mc3", "mcrec"])
def test_vectors(model):
    covariance = np.array([[1.0, 0.6], [0.6, 2.0]])
    target = dist.MultivariateNormal(np.array([3.0, -1.0]), covariance)
    x = simulate_arrays(model, 2048, target=target, trials=300, noise_sd=0.5)["response"][:, -1]
    np.testing.assert_allclose(x.mean(0), [3, -1], atol=0.13)
    np.testing.assert_allclose(np.cov(x.T), covariance + 0.25 * np.eye(2), atol=0.25)


def test_steps_can_have_a_covariance_and_chains_their_own_starts():
    flat = noisecog.target(lambda x: 0 * x.sum(), dimensions=2)
    table = noisecog.simulate(
        "mh", 20, target=flat, step_sd=2, step_covariance="[[1, 0.5], [0.5, 1]]"
    )
    steps = table.groupby("participant")[["response_1", "response_2"]].diff()
    np.testing.assert_allclose(steps.cov(), [[4, 2], [2, 4]], atol=0.15)
    values = {"chains": 2, "chain_starts": [5, 9], "step_sd": 0.01, "temperature_step": 0}
    x = simulate_arrays("mc3", 3, trials=4, **values)["response"]
    np.testing.assert_allclose(x, [[5, 9, 5, 9]] * 3, atol=0.1)


def test_a_moving_target_is_followed_and_a_function_can_move_in_any_way():
    arrays = simulate_arrays("mc3", 1024, drift_sd=0.5, steps_per_trial=40, trials=50)
    assert np.diff(arrays["stimulus"]).std() == pytest.approx(0.5, rel=0.02)
    lag = (arrays["response"] - arrays["stimulus"])[:, -1]
    assert stats.kstest(lag, "norm").pvalue > 0.001

    design = pd.DataFrame(
        {"block": [1, 1, 1, 2, 2], "trial": [1, 2, 3, 1, 2], "stimulus": [1, 3, None, 1, 0.2]}
    )
    widths = {"target": lambda x, width: -((x / width) ** 2) / 2, "steps_per_trial": 300}
    table = noisecog.simulate("mh", 2000, design=design, **widths)
    found = table.groupby(["block", "trial"])["response"].std()
    np.testing.assert_allclose(found, [0, 3, 3, 0, 0.2], rtol=0.07)


def test_the_kernel_is_a_pure_function_of_one_agent():
    model = noisecog.get_model("mh")
    settings = {"target": noisecog.target(lambda x: -(x**2) / 2), "steps_per_trial": 1}
    trials = {"stimulus": jnp.zeros((1, 5)), "present": jnp.ones((1, 5), bool)}

    def last(start, key):
        params = {"start": start, "step_sd": 1.0, "persistence": 0.0, "noise_sd": 0.0}
        return model.simulate(key, params, trials, settings)["response"][0, -1]

    slopes = jax.jit(jax.vmap(jax.grad(last), (None, 0)))(
        0.3, jax.random.split(jax.random.key(0), 4)
    )
    assert slopes.tolist() == [1, 1, 1, 1]


def test_the_command_line_takes_a_target_and_can_keep_only_statistics(command):
    line = "simulate", "mc3", "--agents", 3, "--set", "target=normal(0, 5)", "--set", "swaps=one"
    assert command(*line, "--out", "rows.csv")[0] == 0
    assert command(*line, "--statistics", "spectral_slope", "--out", "kept.csv")[0] == 0
    rows, kept = pd.read_csv("rows.csv"), pd.read_csv("kept.csv")
    expected = noisecog.series_statistics(
        rows["response"].to_numpy().reshape(3, -1), "spectral_slope"
    )
    np.testing.assert_allclose(kept["spectral_slope"], expected["spectral_slope"], atol=1e-6)
    assert (kept["swaps"].tolist(), kept["chains"].tolist()) == (["one"] * 3, [6] * 3)


def test_statistics_in_pieces_are_those_of_the_whole(monkeypatch):
    values = {"step_sd": np.linspace(0.1, 2, 21), "drift_sd": 0.1}
    whole = noisecog.series_statistics(
        simulate_arrays("mh", 21, **values)["response"], "spectral_slope"
    )
    monkeypatch.setattr("noisecog.workflows.simulation._PIECE_TRIALS", 8 * 1024)
    kept = noisecog.simulate("mh", 21, statistics=["spectral_slope"], **values)
    np.testing.assert_array_equal(kept["spectral_slope"], whole["spectral_slope"])
    np.testing.assert_array_equal(kept["step_sd"], values["step_sd"])


@pytest.mark.parametrize(
    ("model", "values", "message"),
    [
        ("mc3", {"chains": 0}, "chains must be a whole number from 1 to 64"),
        ("mc3", {"chains": 2.5}, "whole number"),
        ("mc3", {"swaps": "some"}, "must be all or one"),
        ("mc3", {"step_sd": 0}, "above 0"),
        ("mc3", {"persistence": 1.1}, "at most 1"),
        ("mc3", {"temperature_step": -1}, "at least 0"),
        ("mc3", {"chain_starts": [1, 2]}, "a start for each chain"),
        ("mc3", {"priors": {"chains": "uniform(2, 5)"}}, "such as integers"),
        ("mh", {"chains": 4}, "Unknown mh setting or parameter 'chains'"),
        ("mh", {"step_covariance": [[1]]}, "positive definite"),
        ("mh", {"target": "normal(1e9, 1)"}, "too coarse"),
        ("mh", {"target": "poisson(3)", "drift_sd": 1}, "only by whole numbers"),
        ("mh", {"target": lambda x: jnp.log(x)}, "give a start"),
        ("mh", {"target": lambda x: x[0]}, "dimensions=N"),
        ("mh", {"agents": 10**6}, "keep only their statistics"),
        ("mh", {"target": "poisson(1000000)"}, "too coarse for the density"),
        ("mh", {"target": "poisson(3)", "start": 2.5}, "start at whole numbers"),
        ("mc3", {"chains": 2, "chain_starts": [1, 2], "start": 3}, "not both"),
        ("hmc", {"target": "poisson(8)"}, "follows gradients"),
    ],
)
def test_an_impossible_setting_gets_a_clear_error(model, values, message):
    with pytest.raises(InputError, match=message):
        simulate_arrays(model, **values)
