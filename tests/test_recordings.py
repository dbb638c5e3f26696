"""Fisher information from recordings, against the plain formula and the truth."""

import jax
import numpy as np
import pandas as pd
import pytest

from noisecog import InputError
from noisecog.api.measures import fisher_information
from noisecog.models.suboptimal import recordings

SLOPES = np.array([3.0, -2.0, 1.0, 0.0, 2.0])
ROOT = np.eye(5) + 0.3 * np.tri(5, k=-1)
TRUE = np.sum(np.linalg.solve(ROOT, SLOPES) ** 2)


def record(stimulus, seed=0):
    noise = np.random.default_rng(seed).normal(size=(len(stimulus), 5))
    return 10 + np.outer(stimulus, SLOPES) + noise @ ROOT.T


def table_of(stimulus, seed=0):
    responses = pd.DataFrame(record(stimulus, seed), columns=[f"unit_{x}" for x in range(5)])
    return responses.assign(stimulus=stimulus)


FIRST, SECOND = record(np.zeros(30), 1), record(np.full(30, 0.5), 2)
TABLE = table_of(np.tile([0.0, 0.5], 30))


def test_equal_trials_follow_the_plain_formula():
    slope = (SECOND.mean(0) - FIRST.mean(0)) / 0.5
    naive = slope @ np.linalg.inv((np.cov(FIRST.T) + np.cov(SECOND.T)) / 2) @ slope
    corrected = naive * (60 - 5 - 3) / 58 - 2 * 5 / (30 * 0.5**2)
    found = recordings.estimate(FIRST, SECOND, 0.5)
    assert (found.naive, found.information) == pytest.approx((naive, corrected), rel=1e-10)
    batched = jax.jit(recordings.naive_and_corrected)(FIRST[None], SECOND[None], 0.5)
    np.testing.assert_allclose(np.ravel(batched), [naive, corrected], rtol=1e-4)


def test_unequal_trials_give_no_bias_and_an_honest_error_and_interval():
    sets = (np.split(record(np.repeat([0, 0.4], [10, 35]), seed), [10]) for seed in range(600))
    found = pd.DataFrame([recordings.estimate(*x, 0.4) for x in sets])
    sd = found["information"].std()
    assert abs(found["information"].mean() - TRUE) < 3 * sd / np.sqrt(600)
    assert found["naive"].mean() > TRUE + 10 * sd / np.sqrt(600)
    assert found["error"].mean() == pytest.approx(sd, rel=0.1)
    assert (found["low"] > TRUE).mean() == pytest.approx(0.05, abs=0.025)
    assert (found["high"] < TRUE).mean() == pytest.approx(0.05, abs=0.025)


@pytest.mark.parametrize("shift", [0.0, 30.0, 1e4])
def test_the_interval_at_the_extremes(shift):
    found = recordings.estimate(FIRST, FIRST + shift, 1.0)
    if shift:
        assert (
            found.information / 2
            < found.low
            < found.information
            < found.high
            < 2 * found.information
        )
    else:
        assert (found.information, found.low, found.high) == pytest.approx((-1 / 3, 0, 0))


def test_silent_duplicate_summed_rescaled_and_unrecorded_neurons_change_nothing():
    def cluttered(x):
        extra = [np.zeros((30, 80)), x[:, :2], x.sum(1, keepdims=True), np.full((30, 1), np.nan)]
        rows = np.hstack([x * [1e-9, 1, 1, 1, 1e9], *extra])
        return np.vstack([rows, np.where(np.arange(rows.shape[1]) == 2, np.nan, rows[0])])

    found = recordings.estimate(cluttered(FIRST), cluttered(SECOND), 0.5)
    assert found == pytest.approx(recordings.estimate(FIRST, SECOND, 0.5), rel=1e-7)


@pytest.mark.parametrize(("first", "second"), [(4, 4), (2, 2), (1, 30)])
def test_too_few_trials_are_refused(first, second):
    with pytest.raises(InputError, match="Too few trials"):
        recordings.estimate(FIRST[:first], SECOND[:second], 0.5)
    with pytest.raises(InputError, match="Too few trials"):
        fisher_information(np.vstack([FIRST[:first], SECOND[:second]]), [0] * first + [1] * second)


def test_just_enough_trials_give_an_estimate_without_an_error():
    (row,) = fisher_information(TABLE[:9]).itertuples()
    assert np.isfinite(row.information)
    assert row.status == "too few trials for a standard error"


def test_arrays_tables_and_files_agree_and_other_columns_stay_out(tmp_path):
    responses = TABLE.filter(like="unit").to_numpy()
    expected = recordings.estimate(responses[::2], responses[1::2], 0.5).information
    messy = TABLE.assign(choice=TABLE["stimulus"] > 0, rt=np.arange(60), trial=np.arange(60))
    messy = pd.concat([messy, messy[:3].assign(unit_2=-999)]).rename(columns={"stimulus": "angle"})
    messy.to_csv(path := tmp_path / "trials.csv")
    with pytest.raises(InputError, match="-999"):
        fisher_information(path, columns={"stimulus": "angle"})
    named = TABLE.rename(columns=dict(zip(TABLE, "abcde", strict=False)))
    with pytest.raises(InputError, match="which columns are neurons"):
        fisher_information(named)
    for found in (
        fisher_information(responses, TABLE["stimulus"]),
        fisher_information(path, columns={"stimulus": "angle"}, missing=-999),
        fisher_information(named, neurons="*"),
        fisher_information(named.assign(rt=np.arange(60)), neurons=list("abcde")),
    ):
        assert found["information"].tolist() == pytest.approx([expected])
        assert found[["n_neurons", "n_first", "status"]].to_numpy().tolist() == [[5, 30, "ok"]]


def test_a_column_that_gives_the_stimulus_away_is_refused():
    with pytest.raises(InputError, match="without any noise"):
        fisher_information(TABLE.assign(unit_9=TABLE["stimulus"] * 2))


def test_each_session_and_neighbouring_pair_stands_alone():
    full = table_of(np.tile([0.0, 0.1 + 0.2, 0.3, 1.0], 30)).assign(session="b")
    table = pd.concat([full, TABLE[:6].assign(session="a"), TABLE[::2].assign(session="c")])
    found = fisher_information(table)
    assert found["session"].tolist() == ["a", "b", "b", "c"]
    assert found["n_second"].tolist() == [3, 60, 30, 0]
    assert found["status"].str[:14].tolist() == ["too few trials", "ok", "ok", "there are fewe"]


def test_a_circular_stimulus_steps_the_short_way():
    plain = fisher_information(TABLE.assign(stimulus=20 * TABLE["stimulus"]))
    wrapped = TABLE.assign(stimulus=(355 + 20 * TABLE["stimulus"]) % 360)
    assert fisher_information(wrapped, period=360)["information"].tolist() == pytest.approx(
        plain["information"].tolist()
    )
    around = fisher_information(TABLE.assign(stimulus=np.tile([0, 60, 120, 180], 15)), period=180)
    assert around["stimulus_second"].tolist() == [60, 120, 0]


def test_the_loss_from_a_given_readout():
    kept = (SLOPES @ SLOPES) ** 2 / np.sum((SLOPES @ ROOT) ** 2)
    table = table_of(np.tile([0.0, 1.0], 5000))
    (row,) = fisher_information(table, readout=SLOPES).itertuples()
    assert abs(row.readout_information - kept) < 3 * row.readout_information_se
    assert row.share_lost == pytest.approx(1 - kept / TRUE, abs=0.02)
    with pytest.raises(InputError, match="one weight for each"):
        fisher_information(table, readout=[1, 2])


@pytest.mark.filterwarnings("error")
def test_hundreds_of_neurons_that_carry_nothing():
    counts = np.random.default_rng(0).poisson(3, (400, 200))
    (row,) = fisher_information(counts, np.arange(400) % 2).itertuples()
    assert abs(row.information) < 3 * row.information_se < row.naive_information
