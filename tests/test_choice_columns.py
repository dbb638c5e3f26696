"""Choices in any coding, vectors in any layout, and derived quantities with intervals."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.data.layout import lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.workflows import shares
from tests.toy_models import TALLY

CUE = Column("cue", "The cues", is_vector=True)


def places(*files, options=2, column=None, missing=None):
    tables = [pd.DataFrame({"participant": n, "key": x}) for n, x in enumerate(files)]
    reading = Reading.of({"response": column or "key"}, missing)
    response = Column("response", "The choice", options=options)
    return read_table(tables, ["participant", response], [], reading).numbers("response").tolist()


def cues(data, **reading):
    table = read_table(data, [CUE], ["participant", "trial"], Reading(**reading))
    return table.numbers("cue")


@pytest.mark.parametrize(
    ("first", "second"),
    [(0, 1), (1, 2), (-1, 1), ("-1", "+1"), (1.0, 2.0), (False, True), ("No", " YES "), ("a", "B")],
)
def test_each_known_coding_gives_the_same_places(first, second):
    np.testing.assert_array_equal(places([second, first, None, second]), [1, 0, np.nan, 1])


@given(st.lists(st.booleans(), max_size=20), st.sampled_from(["0 1", "1 2", "-1 1", "left right"]))
def test_the_coding_is_that_of_the_whole_data_set(chosen, coding):
    codes = coding.split()
    files = [codes[1]] * 2, [codes[0]], [codes[x] for x in (True, *chosen)]
    assert places(*files) == [1, 1, 0, 1, *chosen]


def test_files_may_write_truth_as_words_and_as_numbers():
    assert places([True, False], [0, 1], ["TRUE"]) == [1, 0, 0, 1, 1]


def test_three_options():
    assert places([3, 1, 2], options=3) == places([2, 0, 1], options=3) == [2, 0, 1]
    assert places([1, 2], options=3) == [0, 1]
    assert places([3, 2], options=3) == places(["right", "middle"], options=3) == [2, 1]


def test_a_stated_order_decides():
    assert places(["J", "f"], column="key: f, j") == [1, 0]
    assert places([1, 0], column="key:1,0") == [0, 1]
    assert places([1, 1], column="key:1,2") == [0, 0]
    np.testing.assert_array_equal(places([1, 0, 2], missing="response=0"), [0, np.nan, 1])


@pytest.mark.parametrize(
    ("files", "column", "message"),
    [
        ([["f", "j"]], None, 'which option is which.*"response=key:f,j"'),
        ([[1, 1], [1]], None, "is always 1"),
        ([[0, 1, 1], [1, 2, 2]], None, "has 3 codes.*--missing response=0"),
        ([["f", "k"]], "key:f,j", "row 1: key 'k' is not one of: f, j"),
        ([["f", "j"]], "key:f,F", "all different"),
    ],
)
def test_what_is_unclear_is_refused(files, column, message):
    with pytest.raises(InputError, match=message):
        places(*files, column=column)


def test_a_lone_code_follows_the_other_choices():
    columns = [Column(name, "A choice", options=2) for name in ("target", "response")]
    table = read_table(pd.DataFrame({"target": [1, 2], "response": 1}), columns, [])
    assert table.numbers("response").tolist() == [0, 0]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("cue_1,cue_2,trial\n1.5,2,1\n3,,2", {}),
        ("Cue2;Cue1\n2;1,5\nNA;3", {}),
        ("x_0,x_1,cue_7\n1.5,2,8\n3,,8", {"cue": "x"}),
        ("x_1,x_2\n1.5,2\n3,", {"cue": "x_1"}),
        ('trial,cue\n1,"[1.5, 2]"\n2,[3]', {}),
    ],
)
def test_each_layout_of_a_vector(tmp_path, text, columns):
    (tmp_path / "a.csv").write_text(text, "utf-8")
    np.testing.assert_array_equal(
        cues(tmp_path / "a.csv", columns=columns), [[1.5, 2], [3, np.nan]]
    )


def test_a_typeset_minus_is_not_taken_for_windows_text(tmp_path):
    rows = "p1,1,left,−0.51,-1.25,\np1,2,right,0.75,,\np1,3,,0.2,0.35,-0.1\n"
    (tmp_path / "a.csv").write_text(
        "participant,trial,response,cue_1,cue_2,cue_3\n" + rows, "utf-8"
    )
    assert cues(tmp_path / "a.csv")[0, 0] == -0.51


def test_vectors_in_memory_and_of_different_widths():
    parts = [
        pd.DataFrame({"participant": 1, "cue": [[1.0, 2.0], np.array([3.0])]}),
        pd.DataFrame({"participant": 2, "cue": [4.0]}),
    ]
    np.testing.assert_array_equal(cues(parts), [[1, 2], [3, np.nan], [4, np.nan]])
    array = np.arange(12.0).reshape(2, 2, 3)
    np.testing.assert_array_equal(cues({"cue": array}), array.reshape(4, 3))


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"cue_1": [1], "cue_3": [2]}, "without gaps"),
        ({"sample_1": [1], "sample_2": [2]}, "no column 'cue_1'"),
        ({"cue_1": [1], "cue_2": ["big"]}, "cue_2 'big' is not a number"),
        ({"cue_1": range(20), "cue_2": [-999, 3] * 10}, "--missing -999"),
    ],
)
def test_bad_vectors_are_refused(table, message):
    with pytest.raises(InputError, match=message):
        cues(pd.DataFrame(table))


def test_blocks_can_keep_the_order_in_which_they_came():
    frame = pd.DataFrame({"participant": 1, "block": ["train", "test"], "x": [1, 2]})
    for order, values in (("within blocks", [2, 1]), ("across blocks", [1, 2])):
        table = read_table(frame, ["participant", "block", "x"], [], order=order)
        assert lay_out(table, ["x"]).rows["x"].tolist() == values


def test_learning_carries_on_through_sessions_that_number_their_blocks_afresh():
    frame = pd.DataFrame({"session": [1, 1, 2, 2], "block": [1, 2, 1, 2], "x": range(4)})
    table = read_table(frame.assign(trial=1), ["block", "trial", "x"], [], order="across blocks")
    assert lay_out(table, ["x"]).rows["x"].tolist() == [0, 1, 2, 3]


@pytest.fixture(scope="module")
def tallies():
    return noisecog.simulate(TALLY, 8)


def test_check_says_how_codes_were_read(tallies):
    worded = tallies.assign(response=np.array(["Low", "High"])[tallies["response"]])
    found = noisecog.check(TALLY, worded)
    assert found.columns.set_index("role")["values"]["response"] == "low as 0, high as 1"
    assert "low as 0, high as 1" in found.notes[0]
    assert found.trials["response"].tolist() == worded["response"].tolist()


def test_a_design_keeps_its_vectors(tallies):
    played = noisecog.simulate(TALLY, 8, design=tallies)
    pd.testing.assert_frame_equal(played, tallies)


@pytest.mark.slow
def test_derived_quantities_have_the_posterior_that_a_grid_gives(tallies):
    row = noisecog.fit(TALLY, tallies).participants.iloc[0]
    own = tallies.query("participant == 1")
    shown = own.filter(like="cue_")
    early, late = np.exp(np.mgrid[-5:5:120j, -5:5:121j].reshape(2, -1, 1))
    drive = shown.sum(axis=1).to_numpy() / np.hypot(
        early * shown.count(axis=1).to_numpy() ** 0.5, late
    )
    fit = stats.norm.logcdf(drive * (2 * own["response"].to_numpy() - 1)).sum(1, keepdims=True)
    weights = np.exp(fit - fit.max() - (np.log(early) ** 2 + np.log(late) ** 2) / 2)
    share = 4.5 * early**2 / (4.5 * early**2 + late**2)
    ends = np.quantile(share, [0.05, 0.95], weights=weights, method="inverted_cdf")
    assert row["early_share"] == pytest.approx(np.average(share, weights=weights), abs=0.02)
    assert [row["early_share_low"], row["early_share_high"]] == pytest.approx(ends, abs=0.05)


def test_models_that_read_a_column_differently_are_not_compared(tallies):
    rival = replace(TALLY, name="rival", responses=(Column("response", "A rating"),))
    with pytest.raises(InputError, match="different kinds of column"):
        noisecog.compare([TALLY, rival], tallies)


def test_trials_whose_order_is_of_no_account_may_be_numbered_in_any_way(tallies):
    model = replace(TALLY, ignores_order=True)
    runs = tallies.drop(columns="block").assign(
        run=tallies["trial"] // 50, trial=2 * (tallies["trial"] % 50)
    )
    found = noisecog.check(model, runs)
    assert found.participants["trials"].tolist() == [200] * 8
    assert found.trials["input_trial"].tolist() == runs["trial"].tolist()
    with pytest.raises(InputError, match="duplicate trial"):
        noisecog.check(model, pd.concat([tallies, tallies[:5]]))


def test_an_error_that_comes_from_the_prior_does_not_average_out():
    people = pd.DataFrame({"a": [0.5] * 100, "a_low": 0.1, "a_high": 0.9})
    for narrowed, low in ((0.0, 0.1), (1.0, 0.46)):
        found = shares.of_cohort(people, pd.DataFrame({"a": [narrowed] * 100}), None, False)
        assert found["low"][0] == pytest.approx(low)
