"""The studies."""

import numpy as np
import pandas as pd
import pytest

import noisecog
import noisecog.studies.catalogue
from noisecog import InputError
from noisecog.studies.sanborn_2025 import time_series

pytestmark = pytest.mark.slow


def test_sanborn_2025_says_what_holds_and_what_does_not(shared, command):
    status, printed, _ = command(
        "reproduce", "sanborn-2025", "--data", shared / "data", "--out", "study"
    )
    result = noisecog.load("study")
    found = result.findings.set_index("finding")
    assert list(result.findings) == ["study", "finding", "published", "measured", "holds"]
    assert (status, result.run["notes"], len(result.run["inputs"])) == (0, [], 5)
    for finding, figures in {
        "1/f noise, people": ["-0.867", "25 of 30"],
        "Heavy-tailed changes, people": ["19.9", "-3.5", "+3.1"],
        "Volatility clustering, people": ["0.06", "28 of 30"],
        "A prior on responses, people": ["-0.024", "0.324", "N 3.2", "β 0.31"],
        "A pull towards one half": ["0.29", "0.212", "0.160"],
        "Repulsion, people": ["12 estimates", "against 42"],
        "Slow errors, people": ["1.38", "0.66"],
        "More adjacent items, people": ["38 sequences"],
        "Over-precision, ABS": ["5 samples"],
    }.items():
        assert found["holds"][finding], finding
        assert all(figure in found["measured"][finding] for figure in figures), found["measured"][
            finding
        ]
    for finding in (
        "MC3's tails match people's",
        "1/f noise, MC3 with wide steps",
        "Slow, unsure errors, ABS with no bias",
    ):
        assert not found["holds"][finding]
        assert finding in printed


def test_without_data_the_simulations_run_and_the_rest_is_named(tmp_path):
    result = noisecog.reproduce("sanborn-2025")
    assert not result.findings["finding"].str.contains("people").any()
    assert result.findings["holds"].sum() > 15
    assert sum("Left out" in note for note in result.run["notes"]) == 5
    with pytest.raises(InputError, match="none of the data files"):
        noisecog.reproduce(data=tmp_path)
    with pytest.raises(InputError, match="Did you mean 'sanborn-2025'"):
        noisecog.reproduce("sanborn")


def test_piray_daw_2021_holds_and_has_figures(tmp_path):
    findings = noisecog.reproduce("piray-daw-2021", out=tmp_path).findings
    print(findings.to_string())
    assert (len(findings), findings["holds"].all()) == (8, True)
    assert len([*tmp_path.glob("figure-*.png")]) == 2


def test_chen_piray_2026_recomputes_every_figure(shared, tmp_path):
    findings = noisecog.reproduce("chen-piray-2026", data=shared / "data", out=tmp_path).findings
    print(findings.to_string())
    found = findings.set_index("finding")
    assert found["holds"][:-1].all()
    for finding, figures in {
        "Learning rates, people": ["0.689, 0.723, 0.625, 0.661", "t = 6.5", "t = -11.6"],
        "Dispersion of volatility in those groups, preset": ["0.13", "0.28"],
        "Dispersion of stochasticity in those groups, defaults": ["0.29", "0.09"],
        "Ambiguity slows responses, preset": ["-8."],
    }.items():
        assert all(figure in found["measured"][finding] for figure in figures), finding
    assert len([*tmp_path.glob("figure-*.svg")]) == 5


@pytest.mark.parametrize(
    ("study", "count"), [("zhu-2022", 4), ("castillo-2024", 5), ("spicer-2022", 7)]
)
def test_the_studies_that_fit_samplers_report_what_they_find(
    study, count, shared, tmp_path, monkeypatch
):
    for module in ("study", "spicer_2022"):
        monkeypatch.setattr(f"noisecog.studies.{module}.SIMULATIONS", 4000)
    findings = noisecog.reproduce(study, data=shared / "data", out=tmp_path).findings.set_index(
        "finding"
    )
    assert len(findings) == count
    assert not findings["measured"].str.contains("nan").any()
    sure = {"castillo-2024": "People sample locally", "spicer-2022": "Anchoring, people"}
    assert (
        findings["holds"][sure[study]]
        if study in sure
        else "best of 30" in findings["measured"].iloc[0]
    )


def test_holds_follows_the_data():
    noise = np.exp(np.random.default_rng(0).normal(size=20 * 600))
    table = pd.DataFrame(
        {
            "participant": np.arange(len(noise)) // 600,
            "index": np.arange(len(noise)),
            "interval_s": noise,
        }
    )
    holds = {x.finding: x.holds for x in time_series.PARTS[0].run(0, table)[0]}
    for name in ("1/f noise", "Heavy-tailed changes", "Volatility clustering"):
        assert not holds[f"{name}, people"]
