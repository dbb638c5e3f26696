"""The report of a diagnosis."""

from typing import Any

import pandas as pd
from scipy import stats

from noisecog.report import noise_figures
from noisecog.report.drawing import MOST_MARKS, styled
from noisecog.report.page import Files, Page
from noisecog.statistics.sequences import STATISTICS
from noisecog.workflows.results import Diagnosis

HEADLINES = ("spectral_slope", "change_kurtosis", "volatility_clustering", "tail_exponent")


def write(result: Diagnosis) -> Files:
    """The page: plain words, then people beside independent noise and MC3."""
    page, people = Page(), result.participants
    with styled():
        page.add("series", noise_figures.series(result.examples))
        page.add("signatures", noise_figures.signatures(result.curves))
    rows = {row["statistic"]: row for row in result.comparison.to_dict("records")}
    return page.render(
        "diagnose.html",
        run=result.run,
        count=len(people),
        n_trials=people["n_trials"].sum(),
        troubled=(people["status"] != "ok").sum(),
        rows=rows,
        docs={name: statistic.doc for name, statistic in STATISTICS.items()},
        pink=people["spectral_slope"].between(-1.5, -0.5).sum(),
        heavy=(people["change_kurtosis"] > 1).sum(),
        effects={name: _direction(people, name) for name in HEADLINES},
        headlines=HEADLINES,
        participants=people[:MOST_MARKS].to_dict("records"),
    )


def _direction(people: pd.DataFrame, name: str) -> Any:
    """+1 or −1 if the cohort lies above or below its shuffles reliably, and otherwise 0."""
    known = people.dropna(subset=[name, f"{name}_p"])
    if known.empty:
        return 0
    above, half = known[name] > known[f"{name}_shuffled"], known[f"{name}_p"] / 2
    # Stouffer's sum of each person's own permutation test, which serves one person or many.
    score = (stats.norm.isf(half) * (2 * above - 1)).sum() / len(known) ** 0.5
    enough = 2.57 if len(known) > 1 else 1.96  # One person's p cannot go far below 1 / shuffles.
    return int(score > enough) - int(score < -enough)
