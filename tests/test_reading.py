import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.io import savemat

from noisecog import InputError
from noisecog.data import source
from noisecog.data.layout import lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import read_table

CLEAN = """participant,block,trial,outcome,response
Zoë,1,1,54.5,50
Zoë,1,2,56.25,
Zoë,2,1,-3,52
007,1,1,40.125,48
7,1,1,41,49
"""
VALUES = ["outcome", "response"]


def read(data, **columns):
    return read_table(data, ["participant", "trial", *VALUES], ["block"], Reading(columns))


@pytest.fixture
def saved(tmp_path):
    def save(content, name="trials.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def arrays(table):
    layout = lay_out(table, VALUES)
    (cohort,) = layout.cohorts
    return list(layout.participants), cohort.trials


def test_a_clean_file_is_laid_out_with_padding_and_ids_stay_text(saved):
    participants, trials = arrays(read(saved(CLEAN)))
    assert participants == ["007", "7", "Zoë"]
    np.testing.assert_array_equal(trials["outcome"][2], [[54.5, 56.25], [-3, np.nan]])
    np.testing.assert_array_equal(trials["response"][2], [[50, np.nan], [52, np.nan]])
    np.testing.assert_array_equal(trials["present"][[0, 2]], [[[1, 0], [0, 0]], [[1, 1], [1, 0]]])


def with_rows(change):
    header, *rows = CLEAN.splitlines()
    return "\n".join([header, *change(rows)])


VARIANTS = {
    "windows": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old mac": CLEAN.replace("\n", "\r"),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "utf-16 and tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "spaces and capitals": CLEAN.replace(",", " , ").replace("outcome", "Outcome"),
    "title": "Bird task, wave 2\n\n" + CLEAN,
    "empty rows": with_rows(lambda rows: ["", *rows[:2], ",,,,", "  ", *rows[2:], "", ""]),
    "rows reversed": with_rows(lambda rows: rows[::-1]),
    "NA": CLEAN.replace("56.25,", "56.25,NA"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "typeset minus": CLEAN.replace("-", "−"),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_files_as_people_save_them_read_like_the_clean_one(saved, name):
    np.testing.assert_equal(arrays(read(saved(VARIANTS[name]))), arrays(read(saved(CLEAN))))


def test_compressed_files_and_renamed_columns(saved):
    path = saved(gzip.compress(CLEAN.replace("response", "Bucket").encode()), "trials.csv.gz")
    np.testing.assert_equal(arrays(read(path, response="bucket")), arrays(read(saved(CLEAN))))


BAD = {
    "the file is empty": "",
    "header but no rows": CLEAN.splitlines()[0],
    "no column 'response'.*--column response=respons": CLEAN.replace("response", "respons"),
    "--column block=run": CLEAN.replace("block", "run"),
    "2 columns are called 'outcome'": CLEAN.replace("block", "Outcome"),
    "line 7: response 'late' is not a number": "\n"
    + CLEAN.replace("48", "late").replace("-3,52", "-3,52\n "),
    "line 5: outcome 'inf' is not a finite": CLEAN.replace("40.125", "inf"),
    "line 5: outcome '1,234' is ambiguous": CLEAN.replace("40.125", '"1,234"'),
    "line 4: 4 fields, but the header has 5": CLEAN.replace("-3,", ""),
    "line 6: participant is missing": CLEAN.replace("\n7,", "\n,"),
    "line 3: trial is missing": CLEAN.replace("1,2,", "1,NA,"),
    "line 4: duplicate trial .participant Zoë, block 1, trial 1.*line 2": CLEAN.replace(
        "2,1,", "1,1,"
    ),
    "line 7: participant 'Total' marks a summary row": CLEAN + "Total,6,6,188,199\n",
    "not a text file": bytes(range(256)),
    "limits are 100,000 trials": CLEAN + "7,1,2,1,1\n7,1,900000,1,1\n",
}


@pytest.mark.parametrize("message", BAD)
def test_bad_files_name_the_place_and_the_cause(saved, message):
    with pytest.raises(InputError, match=f"trials.csv.*{message}"):
        arrays(read(saved(BAD[message])))


def test_a_file_that_unpacks_past_the_limit_is_refused(saved, monkeypatch):
    monkeypatch.setattr(source, "MOST_BYTES", 1000)
    with pytest.raises(InputError, match="larger than the limit"):
        read(saved(gzip.compress(CLEAN.encode() * 100), "big.csv.gz"))


@given(st.integers(0, len(CLEAN)), st.integers(0, 8), st.text(',;"\n\r\t.-e0179 xNA\0', max_size=6))
def test_a_damaged_file_is_read_or_refused_but_never_crashes(tmp_path_factory, start, cut, noise):
    path = tmp_path_factory.getbasetemp() / "damaged.csv"
    path.write_bytes((CLEAN[:start] + noise + CLEAN[start + cut :]).encode())
    try:
        table = read(path)
        layout = lay_out(table, VALUES)
    except InputError as error:
        assert "damaged.csv" in str(error)  # noqa: PT017
    else:
        assert sum((c.source_rows >= 0).sum() for c in layout.cohorts) == len(table.frame)


def test_other_columns_are_carried_without_loss(saved):
    text = "participant,trial,outcome,response,code,rt,note\n1,1,2,3,007,0.1,a\n1,2,2,3,8,,NA\n"
    frame = read(saved(text)).frame
    assert frame["participant"].tolist() == [1, 1]
    assert frame["code"].tolist() == ["007", "8"]
    assert frame["note"].tolist() == ["a", "NA"]
    np.testing.assert_array_equal(frame["rt"], [0.1, np.nan])


def numbered(trials, participant=1):
    values = np.arange(len(trials), dtype=float)
    return pd.DataFrame(
        {"participant": participant, "trial": trials, "outcome": values, "response": values}
    )


@pytest.mark.parametrize(
    ("trials", "expected"),
    [
        ([1, 2, 3, 5], [0, 1, 2, np.nan, 3]),
        ([10, 20, 30, 50], [0, 1, 2, np.nan, 3]),
        ([2, 5, 8, 12], [0, 1, 2, 3]),
        ([0.5, 1.7, 1.9, 8.0], [0, 1, 2, 3]),
    ],
)
def test_holes_in_regular_trial_numbers_are_skipped_trials(trials, expected):
    layout = lay_out(read(numbered(trials)), VALUES)
    np.testing.assert_array_equal(layout.cohorts[0].trials["outcome"][0, 0], expected)
    assert any("skip 1 trials" in note for note in layout.notes) == (len(expected) == 5)


def test_one_long_participant_does_not_inflate_everyone():
    table = pd.concat(
        [numbered(np.arange(5000 if name == 3 else 100), name) for name in range(300)]
    )
    layout = lay_out(read(table), VALUES)
    assert sum(cohort.source_rows.size for cohort in layout.cohorts) <= 2 * len(table)
    rows = np.concatenate([c.source_rows[c.source_rows >= 0] for c in layout.cohorts])
    np.testing.assert_array_equal(np.sort(rows), np.arange(len(table)))


def bird_file(path, people):
    data = np.array(
        [{"bucket": np.full((3, 2), x, np.uint8), "gender": "F"} for x in people], object
    )
    savemat(path, {"meta_data": {"bag": np.arange(6.0).reshape(3, 2)}, "data": data})
    return path


def test_matlab_files_are_numbered_on_and_become_floats(tmp_path):
    frame = read(
        [bird_file(tmp_path / "a.mat", [10, 20]), bird_file(tmp_path / "b.mat", [30])]
    ).frame
    assert frame.groupby("participant")["response"].first().to_dict() == {1: 10, 2: 20, 3: 30}
    assert frame["outcome"][:6].tolist() == [0, 2, 4, 1, 3, 5]
    assert (frame["response"] - 90).max() == -60


def test_wrong_matlab_files_are_refused(tmp_path, saved):
    savemat(tmp_path / "other.mat", {"x": 1})
    with pytest.raises(InputError, match=r"other\.mat: no column 'trial'. Found: x"):
        read(tmp_path / "other.mat")
    with pytest.raises(InputError, match="cannot be read as a MATLAB file"):
        read(saved("", "empty.mat"))
    with pytest.raises(InputError, match="same content"):
        read([bird_file(tmp_path / "a.mat", [1])] * 2)


def test_the_authors_files_equal_the_tidy_table(shared, bird):
    files = [shared / "data" / "bird" / f"experiment{n}" / "data.mat" for n in (1, 2)]
    expected = bird.drop(columns="experiment")
    pd.testing.assert_frame_equal(read(files).frame[expected.columns], expected, check_dtype=False)
    assert read(files[1]).frame["participant"].agg(["min", "max"]).tolist() == [1, 420]
