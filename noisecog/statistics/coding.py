"""Telling, for each participant, whether their answers are coded as they are taken to be."""

from collections.abc import Callable
from typing import Any

import numpy as np

SURE = 4.0
"""How many standard errors it takes to doubt a coding."""
_SURE_TWICE = 2.5  # After each of two answers.


def totals(owners: np.ndarray, *values: np.ndarray) -> np.ndarray:
    """Each participant's sums, without NaN, shaped (values, participants)."""
    return np.stack([np.bincount(owners, np.where(np.isnan(x), 0, x)) for x in values])


def suspects(fails: Callable[..., Any], sums: np.ndarray) -> np.ndarray:
    """Those for whom `fails(*sums)` holds, or everyone if it also does for the rest together.

    Few trials each may show a whole file's fault only when they are pooled.
    """
    alone = fails(*sums)
    return alone | fails(*sums[:, ~alone].sum(1))


def is_general(fails: Callable[..., Any], sums: np.ndarray) -> bool:
    """Whether `fails(*sums)` holds for most participants, or for all of them pooled."""
    return bool(fails(*sums).mean() > 0.5 or fails(*sums.sum(1)))


def reward_sums(owners: np.ndarray, response: np.ndarray, feedback: np.ndarray) -> np.ndarray:
    """After each answer: by how many the feedback 1 leads, and out of how many."""
    leads = [(2 * feedback - 1) * (response == answer) for answer in (0, 1)]
    return totals(owners, *leads, *map(np.abs, leads))


def is_reward(first: Any, second: Any, n_first: Any, n_second: Any) -> Any:
    """A reward is mostly 1 after either answer, but a category is mostly the one that was given."""
    return (first > _SURE_TWICE * np.sqrt(n_first)) & (second > _SURE_TWICE * np.sqrt(n_second))
