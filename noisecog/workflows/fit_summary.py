"""Summing up a fit: its pieces in order, and what follows from everyone together."""

import pandas as pd

from noisecog.workflows import shares
from noisecog.workflows.phenotyping import behaviour, checks, repeats, response_times
from noisecog.workflows.pieces import Pieces
from noisecog.workflows.results import FitResult


def finish(pieces: Pieces) -> FitResult:
    """All tables of a fit."""
    run = pieces.plan.run
    tables = {
        name: pieces.dataset(name).to_table().to_pandas().sort_index().reset_index(drop=True)
        for name in pieces.plan.tables
    }
    by, names = run.get("by"), run.get("estimated", [])
    keys = ["participant", by] if by else ["participant"]
    people, trials = tables["participants"], tables["trials"]

    if "estimator" in tables:
        tables["estimator"] = tables["estimator"]["content"][0]
    if "learning_rates" in tables:
        tables["phenotypes"] = behaviour.phenotypes(tables["learning_rates"], keys)
    if "residuals" in tables:
        tables["checks"] = checks.summarize(tables["learning_rates"], tables.pop("residuals"), by)
    if "narrowing" in tables:
        narrowing = tables.pop("narrowing")
        tables["shares"] = shares.of_cohort(people, narrowing, by, is_pooled="group" in tables)
        tables["separation"] = shares.separation(people, narrowing, by)
    if response_times.can_analyse(trials, run.get("signals", [])):
        found = response_times.coefficients(trials, keys, run["settings"].get("period"))
        tables["participants"] = _beside(people, found, keys)
        tables["response_times"] = response_times.across_people(found)
    if by:
        tables["differences"] = repeats.differences(people, names, by)
    if by or run.get("split_half"):
        tables["reliability"] = repeats.reliability(people, names, by)
    return FitResult(**tables, run=run)


def _beside(people: pd.DataFrame, more: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """With `n_trials` and `status` still last."""
    joined = people.merge(more, "left", keys)
    return joined[[*people.columns[:-2], *more.columns.drop(keys), *people.columns[-2:]]]
