"""Summing up a comparison: what everyone's evidences say about the population."""

import itertools
from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy import special, stats

from noisecog.inference import selection
from noisecog.inference.fitter import Status
from noisecog.inference.summary import INTERVAL
from noisecog.workflows import by_simulation
from noisecog.workflows.pieces import Pieces
from noisecog.workflows.results import Comparison

TWINS = 0.25
"""From this chance of mistaking one for the other, two models cannot be told apart."""


def finish(pieces: Pieces) -> Comparison:
    """Everyone with an evidence for every model takes part."""
    run = pieces.plan.run
    labels = list(run["models"])
    evidence = pieces.dataset("evidence").to_table().to_pandas().sort_index().reset_index(drop=True)

    def by_model(column: str) -> np.ndarray:
        return evidence[column].to_numpy().reshape(-1, len(labels))

    counts, status = by_model("n_trials"), by_model("status")
    # A model under which someone's responses are impossible has lost for that person.
    log_evidence = np.where(status == Status.NO_LIKELIHOOD.value, -np.inf, by_model("log_evidence"))
    usable = ~np.isnan(log_evidence).any(1) & np.isfinite(log_evidence).any(1)
    usable &= (counts == counts[:, :1]).all(1) & (status != by_simulation.UNLIKE).any(1)
    # That one model could not have made these data is no trouble, if another could.
    status = np.where(usable[:, None] & (status == by_simulation.UNLIKE), "ok", status)
    log_evidence = np.maximum(log_evidence[usable], -1e30)
    found = selection.select(log_evidence)

    people = evidence.loc[:: len(labels), ["participant"]].reset_index(drop=True)
    best = pd.Series(labels, dtype="str").take(log_evidence.argmax(1))
    people["best_model"] = best.set_axis(np.flatnonzero(usable))
    people.loc[usable, "probability"] = special.softmax(log_evidence, axis=1).max(1)
    people["status"] = [_status(labels, *row) for row in zip(status, usable, strict=True)]

    low, high = (
        stats.beta.ppf(x, found.counts, found.counts.sum() - found.counts) for x in INTERVAL
    )
    models = pd.DataFrame(
        {
            "model": labels,
            "frequency": found.frequency,
            "frequency_low": low,
            "frequency_high": high,
            "exceedance": found.exceedance,
            "protected_exceedance": found.protected_exceedance,
            "best_for": np.bincount(log_evidence.argmax(1), minlength=len(labels)),
        }
    )
    for name in ("log_evidence", "bic", "held_out"):
        if name in evidence:
            values = by_model(name)[usable]
            complete = values[np.isfinite(values).all(1)]
            models[name] = complete.sum(0) if len(complete) else np.nan
    if not usable.any():
        models[models.columns[1:6]] = np.nan
    run = run | {"omnibus_risk": float(found.omnibus_risk), "compared": int(usable.sum())}
    pairs, confusion = _pairs(labels, log_evidence, found), None
    if "confusion" in pieces.plan.tables:
        confusion = pieces.dataset("confusion").to_table().to_pandas().reset_index(drop=True)
    return Comparison(models, people, evidence, pairs, confusion, run=run)


def _status(labels: Sequence[str], statuses: np.ndarray, usable: bool) -> str:
    troubles = [
        f"{x}: {status}" for x, status in zip(labels, statuses, strict=True) if status != "ok"
    ]
    if usable:
        return "; ".join(troubles) or "ok"
    cause = statuses[0] if len({*statuses}) == 1 else "; ".join(troubles)
    return f"left out: {cause if troubles else 'the models score different trials'}"


def _pairs(labels: list[str], log_evidence: np.ndarray, found: selection.Selection) -> pd.DataFrame:
    """The more frequent of each pair comes first."""
    pairs = itertools.combinations(np.argsort(-found.frequency, kind="stable"), 2)
    rows = [
        (labels[first], labels[second], *selection.contest(log_evidence, found, first, second))
        for first, second in pairs
        if len(log_evidence)
    ]
    table = pd.DataFrame(rows, columns=["model", "other", *selection.Contest._fields])
    return table.assign(told_apart=table["confusion"] < TWINS)
