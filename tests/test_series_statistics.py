"""The statistics of a series, against the reference values and plain NumPy."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisecog
from noisecog import InputError, series_statistics
from tests import sampler_oracles
from tests.test_results import Page

REFERENCE = {
    "psd_slope_spec": "spectral_slope",
    "psd_slope_full_spec": "full_spectral_slope",
    "levy_mu_spec": "levy_exponent",
    "hill_mu_spec": "tail_exponent",
    "kurt_change": "change_kurtosis",
    "acf1": "autocorrelation_1",
    "acf_abs_2_10": "volatility_clustering",
    **{f"acf{k}_change": f"change_autocorrelation_{k}" for k in (1, 2)},
    **{f"acf{k}_abs": f"size_autocorrelation_{k}" for k in (1, 2)},
    **{f"qq_dev_{q}": f"qq_deviation_{q}" for q in ("001", "25", "75", "999")},
    **{name: name for name in ("sigma_slope", "qq_slope", "qq_intercept")},
}
GENERATION = {"R": "repetitions", "A": "adjacencies", "TP": "turning_points", "D": "distance"}


def read(shared, kind, name):
    return pd.read_csv(shared / kind / "sampling" / f"{name}.csv")


def test_peoples_time_estimates_match_the_reference(shared):
    people = dict(iter(read(shared, "data", "zhu2022_time").groupby("participant")["interval_s"]))
    expected = read(shared, "reference", "time_series")
    transforms = {"raw": np.asarray, "log": np.log}
    found = series_statistics(
        [transforms[x.transform](people[x.participant]) for x in expected.itertuples()]
    )
    for column, name in REFERENCE.items():
        np.testing.assert_allclose(
            found[name], expected[column], atol=1e-3, rtol=1e-4, err_msg=name
        )


@pytest.mark.slow
def test_random_generation_matches_the_reference(shared):
    data = read(shared, "data", "castillo2024_e1").dropna(subset="value")
    expected = read(shared, "reference", "random_generation")
    found = noisecog.diagnose(
        data, columns={"response": "value", "trial": "index"}, shuffles=500
    ).series
    for column, name in GENERATION.items():
        np.testing.assert_allclose(found[name], expected[column], atol=1e-5)
        slack = {"rtol": 0.02} if column == "D" else {"atol": 0.01}
        np.testing.assert_allclose(
            found[f"{name}_shuffled"], expected[f"{column}_shuffled"], **slack
        )
    heights = [x for _, x in data.groupby(["participant", "block"])["height_cm"]]
    np.testing.assert_allclose(
        series_statistics(heights, "shape")["shape"], expected["S"], atol=1e-5
    )


@given(st.integers(0, 10**6), st.integers(20, 999), st.sampled_from([0, 1e9]))
@pytest.mark.slow
def test_any_length_and_level_matches_numpy(seed, length, level):
    rng = np.random.default_rng(seed)
    x = 3 * rng.standard_t(3, length) + rng.normal(size=length).cumsum()
    expected = sampler_oracles.series_statistics(x)
    found = series_statistics([level + x, np.zeros(1000)]).iloc[0]
    assert dict(found[list(expected)]) == pytest.approx(expected, abs=2e-3, rel=1e-4, nan_ok=True)


@pytest.mark.parametrize("length", [1024, 1029, 60_000])
def test_whole_arrays_agree_with_ragged_ones_and_with_numpy(length):
    x = np.random.default_rng(0).normal(size=length).cumsum() * 1e-30
    for series in (x, np.append(x, np.nan)):
        found = series_statistics(series, "spectral_slope")["spectral_slope"][0]
        assert found == pytest.approx(sampler_oracles.spectral_slope(x), abs=2e-3)


def test_what_is_undefined_is_nan_with_a_reason():
    noise = np.random.default_rng(0).normal(size=1000)
    series = [
        noise,
        noise[:60],
        noise[:100],
        noise[:108],
        np.full(500, 0.1),
        np.arange(500) / 7,
        noise[:1],
        [],
    ]
    found = series_statistics(series)
    assert found["spectral_slope"].notna().tolist() == [True] + [False] * 7
    assert found["change_kurtosis"].notna().tolist() == [True] * 4 + [False] * 4
    assert found["status"][0] == "ok"
    for _, row in found[1:].iterrows():
        assert all(name in row["status"] for name in row.index[row.isna()])
    assert found.iloc[4].dropna().index.tolist() == [
        "qq_slope",
        "qq_intercept",
        "repetitions",
        "status",
    ]
    assert found.iloc[-2:, :-1].isna().all(axis=None)


def test_a_stray_first_value_costs_no_precision():
    x = np.append(99_999, 0.5 + 0.01 * np.random.default_rng(0).normal(size=1000))
    found = series_statistics(x, "tail_exponent")["tail_exponent"][0]
    assert found == pytest.approx(sampler_oracles.series_statistics(x)["tail_exponent"], abs=1e-3)


def test_steps_between_vectors_are_euclidean():
    x = np.random.default_rng(0).standard_cauchy(500).cumsum()
    names = ["tail_exponent", "volatility_clustering"]
    along = series_statistics(x[None, :, None] * [0.6, 0.8], names)
    np.testing.assert_allclose(along[names], series_statistics(x, names)[names], atol=1e-3)
    with pytest.raises(InputError, match="statistic of vectors"):
        series_statistics(np.zeros((2, 50, 2)), "spectral_slope")


def test_diagnose_tells_a_sampler_from_noise_and_reloads(command):
    chains = noisecog.simulate("mc3", 6, target="normal(0, 5)")[
        ["participant", "trial", "response"]
    ]
    noise = np.random.default_rng(0).normal(size=len(chains))
    brief = pd.DataFrame(
        {"participant": ["<b>", "<b>", "=none"], "trial": [1, 2, 1], "response": [1, 2, None]}
    )
    pd.concat([chains, brief]).to_csv("chains.csv", index=False)
    assert command("diagnose", "chains.csv", "--out", "chains", "--shuffles", 99)[0] == 0
    result = noisecog.load("chains")
    people = result.participants.set_index("participant")
    first = [
        "participant",
        "n_trials",
        "spectral_slope",
        "change_kurtosis",
        "volatility_clustering",
    ]
    assert list(result.participants)[:6] == [*first, "tail_exponent"]
    assert (people["status"] == "ok").tolist() == [True] * 6 + [False] * 2
    assert (people["autocorrelation_1_p"][:6] == 0.02).all()
    assert people["spectral_slope_shuffled"].abs().max() < 0.15
    page = Page(result.folder / "report.html")
    assert "b" not in page.tags
    assert "follow each other more often" in " ".join(page.texts)

    calm = noisecog.diagnose(chains.assign(response=noise), out="noise", shuffles=99)
    assert (calm.participants.filter(like="_p") < 0.05).mean(axis=None) < 0.15
    assert "cannot be told from that of shuffled" in " ".join(
        Page(calm.folder / "report.html").texts
    )


@pytest.mark.slow
def test_blocks_are_separate_series_and_a_participant_is_their_weighted_mean():
    x = np.random.default_rng(0).normal(size=900)
    table = pd.DataFrame({"block": [1] * 600 + [2] * 300, "response": np.exp(x)})
    result = noisecog.diagnose(table, log=True, shuffles=3)
    each = [sampler_oracles.spectral_slope(part) for part in (x[:600], x[600:])]
    np.testing.assert_allclose(result.series["spectral_slope"], each, atol=1e-3)
    assert result.participants["spectral_slope"][0] == pytest.approx(
        np.average(each, weights=[2, 1]), abs=1e-3
    )
    with pytest.raises(InputError, match="row 1: the response 0 has no logarithm"):
        noisecog.diagnose(pd.DataFrame({"response": [1, 0]}), log=True)
