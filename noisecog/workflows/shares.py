"""Where a cohort's variability comes from, and whether its data can tell the sources apart.

Two sources that cannot be told apart *trade off*: over a posterior's draws, one's share rises as
the other's falls. The measure is minus their covariance, over the square of their joint share. It
does not grow when one of them is confused with a third source, as the variance of a ratio would.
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
_CONSTANT, _EDGE, _LEAST_TRADE_OFF = 1e-8, 1e-5, 0.1
_AND = " & "


def narrowing(shares: Shares, posterior: Draws, prior: Draws, members: np.ndarray) -> pd.DataFrame:
    """How much of each share's variance, and of each pair's trade-off, each one's data removed.

    It is NaN for what is held fixed.
    """
    after, before = (
        {name: np.ma.masked_invalid(draws[name].astype(float)) for name in shares.sources}
        for draws in (posterior, prior)
    )
    left = {}
    for name in shares.sources:
        # Near 0 or 1 a share is narrow whatever the data say, but its logit is not.
        ratios = (_ratio(f(after[name]).var(1), f(before[name]).var(1)) for f in (abs, _logit))
        left[name] = np.maximum(*ratios)
    for a, b in itertools.combinations(shares.sources, 2):
        least = _LEAST_TRADE_OFF * np.minimum(before[a].var(1), before[b].var(1))
        at_first = np.maximum(_trade_off(before[a], before[b]), least)
        left[a + _AND + b] = _ratio(_trade_off(after[a], after[b]), at_first)
    return 1 - pd.DataFrame(left, members)


def _trade_off(first: Any, second: Any) -> Any:
    return -((first - first.mean(1)[:, None]) * second).mean(1) / (first + second).mean(1) ** 2


def _ratio(after: Any, before: Any) -> np.ndarray:
    return (after / np.ma.masked_less(before, _CONSTANT)).filled(np.nan)


def _logit(share: Any) -> Any:
    share = np.clip(share, _EDGE, 1 - _EDGE)
    return np.log(share / (1 - share))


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
                mean = np.clip(
                    (gain * together).sum() / max(together[gain.notna()].sum(), _EDGE), 0, 1
                )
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
