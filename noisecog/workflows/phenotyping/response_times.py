"""Does ambiguity slow people down? Response times, regressed on a fitted learner's signals."""

import numpy as np
import pandas as pd
from scipy import stats

from noisecog.core.circle import wrap
from noisecog.inference.summary import INTERVAL
from noisecog.statistics.recovery import mean

SIGNALS = ("likelihood_sd", "likelihood_mean", "squared_error", "volatility", "stochasticity")
_OUTLYING, _FEWEST_TRIALS = 5.0, 20


def can_analyse(trials: pd.DataFrame, signals: list[str]) -> bool:
    """Whether there are times, and the model gives the signals."""
    has_times = "rt" in trials and trials["rt"].dtype.kind in "iuf" and trials["rt"].notna().any()
    return has_times and {*SIGNALS} - {"squared_error"} <= {*signals}


def coefficients(trials: pd.DataFrame, keys: list[str], period: float | None) -> pd.DataFrame:
    """Each person's change in time for one SD of each signal, with the others held."""
    error = wrap(trials["outcome"] - trials["prediction"], period)
    values = trials.assign(squared_error=error**2)[["rt", *SIGNALS]].to_numpy(
        float, na_value=np.nan
    )
    people = trials.groupby(keys)
    found = [_regress(values[rows]) for rows in people.indices.values()]
    labels = trials[keys].take([rows[0] for rows in people.indices.values()])
    table = pd.DataFrame(found, labels.index, [f"rt_{name}" for name in SIGNALS])
    return pd.concat([labels, table], axis=1)


def across_people(table: pd.DataFrame) -> pd.DataFrame:
    """A t test of each coefficient. Someone with several rows counts once."""
    rows = []
    for name in SIGNALS:
        values = table.groupby("participant")[f"rt_{name}"].mean().dropna().to_numpy()
        (estimate, error), freedom = mean(values), max(len(values) - 1, 1)
        t = estimate / error if error else np.nan
        ends = estimate + error * stats.t.ppf(INTERVAL, freedom)
        rows.append((name, estimate, *ends, t, 2 * stats.t.sf(abs(t), freedom), len(values)))
    return pd.DataFrame(
        rows, columns=["signal", "estimate", "low", "high", "t", "p", "participants"]
    )


def _regress(values: np.ndarray) -> np.ndarray:
    found = np.full(len(SIGNALS), np.nan)
    values = values[np.isfinite(values).all(1) & (values[:, 0] > 0)]  # Timeouts are often −1.
    if len(values) < _FEWEST_TRIALS:
        return found
    times = values[:, 0]
    values = values[np.abs(times - times.mean()) <= _OUTLYING * times.std(ddof=1)]
    signals = values[:, 1:]
    # A collapsed grid's signal varies only by rounding.
    varies = signals.std(0) > 1e-5 * np.abs(signals.mean(0))
    standard = (signals - signals.mean(0))[:, varies] / signals.std(0, ddof=1)[varies]
    found[varies] = np.linalg.lstsq(standard, values[:, 0] - values[:, 0].mean())[0]
    return found
