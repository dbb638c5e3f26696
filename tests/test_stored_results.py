"""Results that released versions stored still open, whole. Their CSV copies are not kept here."""

import pandas as pd
import pytest

import noisecog
from tests.conftest import ROOT

FOLDERS = sorted((ROOT / "tests" / "stored").glob("*/*"))


@pytest.mark.parametrize("folder", FOLDERS, ids=lambda x: f"{x.parent.name}/{x.name}")
def test_every_table_opens(folder):
    result = noisecog.load(folder)
    assert result.verb == folder.name
    for path in folder.glob("*.parquet"):
        pd.testing.assert_frame_equal(getattr(result, path.stem), pd.read_parquet(path))


def test_a_stored_fit_keeps_its_ids_and_settings():
    result = noisecog.load(ROOT / "tests" / "stored" / "format-1" / "fit")
    assert sorted(result.participants["participant"]) == ["007", "=1+1"]
    assert result.settings["grid_size"] == 10
