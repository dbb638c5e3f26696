"""The study of where noise enters."""

import pytest

import noisecog


@pytest.mark.slow
def test_every_finding_holds(shared):
    result = noisecog.reproduce("noise-sources", data=shared / "data", seed=3)
    assert result.run["notes"] == []
    assert len(result.findings) > 25
    assert result.findings.loc[~result.findings["holds"], "finding"].tolist() == []
