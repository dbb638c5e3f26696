"""The same people measured twice: their paired differences, and reliability."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from noisecog.data.files import natural
from noisecog.inference.summary import INTERVAL
from noisecog.statistics.recovery import mean, rank, spearman

HALVES = ("_half_1", "_half_2")
_FEWEST = 4


def first_half(present: np.ndarray) -> np.ndarray:
    """The first and last quarters of each block.

    Alternate trials would share their autocorrelated noise, and flatter the reliability.
    """
    place = (np.arange(present.shape[-1]) + 0.5) / np.maximum(present.sum(-1, keepdims=True), 1)
    return np.abs(place - 0.5) >= 0.25


def differences(people: pd.DataFrame, names: list[str], by: str) -> pd.DataFrame:
    """The mean of each later condition less each earlier one, with a paired t interval."""
    rows = []
    for name, first, second, pairs in _pairs(people, names, by):
        estimate, error = mean(np.diff(pairs).ravel())
        low, high = estimate + error * stats.t.ppf(INTERVAL, max(len(pairs) - 1, 1))
        rows.append((name, first, second, *pairs.mean(0), estimate, low, high, len(pairs)))
    columns = ["parameter", "first", "second", "first_mean", "second_mean", "difference"]
    return pd.DataFrame(rows, columns=[*columns, "low", "high", "participants"])


def reliability(people: pd.DataFrame, names: list[str], by: str | None) -> pd.DataFrame:
    """Test–retest across conditions, and split-half where the halves were fitted."""
    rows = [
        {"parameter": name, "kind": "test-retest", "of": f"{first} and {second}", **_agree(pairs)}
        for name, first, second, pairs in (_pairs(people, names, by) if by else ())
    ]
    for condition, own in people.groupby(by) if by else [("all trials", people)]:
        for name in (x for x in names if x + HALVES[0] in people):
            pairs = own[[name + half for half in HALVES]].dropna().to_numpy()
            found = _agree(pairs, of_halves=True)
            rows.append({"parameter": name, "kind": "split-half", "of": str(condition), **found})
    columns = ["parameter", "kind", "of", "reliability", "low", "high", "spearman", "participants"]
    return pd.DataFrame(rows, columns=columns)


def _pairs(
    people: pd.DataFrame, names: list[str], by: str
) -> Iterator[tuple[str, Any, Any, np.ndarray]]:
    """Of estimates that no hierarchy has pulled together."""
    for name in names:
        column = f"{name}_alone" if f"{name}_alone" in people else name
        wide = people.pivot(index="participant", columns=by, values=column)
        for first, second in itertools.combinations(sorted(wide, key=_in_order), 2):
            if len(pairs := wide[[first, second]].dropna().to_numpy()):
                yield name, first, second, pairs


def _in_order(label: Any) -> Any:
    return natural(label) if isinstance(label, str) else label


def _agree(pairs: np.ndarray, of_halves: bool = False) -> dict[str, Any]:
    """ICC(3, 1) with its F interval or, for halves, ICC(3, 2): the reliability of the whole."""
    found: dict[str, Any] = {"participants": len(pairs)}
    if len(pairs) < _FEWEST or not pairs.sum(1).var():
        return found
    ratio = np.diff(pairs).var() / pairs.sum(1).var()
    ratios = ratio * np.append(1, stats.f.isf(INTERVAL, len(pairs) - 1, len(pairs) - 1))
    values = 1 - ratios if of_halves else (1 - ratios) / (1 + ratios)
    found |= dict(zip(("reliability", "low", "high"), values, strict=True))
    return found | {"spearman": spearman(*map(rank, pairs.T)).value}
