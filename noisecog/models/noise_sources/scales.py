"""What a whole data set is like, for defaults that follow the data's units."""

import numpy as np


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
