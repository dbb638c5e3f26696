"""The reports that weigh models: on people, and on agents whose model is known."""

import itertools

import pandas as pd

from noisecog.report import comparison_figures
from noisecog.report.drawing import MOST_MARKS, styled
from noisecog.report.page import Files, Page
from noisecog.workflows.comparison_summary import TWINS
from noisecog.workflows.results import Comparison, RecoveryResult

_SURE = 0.95


def write(result: Comparison, model: None = None) -> Files:
    """The page: which model leads, how surely, and which cannot be told apart."""
    page, pairs = Page(), result.pairs
    models = result.models.sort_values("frequency", ascending=False, kind="stable")
    leader = models.iloc[0]
    rivals = pairs[(pairs["model"] == leader["model"]) & (pairs["more_frequent"] < _SURE)]
    if result.run["compared"]:
        with styled():
            page.add("models", comparison_figures.frequencies(models, result.evidence))
    if result.confusion is not None:
        with styled():
            page.add("confusion", comparison_figures.confusion(result.confusion))
    people = result.participants
    return page.render(
        "compare.html",
        run=result.run,
        models=models.to_dict("records"),
        is_clear=leader["protected_exceedance"] >= _SURE and rivals.empty,
        rivals=list(rivals["other"]),
        twins=pairs[~pairs["told_apart"]].to_dict("records"),
        winners=_winners(models),
        count=len(people),
        troubled=(people["status"] != "ok").sum(),
        participants=people.sort_values("status", key=lambda x: x == "ok", kind="stable")[
            :MOST_MARKS
        ].to_dict("records"),
    )


def write_recovery(result: RecoveryResult) -> Files:
    """The page of a recovery study with several models. Of a sweep, it shows the last condition."""
    assert result.confusion is not None
    page, swept = Page(), result.run["conditions"][-1]["swept"]
    table = result.confusion[(result.confusion[list(swept)] == pd.Series(swept)).all(axis=1)]
    with styled():
        page.add("confusion", comparison_figures.confusion(table))
    share = table.set_index(["simulated", "fitted"])["share"]
    names = list(table["simulated"].unique())
    mistaken = {
        (a, b): (share[a, b] + share[b, a])
        / (share[a, b] + share[b, a] + share[a, a] + share[b, b] + 1e-12)
        for a, b in itertools.combinations(names, 2)
    }
    return page.render(
        "recover_models.html",
        run=result.run,
        swept=swept,
        recovered={name: share[name, name] for name in names},
        twins={pair: x for pair, x in mistaken.items() if x >= TWINS},
        rows=result.summary.to_dict("records"),
        statuses=result.statuses.groupby("status")["agents"].sum().to_dict(),
        fitted={x["pair"]["fitted"]: x["fitted"] for x in result.run["conditions"]},
    )


def _winners(models: pd.DataFrame) -> dict[str, str]:
    """The best model by each total over participants."""
    totals = models.set_index("model")
    criteria = {
        "summed evidence": totals["log_evidence"],
        "BIC": -totals.get("bic", pd.Series(dtype=float)),
        "prediction of held-out blocks": totals.get("held_out", pd.Series(dtype=float)),
    }
    return {name: x.idxmax() for name, x in criteria.items() if x.notna().any()}
