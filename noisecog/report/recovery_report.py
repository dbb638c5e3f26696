"""The report of a recovery study."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.core import noise
from noisecog.core.model import Model
from noisecog.report import comparison_report, fit_figures, recovery_figures
from noisecog.report.drawing import styled
from noisecog.report.page import Files, Page
from noisecog.workflows.recovery_summary import VERDICTS, Agents
from noisecog.workflows.results import RecoveryResult

_WELL = next(least for least, word in VERDICTS.items() if word == "well")
_SIZES = ("trials", "blocks")
_AGENTS_DRAWN = 400
_STRONG_TRADE_OFF = 0.3
_COVERAGE, _SLACK = 0.9, 0.02  # Departures within the slack, or within chance, are not reported.
_QUIET = 0.15  # σ in units of √D. In the bird task, 19 people in 20 are above 0.24.


def write(result: RecoveryResult, model: Model | None) -> Files:
    """The page: plain words first. Of a sweep, the last condition is shown in full."""
    if result.confusion is not None:
        return comparison_report.write_recovery(result)
    page, conditions = Page(), result.run["conditions"]
    agents = Agents(result.large["agents"], len(conditions), conditions[-1])
    swept = list(agents.record["swept"])
    summary, ranks, pairs = (
        table[table["condition"] == agents.number] if swept else table
        for table in (result.summary, result.ranks, result.trade_offs)
    )
    names = list(summary["parameter"])
    columns = [name + suffix for name in names for suffix in ("", "_true", "_low", "_high")]
    sample = agents.read([*columns, "status"], _AGENTS_DRAWN).dropna()
    along = next((name for name in swept if name.endswith(_SIZES)), swept[0] if swept else None)

    with styled():
        figures = _draw_condition(sample, names, ranks, pairs, result.run["agents"])
        if along and len(correlated := result.summary.dropna(subset="spearman")):
            others = [name for name in swept if name != along]
            figures["sweep"] = recovery_figures.sweep(correlated, along, others, _WELL)
        for name, figure in figures.items():
            page.add(name, figure)
    return page.render(
        "recover.html",
        run=result.run,
        model=model,
        condition=agents.record,
        swept=swept,
        along=along,
        well=_WELL,
        verdicts=VERDICTS,
        rows=summary.to_dict("records"),
        all_rows=result.summary.to_dict("records"),
        needs=_needs(result.summary, along, swept) if along and along.endswith(_SIZES) else None,
        statuses=result.statuses.groupby("status")["agents"].sum().to_dict(),
        trade_offs=_strong_trade_offs(pairs),
        too_quiet=_is_too_quiet(agents),
        **_calibration(summary),
    )


def _draw_condition(
    sample: pd.DataFrame, names: list[str], ranks: pd.DataFrame, pairs: pd.DataFrame, count: int
) -> dict[str, Figure]:
    figures = {}
    if names and len(sample):
        truth = pd.DataFrame({name: sample[f"{name}_true"] for name in names})
        figures["recovery"] = fit_figures.recovery(sample, truth)
    if len(ranks):
        figures["ranks"] = recovery_figures.ranks(ranks, count)
    for measure, labels in (
        ("error_correlation", ("error in", "error in")),
        ("cross_correlation", ("estimate of", "true value of")),
    ):
        known = pairs.dropna(subset=measure)
        if (known["parameter"] != known["other"]).any():
            figures[measure] = recovery_figures.trade_offs(known, measure, *labels)
    return figures


def _needs(summary: pd.DataFrame, along: str, swept: list[str]) -> list[dict[str, Any]]:
    """For each setting of the rest, the least size from which on a parameter is measured well."""
    others, needs = [name for name in swept if name != along], []
    for values, rows in summary.groupby(others, sort=False) if others else [((), summary)]:
        least = {}
        for name, own in rows.sort_values(along).groupby("parameter"):
            stays = np.logical_and.accumulate((own["spearman"] >= _WELL).to_numpy()[::-1])[::-1]
            size = own[along][stays].min() if stays.any() else f"over {own[along].max():,}"
            least[name] = size if own["spearman"].notna().any() else None
        needs.append({"where": dict(zip(others, values, strict=True)), "least": least})
    return needs


def _calibration(summary: pd.DataFrame) -> dict[str, Any]:
    """Which intervals miss too often or too seldom, and which ranks are uneven."""
    judged = summary.dropna(subset="coverage")
    agents = judged.get("agents", 1)
    excess = judged["coverage"] - _COVERAGE
    chance = np.maximum(_SLACK, 3 * np.sqrt(_COVERAGE * (1 - _COVERAGE) / agents))
    uneven = judged["calibration_gap"] > np.maximum(_SLACK, 1.95 / np.sqrt(agents))  # p < 0.001
    return {
        "coverage": (judged["coverage"].min(), judged["coverage"].max()) if len(judged) else None,
        "too_narrow": list(judged["parameter"][excess < -chance]),
        "too_wide": list(judged["parameter"][excess > chance]),
        "uneven": list(judged["parameter"][uneven]),
    }


def _strong_trade_offs(pairs: pd.DataFrame) -> list[dict[str, Any]]:
    size = pairs["error_correlation"].abs()
    strong = size >= np.maximum(_STRONG_TRADE_OFF, 3 * pairs["error_correlation_error"])
    once = pairs["parameter"].astype(str) > pairs["other"].astype(str)
    return pairs[strong & once].sort_values("error_correlation", key=abs)[::-1].to_dict("records")


def _is_too_quiet(agents: Agents) -> bool:
    """Whether simulated learners respond far more precisely than people do."""
    scale = agents.record["simulated"]["settings"].get("mean_square_change")
    sds = agents.read([f"{noise.SD.name}_true"], _AGENTS_DRAWN).dropna().to_numpy()
    sds = np.append(sds, agents.record["simulated"]["fixed"].get(noise.SD.name, []))
    return bool(scale and sds.size and np.median(sds) < _QUIET * np.sqrt(scale))
