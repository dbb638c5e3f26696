"""The forms in which a model meets its data."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from jax import Array

Trials = Mapping[str, Array]
"""One agent's columns, each shaped (blocks, trials), with a last axis if it holds vectors.

A missing value is NaN. So is the padding after a short block, where the boolean column `present`
is False.
"""

Params = Mapping[str, Any]
"""One agent's parameter values by name, each on its own scale."""

Rows = Mapping[str, np.ndarray]
"""A whole data set's columns, flat and in order, for defaults that follow the data.

The boolean column `block_start` marks each block's first row, and `block` is a row's place on the
axis of blocks.
"""


def owners(rows: Rows) -> np.ndarray:
    """Each row's participant, from where blocks restart. Two may be taken for one."""
    return np.cumsum(rows["block_start"] & (np.diff(rows["block"], prepend=np.inf) <= 0))


@dataclass(frozen=True)
class Digest:
    """Arrays that follow from an agent's inputs alone, and so need computing only once in a fit.

    Attributes:
        compute: `compute(trials, settings)` gives the arrays `names`. It must not read responses.
    """

    names: tuple[str, ...]
    compute: Callable[[Trials, Mapping[str, Any]], Mapping[str, Array]]

    def __call__(self, trials: Trials, settings: Mapping[str, Any]) -> dict[str, Array]:
        """The arrays, from among the trials if a fit has put them there."""
        is_stored = all(name in trials for name in self.names)
        found = trials if is_stored else self.compute(trials, settings)
        return {name: found[name] for name in self.names}
