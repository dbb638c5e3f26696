"""The forms in which a model meets its data."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from jax import Array

Trials = Mapping[str, Array]
"""One agent's columns, each shaped (blocks, trials).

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
