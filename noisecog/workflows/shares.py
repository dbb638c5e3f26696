"""Where a cohort's variability comes from, and whether its data can tell the sources apart.

Two sources are told apart as far as the data narrow their *split*: the first's part of what both
explain together. The measure is the share of the prior's variance that the posterior has lost.
"""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Shares
from noisecog.workflows.derivation import Draws

YES, PARTLY, NO, TOO_SMALL = "yes", "partly", "no", "too small to tell"
_CLEAR, _SOME = 0.75, 0.5  # At 0.75 the interval has halved.
_SMALL = 0.1
_CONSTANT = 1e-8
_AND = " & "


def narrowing(shares: Shares, posterior: Draws, prior: Draws, members: np.ndarray) -> pd.DataFrame:
    """Of each share and of each pair's split, for each participant. It is NaN for what is fixed."""

    def variances(draws: Draws) -> np.ndarray:
        splits = [draws[a] / np.maximum(draws[a] + draws[b], 1e-30) for a, b in pairs]
        values = np.ma.masked_invalid([*(draws[name] for name in shares.sources), *splits])
        return values.astype(float).var(-1).filled(np.nan).T

    pairs = list(itertools.combinations(shares.sources, 2))
    before = variances(prior)
    found = 1 - variances(posterior) / np.where(before > _CONSTANT, before, np.nan)
    return pd.DataFrame(found, members, [*shares.sources, *map(_AND.join, pairs)])


def of_cohort(
    people: pd.DataFrame, narrowed: pd.DataFrame, by: str | None, is_pooled: bool
) -> pd.DataFrame:
    """Each source's mean share among these people.

    Their errors average out only as far as they come from their own data. What comes from the
    prior, or from a hierarchy, is common to all, and stays in the interval.
    """
    names, rows = [name for name in narrowed if _AND not in name], []
    for label, own in _conditions(people, narrowed, by):
        for name in names:
            mean, low, high = own[[name, f"{name}_low", f"{name}_high"]].mean()
            common = 1 - np.clip(narrowed[name][own.index].fillna(0).mean(), 0, 1) * (not is_pooled)
            left = np.sqrt(common + (1 - common) / len(own))
            ends = mean + left * (np.array([low, high]) - mean)
            rows.append((*label, name, mean, *ends, len(own)))
    return _table(rows, by, "source", "share", "low", "high", "participants")


def separation(people: pd.DataFrame, narrowed: pd.DataFrame, by: str | None) -> pd.DataFrame:
    """For each two free sources. A person counts as far as the two matter to them."""
    rows = []
    for label, own in _conditions(people, narrowed, by):
        for pair in (name for name in narrowed if _AND in name):
            first, second = pair.split(_AND)
            together, gain = own[first] + own[second], narrowed[pair][own.index]
            if gain.notna().any():
                mean = max((gain * together).sum() / max(together[gain.notna()].sum(), 1e-30), 0.0)
                cases = [mean >= _CLEAR, together.mean() < _SMALL, mean >= _SOME]
                verdict = str(np.select(cases, [YES, TOO_SMALL, PARTLY], NO))
                rows.append((*label, first, second, together.mean(), mean, verdict))
    return _table(rows, by, "first", "second", "together", "narrowing", "told_apart")


def _conditions(
    people: pd.DataFrame, narrowed: pd.DataFrame, by: str | None
) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    """Those who have shares, in each condition."""
    fitted = people.dropna(subset=[name for name in narrowed if _AND not in name])
    if len(fitted):
        yield from fitted.groupby([by], sort=False) if by else [((), fitted)]


def _table(rows: list[Any], by: str | None, *columns: str) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=[*["condition"] * bool(by), *columns])
