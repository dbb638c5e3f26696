import numpy as np
import pandas as pd
import pytest
from scipy import stats

import noisecog
from noisecog import InputError
from tests import oracles

QUIET = {"preset": "chen-piray-2026", "noise_sd": 0}


def test_the_bird_task_has_the_stated_variances_and_stays_on_the_screen():
    arrays = noisecog.simulate_arrays("cbf", 2000, outcomes="own")
    position, outcome = arrays["true_position"], arrays["outcome"]
    assert outcome.shape == (2000, 4, 50)
    assert 10 <= outcome.min() < 11
    assert 89 < outcome.max() <= 90
    # The first trial is too far from the edges for reflection to matter.
    np.testing.assert_allclose(((position - 50) ** 2)[..., 0].mean(0), [4, 49, 4, 49], rtol=0.1)
    np.testing.assert_allclose((outcome - position)[..., 0].var(0), [16, 16, 64, 64], rtol=0.1)
    for point in oracles.unconstrained({k: arrays[k] for k in oracles.CBF_PARAMETERS}):
        assert stats.kstest(point, stats.norm(0, 2.5).cdf).pvalue > 0.001


def test_agents_share_one_sequence_by_default(cohort):
    assert (cohort.groupby(["block", "trial"])["outcome"].nunique() == 1).all()


def test_a_longer_task_begins_as_a_shorter_one_does():
    short, long = (
        noisecog.simulate_arrays("cbf", 1, blocks=b, trials=t) for b, t in [(2, 9), (4, 50)]
    )
    np.testing.assert_allclose(short["outcome"], long["outcome"][:, :2, :9], atol=1e-4)


def test_noise_free_agents_follow_the_filter_with_parameters_of_their_own():
    table = noisecog.simulate("cbf", 3, volatility_mean=[0.1, 0.5, 0.9], **QUIET)
    settings = noisecog.get_model("cbf").presets[0].values
    for (_, trials), mean in zip(table.groupby("participant"), [0.1, 0.5, 0.9], strict=True):
        params = trials.iloc[0]
        assert params["volatility_mean"] == mean
        np.testing.assert_allclose(oracles.residual_blocks(params, trials, settings), 0, atol=2e-3)


def test_agents_take_a_designs_sequences_in_turn_with_its_labels():
    design = pd.DataFrame(
        {
            "participant": list("aaabb"),
            "block": list("xxyxx"),
            "trial": [1, 2, 1, 7, 8],
            "outcome": [1.5, np.nan, 3, 4, 9],
        }
    )
    table = noisecog.simulate("cbf", 3, design=design)
    expected = design.iloc[[0, 1, 2, 3, 4, 0, 1, 2], 1:].reset_index(drop=True)
    pd.testing.assert_frame_equal(table[expected.columns], expected)
    assert table["participant"].tolist() == [1, 1, 1, 2, 2, 3, 3, 3]
    assert table["response"].notna().all()
    assert table["learning_rate"].isna().equals(table["outcome"].isna())


def test_a_prior_is_in_the_datas_units():
    design = pd.DataFrame({"trial": np.arange(50), "outcome": 1e4 * np.sin(np.arange(50))})
    arrays = noisecog.simulate_arrays(
        "cbf", 500, design=design, priors={"noise_sd": "uniform(200, 300)"}
    )
    assert stats.kstest(arrays["noise_sd"], stats.uniform(200, 100).cdf).pvalue > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agents": 0}, "agents must be a whole number from 1"),
        ({"agents": 10**7}, "the limit is 20,000,000"),
        ({"grid_sise": 5}, "Did you mean 'grid_size'"),
        ({"grid_size": 2.5}, "grid_size must be a whole number"),
        ({"volatility_dispersion": 0.6}, "at most 0.5"),
        ({"noise_sd": [1, 2]}, "one for each of 100 agents"),
        ({"variance_min": 9, "variance_max": 3}, "must be below variance_max"),
        ({"preset": "chen"}, "Choices: chen-piray-2026"),
        ({"priors": {"volatility_mean": "gamma(1, 1)"}}, "runs from 0 to inf"),
        ({"priors": {"volatility_mean": "beta(1)"}}, r"write beta\(a, b\)"),
        ({"priors": {"noise_sd": "normal(1, -1)"}}, "sd must be a number above 0"),
        ({"priors": {"noise_sd": "beta(1, 1)"}}, "bounded on both sides"),
        ({"priors": {"noise_sd": "gamma(1, 1)"}, "noise_sd": 2}, "both be held fixed and"),
    ],
)
def test_impossible_options_get_a_clear_error(options, message):
    with pytest.raises(InputError, match=message):
        noisecog.simulate("cbf", **options)


def test_a_model_without_parameters_gives_a_table():
    table = noisecog.simulate("iid", 2, trials=5)
    assert table["participant"].tolist() == [1] * 5 + [2] * 5
