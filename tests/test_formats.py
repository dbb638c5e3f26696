"""Every kind of file gives what the clean CSV gives, and no damage ends in a traceback."""

import json
import lzma
import zipfile

import h5py
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.io import savemat

import noisecog
from noisecog import InputError
from noisecog.data import source

KEYS = ["participant", "block", "trial"]
ROLES = [*KEYS, "outcome", "response"]


def make_table():
    rng = np.random.default_rng(0)
    table = pd.MultiIndex.from_product(
        [["007", "7", "Zoë"], [1, 2], range(1, 7)], names=KEYS
    ).to_frame(index=False)
    table["outcome"] = rng.normal(50, 10, len(table)).round(3)
    table["response"] = table["outcome"].shift(fill_value=50).round().mask(table.index == 3)
    return table


TABLE = make_table()


def read(data, **options):
    return noisecog.check("cbf", data, **options).trials.sort_values(KEYS).reset_index(drop=True)


def assert_same(found, expected=TABLE):
    names = [name for name in ROLES if name in expected]
    pd.testing.assert_frame_equal(found[names], expected[names], check_dtype=False)


def records(table):
    return json.loads(table.to_json(orient="records"))


def as_jspsych(table):
    screens = [{"trial_type": "instructions", "view_history": [{"page": 0}], "response": None}]
    for row in records(table.drop(columns="trial")):
        screens += [
            {"trial_type": "html-keyboard-response", "stimulus": "<p>+</p>", "response": "f"}
        ]
        screens += [{"trial_type": "html-slider-response", **row}]
    return [screen | {"trial_index": index} for index, screen in enumerate(screens)]


def save_workbook(path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Notes": ["One row per trial"]}).to_excel(book, sheet_name="About")
        TABLE.rename(columns=str.title).to_excel(
            book, sheet_name="Data", startrow=2, startcol=1, index=False
        )
        book.sheets["Data"]["A1"] = "Bird task"


def save_sheets(path):
    with pd.ExcelWriter(path) as book:
        for name, own in TABLE.groupby("participant"):
            own.drop(columns="participant").to_excel(
                book, sheet_name=name, index=False, na_rep="n/a"
            )


def save_zip(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("trials.csv", TABLE.to_csv(index=False))


def save_hdf5(path, variables):
    with h5py.File(path, "w", userblock_size=512) as file:
        for name, values in variables.items():
            kind = {"float64": "double"}.get(values.dtype.name, values.dtype.name)
            file.create_dataset(name, data=values[None]).attrs["MATLAB_class"] = np.bytes_(kind)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")


SAVERS = {
    "a.tsv.bz2": lambda x: TABLE.to_csv(x, sep="\t", index=False),
    "a.csv.xz": lambda x: x.write_bytes(lzma.compress(TABLE.to_csv().encode("utf-16"))),
    "spaces.txt": lambda x: TABLE.to_csv(x, sep=" ", index=False, na_rep="NA"),
    "pasted.csv": lambda x: x.write_text(
        TABLE[:9].to_csv(index=False) + TABLE[9:].to_csv(index=False), "utf-8"
    ),
    "a.zip": save_zip,
    "commas.csv": lambda x: x.write_text(
        TABLE.to_csv(index=False).replace("\n", ",\n").replace(",\n", "\n", 1), "utf-8"
    ),
    "pandas.json": TABLE.to_json,
    "a.xlsx": save_workbook,
    "sheets.xlsx": save_sheets,
    "a.parquet": lambda x: TABLE.set_index("participant").to_parquet(x),
    "a.json": lambda x: x.write_text(json.dumps(records(TABLE), indent=1)),
    "columns.json": lambda x: x.write_text(json.dumps(TABLE.to_dict("list"))),
    "a.jsonl": lambda x: TABLE.to_json(x, orient="records", lines=True),
    "jspsych.json": lambda x: x.write_text(json.dumps({"trials": as_jspsych(TABLE)})),
    "jatos.jsonl": lambda x: x.write_text(
        "\n".join(json.dumps(as_jspsych(own)) for _, own in TABLE.groupby("participant"))
    ),
    "jspsych.csv": lambda x: pd.DataFrame(as_jspsych(TABLE), dtype=object).to_csv(x, index=False),
    "rows.mat": lambda x: savemat(
        x, {"trials": TABLE.to_records(index=False, column_dtypes=object)}
    ),
    "people.mat": lambda x: savemat(
        x,
        {
            "people": np.array(
                [
                    {"participant": k, **{n: own[n].to_numpy() for n in ROLES[1:]}}
                    for k, own in TABLE.groupby("participant")
                ]
            )
        },
    ),
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_reads_like_the_clean_table(name, tmp_path):
    SAVERS[name](tmp_path / name)
    assert_same(read(tmp_path / name))


def test_jspsychs_own_index_skips_no_trials(tmp_path):
    SAVERS["jspsych.json"](tmp_path / "a.json")
    found = noisecog.check("cbf", tmp_path / "a.json", columns={"trial": "trial_index"})
    assert found.participants["trials"].tolist() == [12] * 3


@pytest.mark.parametrize("version", ["old", "7.3"])
def test_matlab_columns_may_lie_in_different_structs_as_unsigned_integers(version, tmp_path):
    samples, placed = (
        np.array([200, 10, 90, 120], np.uint8),
        np.array([100, 150, 40, 70], np.uint16),
    )
    path = tmp_path / "s01.mat"
    if version == "old":
        savemat(
            path, {"stim": {"samples": samples, "n": 4}, "behaviour": {"response": placed[:, None]}}
        )
    else:
        save_hdf5(path, {"stim/samples": samples, "behaviour/response": placed})
    with pytest.raises(InputError, match=r"no column 'outcome'.*stim\.samples"):
        read(path)
    found = read(path, columns={"outcome": "stim.samples"})
    assert (found["outcome"] - found["response"]).tolist() == [100, -140, 50, 50]
    assert set(found["participant"]) == {"s01"}


def test_matlab_columns_that_do_not_fit_together_are_named(tmp_path):
    savemat(
        tmp_path / "a.mat", {"outcome": np.arange(5.0), "response": np.arange(4.0), "m": np.eye(5)}
    )
    with pytest.raises(InputError, match="response has 4 values, where the longest column has 5"):
        read(tmp_path / "a.mat")
    with pytest.raises(InputError, match=r"m is a matrix.*m\.1"):
        read(tmp_path / "a.mat", columns={"response": "m"})
    assert read(tmp_path / "a.mat", columns={"response": "m.2"})["response"].tolist() == [
        0,
        1,
        0,
        0,
        0,
    ]


def test_arrays_may_be_long_or_shaped_and_share_their_outcomes():
    assert_same(read({name: TABLE[name].to_numpy() for name in ROLES}))
    shaped = {name: TABLE[name].to_numpy().reshape(3, 2, 6) for name in ("outcome", "response")}
    assert_same(read(shaped | {"participant": ["007", "7", "Zoë"]}))
    found = read(shaped | {"outcome": shaped["outcome"][0], "age": [20, 30, 40]})
    assert found["outcome"].tolist() == 3 * TABLE["outcome"][:12].tolist()
    assert found.groupby("participant")["age"].first().to_dict() == {1: 20, 2: 30, 3: 40}
    with pytest.raises(InputError, match="outcome has shape"):
        read(shaped | {"outcome": np.zeros(5)})


@pytest.mark.parametrize("form", ["{}.csv", "{}/trials.tsv.gz"])
def test_a_folder_or_a_pattern_takes_ids_from_names_and_skips_what_is_no_data(form, tmp_path):
    for name, own in TABLE.groupby("participant"):
        (path := tmp_path / form.format(name)).parent.mkdir(exist_ok=True)
        own.drop(columns="participant").to_csv(path, index=False)
    assert_same(read(tmp_path / form.format("*")))
    (tmp_path / "fit").mkdir()
    for name in ("README.txt", ".~lock.csv", "participants.csv", "notes.docx", "fit/run.json"):
        (tmp_path / name).write_text("no trials")
    assert_same(read(tmp_path))
    with pytest.raises(InputError, match="no data files found"):
        read(tmp_path / "*.xlsx")


def test_people_are_never_merged_by_the_names_of_folders_or_sheets(tmp_path):
    for group, name, shift in (("ctl", "s0", 0), ("ctl", "s1", 1), ("pat", "s0", 2)):
        (tmp_path / group).mkdir(exist_ok=True)
        with pd.ExcelWriter(tmp_path / group / f"{name}.xlsx") as book:
            for block in (1, 2):
                (TABLE[ROLES[3:]][6 * block :][:6] + shift).to_excel(
                    book, sheet_name=f"Block{block}"
                )
    found = noisecog.check("cbf", tmp_path).participants
    assert found["participant"].tolist() == ["ctl/s0", "ctl/s1", "pat/s0"]
    assert found["blocks"].tolist() == [2, 2, 2]


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ([TABLE[:12], TABLE[12:].drop(columns="trial")], "1.csv, line 2: there is no trial column"),
        ([TABLE.drop(columns="trial"), TABLE.drop(columns="trial").round()], "could be a copy"),
        ([TABLE.rename(columns={"participant": "ID"})], "--column participant=ID"),
        ([TABLE.assign(note=["a"] * 5 + ['"huh'] + ["b"] * 30)], "line 7: a quotation mark"),
    ],
)
def test_what_would_lose_or_double_rows_is_refused(tables, message, tmp_path):
    for number, table in enumerate(tables):
        table.to_csv(tmp_path / f"{number}.csv", index=False, quoting=3)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_a_column_that_only_looks_like_a_role_can_be_denied():
    table = TABLE[:6].drop(columns="block").assign(runtime=range(6), session=1, run=[1, 2] * 3)
    with pytest.raises(InputError, match=r"block=run\..*--column block=none"):
        read(table)
    assert set(read(table, columns={"block": "none"})["block"]) == {1}
    assert_same(read(TABLE.assign(block_start=1234.5)))


def test_a_loops_leftover_variable_does_not_hide_the_vector(tmp_path):
    savemat(
        tmp_path / "a.mat",
        {"data": {"outcome": [1.0, 5, 2], "response": [3.0, 2, 4]}, "response": 4},
    )
    assert read(tmp_path / "a.mat")["response"].tolist() == [3, 2, 4]


def test_bids_gives_ids_sessions_and_runs(tmp_path):
    for (name, block), own in TABLE.groupby(KEYS[:2]):
        (folder := tmp_path / f"sub-{name}" / "beh").mkdir(parents=True, exist_ok=True)
        stem = f"sub-{name}_ses-a_task-bird_run-{block}_beh"
        own[ROLES[3:]].assign(trial_type="go").to_csv(
            folder / f"{stem}.tsv", sep="\t", index=False, na_rep="n/a"
        )
        (folder / f"{stem}.json").write_text("{}")
    found = read(tmp_path)
    assert_same(
        found,
        TABLE.assign(
            participant="sub-" + TABLE["participant"], block="a/" + TABLE["block"].astype("str")
        ),
    )
    (folder / "sub-7_task-other_beh.tsv").write_text("x")
    with pytest.raises(InputError, match="holds the tasks bird, other"):
        read(tmp_path)


@pytest.mark.parametrize(
    ("name", "change", "place"),
    [
        ("a.xlsx", "to_excel", "a.xlsx, sheet Sheet1, row 6"),
        ("a.jsonl", "to_json", "a.jsonl, record 5"),
    ],
)
def test_a_bad_cell_is_placed_in_its_own_formats_terms(name, change, place, tmp_path):
    table = TABLE.astype({"response": object})
    table.loc[4, "response"] = "late"
    getattr(table, change)(
        tmp_path / name, **({"orient": "records"} if "json" in name else {"index": False})
    )
    with pytest.raises(InputError, match=f"{place}: response 'late' is not a number"):
        read(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "limit"),
    [("a.parquet", "MOST_ROWS"), ("a.xlsx", "MOST_COLUMNS"), ("a.jsonl", "MOST_ROWS")],
)
def test_limits_hold_for_every_format(name, limit, tmp_path, monkeypatch):
    SAVERS[name](tmp_path / name)
    monkeypatch.setattr(source, limit, 3)
    with pytest.raises(InputError, match="larger than the limit of 3"):
        read(tmp_path / name)


@pytest.fixture(scope="module")
def intact(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    for name, save in SAVERS.items():
        save(folder / name)
    return folder, {name: (folder / name).read_bytes() for name in SAVERS}


def survives(path, **options):
    try:
        return len(noisecog.check("cbf", path, **options).trials) > 0
    except InputError as error:
        return path.name in str(error)


@settings(max_examples=250)
@given(
    st.sampled_from([x for x in SAVERS if ".mat" not in x]),
    st.floats(0, 1),
    st.integers(0, 30),
    st.text(',;"{}[]:\n\t.-e019 x\0', max_size=5),
)
def test_damage_is_read_or_refused(intact, name, place, cut, noise):
    folder, content = intact[0], intact[1][name]
    start = int(place * len(content))
    (folder / name).write_bytes(content[:start] + noise.encode() + content[start + cut :])
    assert survives(folder / name)


CELLS = st.sampled_from([None, True, 0, 1, 2, -999, 1e308, 0.5, "", "a", "1", "NA", "=1", "\ud800"])
NAMES = st.sampled_from([*ROLES, "trials", "trial_type", "trial_index", "block_start", "rt", ""])


@settings(max_examples=250)
@given(
    st.lists(
        st.dictionaries(
            NAMES,
            st.recursive(CELLS, lambda x: st.lists(x) | st.dictionaries(NAMES, x), max_leaves=3),
            max_size=3,
        ),
        max_size=5,
    )
)
def test_any_json_is_read_or_refused(intact, rows):
    (path := intact[0] / "any.json").write_text(
        json.dumps([{"outcome": index, "response": 1} | row for index, row in enumerate(rows)])
    )
    assert survives(path)


ARRAYS = st.sampled_from(
    [np.arange(4.0), np.arange(3), np.eye(4), "text", 1, [], 1j, np.zeros((2, 2, 2))]
)


@settings(max_examples=150)
@given(
    st.dictionaries(
        st.sampled_from([*ROLES, "meta_data", "data"]),
        st.recursive(
            ARRAYS,
            lambda x: (
                st.dictionaries(st.sampled_from([*ROLES, "bag", "bucket"]), x, min_size=1)
                | st.lists(x, max_size=3).map(
                    lambda cells: pd.Series(cells, dtype=object).to_numpy()
                )
            ),
            max_leaves=5,
        ),
    )
)
def test_any_matlab_file_is_read_or_refused(intact, variables):
    savemat(path := intact[0] / "any.mat", variables)
    assert survives(path)
