"""Layouts met in published data sets, and the mistakes that they invite."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import noisecog
from noisecog import InputError
from noisecog.data.codes import find_code


def make_table(people=4, rate=0.5, seed=0, jumps=0.0):
    rng, shape = np.random.default_rng(seed), (people, 4, 30)
    steps = rng.normal(0, 5, shape) + (rng.random(shape) < jumps) * rng.uniform(0, 360, shape)
    outcome, response = 50 + steps.cumsum(-1) + rng.normal(0, 5, shape), np.full(shape, 50.0)
    for trial in range(29):
        response[..., trial + 1] = response[..., trial] + rate * (outcome - response)[..., trial]
    columns = dict(zip(["participant", "block", "trial"], np.indices(shape) + 1, strict=True))
    columns |= {"outcome": outcome, "response": response + rng.normal(0, 3, shape)}
    return pd.DataFrame({name: x.ravel() for name, x in columns.items()})


TABLE = make_table()


def rates(table, **options):
    """They depend on every row being in its block and its place."""
    return sorted(noisecog.learning_rates(table, **options)["learning_rate"].round(4))


@pytest.mark.parametrize("flags", [(1, 0), ("TRUE", "FALSE"), (1, None)])
def test_a_flag_on_each_blocks_first_row_and_no_trial_column(flags, tmp_path):
    table = TABLE.assign(newBlock=np.where(TABLE["trial"] == 1, *flags)).drop(
        columns=["block", "trial"]
    )
    table.to_csv(tmp_path / "a.csv", index=False)
    assert rates(tmp_path / "a.csv", columns={"block_start": "newBlock"}) == rates(TABLE)
    with pytest.raises(InputError, match="block_start=newBlock"):
        rates(tmp_path / "a.csv")


def test_a_flag_given_as_the_block_is_caught():
    with pytest.raises(InputError, match="seems to flag"):
        rates(TABLE.assign(block=(TABLE["trial"] == 1).astype(int)))


@pytest.mark.parametrize("labels", ["abab", "abba"])
@pytest.mark.parametrize("numbering", ["afresh", "straight through, shuffled", "none"])
def test_a_block_label_that_comes_round_again_starts_a_new_block(labels, numbering):
    if labels == "abba" and numbering != "afresh":
        labels = "abca"  # Nothing would mark the end of the first b.
    table = TABLE.assign(block=np.array([*labels])[TABLE["block"] - 1])
    if numbering == "none":
        table = table.drop(columns="trial")
    elif numbering != "afresh":
        table = table.assign(trial=table.index % 120).sample(frac=1, random_state=0)
    assert rates(table) == rates(TABLE)
    assert "a (2)" in set(noisecog.check("cbf", table).trials["block"])


def test_rows_pasted_twice_or_shuffled_among_returning_labels_are_still_duplicates():
    for table in (
        pd.concat([TABLE, TABLE[:30]]),
        TABLE.assign(block=TABLE["block"] % 2).sample(frac=1, random_state=0),
    ):
        with pytest.raises(InputError, match="duplicate trial"):
            rates(table)
    assert rates(pd.concat([TABLE[45:], TABLE[:45]])) == rates(TABLE)


@pytest.mark.parametrize(("period", "start"), [(360, 0), (360, -180), (2 * np.pi, 0)])
def test_a_circle_needs_its_period(period, start):
    line = make_table(jumps=0.1)
    table = line.assign(
        **{x: line[x] * period / 360 % period + start for x in ("outcome", "response")}
    )
    with pytest.raises(
        InputError, match=f"--set period={period:.10g} or, for a line, --set period=none"
    ):
        noisecog.fit("hgf", table)
    with pytest.raises(InputError, match="on a circle"):
        noisecog.simulate("cbf", design=table)
    with pytest.raises(InputError, match="but the positions look like"):
        noisecog.check("cbf", table, period=366.28 - period)
    assert noisecog.check("cbf", table, period=period).settings["period"] == period
    assert noisecog.check("cbf", table, period="none", timing="before").settings["period"] is None


def test_change_points_on_a_line_of_that_length_are_no_circle():
    rng = np.random.default_rng(0)
    outcome = np.clip(np.repeat(rng.uniform(0, 360, 60), 8) + rng.normal(0, 10, 480), 0, 360)
    table = TABLE.assign(outcome=outcome, response=np.roll(outcome, 1))
    assert noisecog.check("cbf", table).settings["period"] is None


def test_a_code_is_refused_with_its_row_until_it_is_declared(command):
    timeouts = TABLE.index.isin([40, 200])
    TABLE.assign(response=TABLE["response"].mask(timeouts, -999)).to_csv("a.csv", index=False)
    status, _, error = command("check", "cbf", "a.csv")
    assert (status, "a.csv, line 42: response -999 comes 2 times" in error) == (2, True)
    assert rates("a.csv", missing=-999) == rates(
        TABLE.assign(response=TABLE["response"].mask(timeouts))
    )
    status, printed, _ = command("check", "cbf", "a.csv", "--missing", "-999")
    assert (status, "4 participants, each with 4 blocks and 120 trials" in printed) == (0, True)
    assert noisecog.check("cbf", "a.csv", missing="none").trials["response"].min() == -999
    with pytest.raises(InputError, match="-999 comes"):
        noisecog.check("cbf", "a.csv", missing="outcome=-999")


@given(st.integers(0, 10_000), st.sampled_from([1, 2, 30]), st.sampled_from([0, 1]))
def test_heavy_tails_are_data_but_a_code_among_them_is_found(seed, freedom, decimals):
    values = (50 + 5 * np.random.default_rng(seed).standard_t(freedom, 2000)).round(decimals)
    assert find_code(values) is None
    values[[7, 9]] = -9_999_999
    assert find_code(values) == 7


def test_an_outlying_outcome_that_everyone_shared_is_no_code():
    table = TABLE.assign(
        outcome=TABLE["outcome"].mask((TABLE["trial"] == 3) & (TABLE["block"] == 1), 2000)
    )
    assert noisecog.check("cbf", table).trials["outcome"].max() == 2000


@pytest.mark.parametrize("rate", [0.15, 0.5, 1.0])
def test_responses_made_after_the_outcome_are_refused_or_moved(rate):
    honest = make_table(rate=rate, people=8)
    late = honest.assign(response=honest.groupby(["participant", "block"])["response"].shift(-1))
    with pytest.raises(InputError, match="after seeing that outcome"):
        noisecog.fit("cbf", late)
    moved = noisecog.check("cbf", late, timing="after").trials
    pd.testing.assert_series_equal(moved["response"], honest["response"].mask(honest["trial"] == 1))


@given(st.integers(0, 10_000), st.sampled_from([0, 0.02, 0.3, 1]), st.sampled_from([1, 30]))
def test_honest_responders_are_never_accused(seed, rate, people):
    assert set(noisecog.check("cbf", make_table(people, rate, seed)).participants["status"]) == {
        "ok"
    }


def test_a_copy_ends_the_run_only_if_it_is_most_peoples(cohort):
    with pytest.raises(InputError, match="is a copy of the outcome"):
        noisecog.fit("cbf", cohort.assign(response=cohort["outcome"].round(1)))
    table = cohort.assign(
        response=cohort["response"].mask(cohort["participant"] == 2, cohort["outcome"])
    )
    found = noisecog.fit("cbf", table).participants
    assert found["status"][1] == "no usable responses: they are a copy of the outcomes"
    assert found["volatility_mean"].isna().tolist() == [False, True] + [False] * 14


def test_none_of_the_real_people_is_accused(bird):
    assert set(noisecog.check("cbf", bird).participants["status"]) == {"ok"}


def test_a_config_saved_on_windows_loads_and_its_mistakes_are_named(command):
    Path("raw").mkdir()
    TABLE.to_csv("raw/trials.csv", index=False)
    text = 'command = "check"\r\nmodel = "cbf"\r\ndata = \'raw\\trials.csv\'\r\nmissing = -999\r\n'
    for encoding in ("utf-8-sig", "utf-16"):
        Path("a.toml").write_bytes(text.encode(encoding))
        assert command("run", "a.toml")[0] == 0
    for mistake, message in (
        (("missing", "mising"), "Did you mean 'missing'"),
        (("command", "comand"), "Did you mean 'command'"),
        (("'", '"'), "single quotes"),
    ):
        Path("a.toml").write_bytes(text.replace(*mistake).encode())
        assert message in command("run", "a.toml")[2]
