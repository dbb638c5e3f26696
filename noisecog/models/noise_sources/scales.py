"""What a whole data set is like, for defaults that follow the data's units."""

import numpy as np

from noisecog.core.trials import Rows

SURE = 4.0
"""How many standard errors it takes to refuse a data set for its coding."""


def known(rows: Rows, *names: str) -> np.ndarray:
    """These columns, one to a row, without the trials that lack any. A design has no responses."""
    if not all(name in rows for name in names):
        return np.zeros((len(names), 0))
    columns = np.stack([rows[name] for name in names])
    return columns[:, ~np.isnan(columns).any(0)]


def owners(rows: Rows) -> np.ndarray:
    """Each row's participant, from where blocks restart. Two may be taken for one."""
    return np.cumsum(rows["block_start"] & (np.diff(rows["block"], prepend=np.inf) <= 0))


def spread(values: np.ndarray, centre: float) -> float:
    """The root mean square about `centre`, or 1 if there is none."""
    values = values[~np.isnan(values)]
    return float(np.sqrt(((values - centre) ** 2).sum() / max(values.size, 1))) or 1.0


def anchor(values: np.ndarray) -> float:
    """Zero if the values reach it, and otherwise their mean."""
    values = values[~np.isnan(values)]
    return float(values.mean()) if values.size and (values.min() > 0 or values.max() < 0) else 0.0


def geometric_mean(values: np.ndarray) -> float:
    """Of the positive values, or 1 if there are none."""
    logs = np.log(values[values > 0])
    return float(np.exp(logs.sum() / max(logs.size, 1)))
