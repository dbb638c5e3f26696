"""Saved results and their report."""

import base64
import json
import re
import shutil
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest

import noisecog
from noisecog import InputError
from noisecog.workflows import folders

AWKWARD = ["=1+1", "<script>alert(1)</script>", "007", "$x^{$", 'a,"b"', "被験者", "NA", "@home"]


def assert_same(loaded, saved):
    pd.testing.assert_frame_equal(loaded.participants, saved.participants, check_exact=True)
    pd.testing.assert_frame_equal(loaded.trials, saved.trials, check_exact=True)
    assert loaded.run == saved.run


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.append(text.strip())


def test_a_result_reloads_whole_and_its_csv_has_full_precision(fitted):
    assert_same(noisecog.load(fitted.folder), fitted)
    from_csv = pd.read_csv(fitted.folder / "participants.csv", engine="pyarrow")
    pd.testing.assert_frame_equal(from_csv, fitted.participants, check_exact=True)
    assert {"seed", "settings", "priors", "versions", "device", "inputs"} < set(fitted.run)


def test_awkward_ids_stay_text_everywhere(cohort, tmp_path):
    names = dict(enumerate(AWKWARD + list("abcdefgh"), start=1))
    table = cohort.assign(
        participant=cohort["participant"].map(names), when=pd.Timestamp("2026-01-01")
    )
    result = noisecog.fit("cbf", table.assign(**{"=note": "+1"}), out=tmp_path)
    assert_same(noisecog.load(tmp_path), result)
    assert set(AWKWARD) < set(result.participants["participant"])
    for name in ("participants.csv", "trials.csv"):
        assert not re.search(r'(^|,)"?[=+@]', (tmp_path / name).read_text("utf-8"), re.MULTILINE)
    page = Page(tmp_path / "report.html")
    assert page.tags.count("script") == 1  # The belief grid's.
    assert set(AWKWARD) < set(page.texts)
    for image in page.links[1:]:
        assert ElementTree.fromstring(base64.b64decode(image.split(",")[1])).tag.endswith("svg")


def test_the_report_is_self_contained_and_puts_the_worst_fit_first(fitted):
    page = Page(fitted.folder / "report.html")
    assert len(page.links) == 9  # With the empty icon.
    assert all(link.startswith("data:") for link in page.links)
    assert any("only moderately identified" in text for text in page.texts)
    listed = [int(page.texts[i - 1]) for i, text in enumerate(page.texts) if text == "ok"]
    worst_first = fitted.participants.sort_values("squared_error", ascending=False)
    assert listed == worst_first["participant"].tolist()


def test_an_earlier_run_is_replaced_only_on_request_and_other_files_stay(fitted, cohort, tmp_path):
    folder = shutil.copytree(fitted.folder, tmp_path / "run")
    (folder / "notes.txt").write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match="holds an earlier run"):
        noisecog.fit("cbf", cohort, out=folder, seed=1)
    assert contents(folder) == before
    noisecog.fit("cbf", cohort, out=folder, seed=1, overwrite=True)
    assert contents(folder).keys() == before.keys()
    assert noisecog.load(folder).run["seed"] == 1
    assert (folder / "notes.txt").read_text() == "mine"


def test_a_users_own_file_is_never_replaced(cohort, tmp_path):
    (tmp_path / "trials.csv").write_text("precious")
    with pytest.raises(InputError, match="not part of a run"):
        noisecog.fit("cbf", cohort, out=tmp_path, overwrite=True)
    assert contents(tmp_path) == {"trials.csv": b"precious"}


def test_a_full_disk_leaves_the_earlier_run_as_it_was(fitted, tmp_path, monkeypatch):
    folder = shutil.copytree(fitted.folder, tmp_path / "run")
    before = contents(folder)

    def full(*_, **__):
        raise OSError("No space left on device")

    monkeypatch.setattr(pd.DataFrame, "to_parquet", full)
    with pytest.raises(OSError, match="No space"):
        folders.save(replace(fitted, participants=fitted.participants[:1]), folder, {}, True)
    assert contents(folder) == before


def test_loading_says_what_is_wrong(fitted, tmp_path):
    with pytest.raises(InputError, match="no finished run"):
        noisecog.load(tmp_path)
    folder = shutil.copytree(fitted.folder, tmp_path / "run")
    (folder / "trials.parquet").write_text("cut short")
    with pytest.raises(InputError, match=r"trials\.parquet: missing or damaged"):
        noisecog.load(folder)
    (folder / "run.json").write_text(json.dumps(fitted.run | {"format_version": 99}))
    with pytest.raises(InputError, match="newer noisecog"):
        noisecog.load(folder)
