"""Every statistic of a sequence, by name, for any number of series of any lengths.

People and models go through `measure` alike.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import jax.numpy as jnp
import numpy as np
from jax import Array

from noisecog.core.errors import InputError, unknown
from noisecog.engine.batch import chunk_size, lanes, map_chunks, vectorize
from noisecog.engine.compiler import compiled
from noisecog.engine.hardware import float_type, floor_power_of_two
from noisecog.statistics import memory, randomness, spectrum, tails
from noisecog.statistics.series import Series

_SHORTEST_ARRAY = 16


@dataclass(frozen=True)
class Statistic:
    """One number per series.

    Attributes:
        needs: What a series lacks when this is undefined.
        power: Rescaling a series by c multiplies this by c to that power.
        on_integers: Whether it is computed on the rounded series.
        on_vectors: Whether it has a meaning for a series of vectors.
    """

    doc: str
    compute: Callable[[Series], Array]
    needs: str
    power: int = 0
    on_integers: bool = False
    on_vectors: bool = False


def _lag(of: Callable[[Series], Series], lag: int, text: str) -> Statistic:
    return Statistic(
        f"Autocorrelation of {text} at lag {lag}",
        lambda series: memory.autocorrelation(of(series), lag)[-1],
        f"more than {lag} of {text}, which vary",
    )


def _deviation(level: float) -> Statistic:
    doc = f"The {level:g} quantile of the standardised changes, less a normal's"
    return Statistic(doc, lambda series: tails.qq_deviation(series, level), _VARYING)


_VARYING, _MOVES = "changes that vary", "a move between different whole numbers"
_SPECTRUM = "a frequency in every window (any length above 108) and power at each"

STATISTICS = {
    "spectral_slope": Statistic(
        "Slope of log power on log frequency below 0.1; 1/f noise has −1.5 to −0.5",
        spectrum.spectral_slope,
        _SPECTRUM,
    ),
    "change_kurtosis": Statistic("Excess kurtosis of the changes", tails.change_kurtosis, _VARYING),
    "volatility_clustering": Statistic(
        "Mean autocorrelation of the changes' sizes at lags 2 to 10",
        memory.volatility_clustering,
        "12 values, with changes that vary in size",
        on_vectors=True,
    ),
    "tail_exponent": Statistic(
        "Hill's estimate of μ in P(step) ∝ step^−μ; normal noise gives about 5.8",
        tails.tail_exponent,
        "11 values, and a longest tenth of steps that differ and exceed 0",
        on_vectors=True,
    ),
    "levy_exponent": Statistic(
        "μ from a binned histogram, as in samplr; biased, and noisy",
        tails.levy_exponent,
        "steps of similar size in at least two windows",
        on_vectors=True,
    ),
    "full_spectral_slope": Statistic(
        "The spectral slope over all frequencies",
        lambda series: spectrum.spectral_slope(series, full_band=True),
        _SPECTRUM,
    ),
    "sigma_slope": Statistic(
        "Growth of the SD of differences with their lag: 0 for white noise, ½ for a random walk",
        memory.sigma_slope,
        "15 values, with differences that vary at every lag",
    ),
    "autocorrelation_1": _lag(lambda series: series, 1, "the values"),
    "change_autocorrelation_1": _lag(Series.changes, 1, "the changes"),
    "change_autocorrelation_2": _lag(Series.changes, 2, "the changes"),
    "size_autocorrelation_1": _lag(Series.step_lengths, 1, "the changes' sizes"),
    "size_autocorrelation_2": _lag(Series.step_lengths, 2, "the changes' sizes"),
    "qq_deviation_001": _deviation(0.001),
    "qq_deviation_25": _deviation(0.25),
    "qq_deviation_75": _deviation(0.75),
    "qq_deviation_999": _deviation(0.999),
    "qq_slope": Statistic(
        "Slope of the QQ line through the changes' quartiles",
        lambda series: tails.qq_line(series)[0],
        "2 values",
        power=1,
    ),
    "qq_intercept": Statistic(
        "Its intercept", lambda series: tails.qq_line(series)[1], "2 values", power=1
    ),
    "shape": Statistic(
        "S: above 0 if the values look more normal than uniform",
        randomness.shape,
        "values that vary",
    ),
    "repetitions": Statistic(
        "R: share of items that repeat", randomness.repetitions, "2 values", on_integers=True
    ),
    "adjacencies": Statistic(
        "A: share of moves of size 1", randomness.adjacencies, _MOVES, on_integers=True
    ),
    "turning_points": Statistic(
        "TP: share of moves that reverse", randomness.turning_points, "two moves", on_integers=True
    ),
    "distance": Statistic("D: mean size of a move", randomness.distance, _MOVES, on_integers=True),
}


def select(names: str | Iterable[str] | None, of_vectors: bool = False) -> tuple[str, ...]:
    """These names, checked, or all that have a meaning."""
    possible = [name for name, x in STATISTICS.items() if x.on_vectors or not of_vectors]
    if names is None:
        return tuple(possible)
    wanted = [x.strip() for x in names.split(",")] if isinstance(names, str) else list(names)
    for name in wanted or [""]:
        if name not in possible:
            raise unknown("statistic" + " of vectors" * of_vectors, name, possible)
    return tuple(wanted)


def measure(series: Any, names: str | Iterable[str] | None = None) -> dict[str, np.ndarray]:
    """Statistics of each series, or NaN where one is undefined.

    Args:
        series: Shaped (series, values) or (series, values, dimensions), or a list of series that
            differ in length. A NaN is dropped, and the values on either side become neighbours.
        names: Some of `STATISTICS`; by default all.
    """
    values = as_array(series)
    chosen = select(names, of_vectors=values.ndim == 3)
    found: dict[str, np.ndarray] = {}
    for on_integers in (False, True):
        if group := tuple(x for x in chosen if STATISTICS[x].on_integers == on_integers):
            results, scale = apply(_kernel(group), values, on_integers)
            found |= {x: results[x] * scale ** STATISTICS[x].power for x in group}
    return {name: found[name] for name in chosen}


def apply(
    kernel: Callable[[Series], dict[str, Array]], values: np.ndarray, on_integers: bool = False
) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Run a kernel on each series, shifted and divided by the scale that is also returned.

    That is done in float64, so that neither a series' level nor its unit costs any precision.
    """
    length = values.shape[1]
    counts = np.full(len(values), length)
    is_ragged = bool(np.isnan(values.min())) or length < _SHORTEST_ARRAY
    if is_ragged:  # Padded to one of a few lengths, so that other data find the same program.
        known = ~np.isnan(values) if values.ndim == 2 else ~np.isnan(values).any(-1)
        counts = known.sum(1)
        length = max(2 * floor_power_of_two(int(counts.max()) - 1), _SHORTEST_ARRAY)
        packed = np.zeros((len(values), length, *values.shape[2:]))
        packed[np.arange(length) < counts[:, None]] = values[known]
        values = packed

    def program(_: None, chunk: tuple[np.ndarray, np.ndarray]) -> Any:
        standard, scale = _standardize(*chunk, on_integers)
        return _program(kernel)(standard, chunk[1] if is_ragged else None), scale

    size = chunk_size(length, on_a_cpu=4 * lanes(length))
    results, scale = map_chunks(program, None, (values, counts), size=size, label="Measuring")
    return {name: x.astype(np.float64) for name, x in results.items()}, scale


def reasons(found: dict[str, np.ndarray]) -> np.ndarray:
    """For each series, `ok`, or why some statistics are undefined."""
    are_missing = np.isnan(np.column_stack(list(found.values())))
    patterns, which = np.unique(are_missing, axis=0, return_inverse=True)
    texts = []
    for pattern in patterns:
        needs: dict[str, list[str]] = {}
        for name in np.array(list(found))[pattern]:
            needs.setdefault(STATISTICS[name].needs, []).append(name)
        texts.append("; ".join(f"for {', '.join(x)}, needs {need}" for need, x in needs.items()))
    return np.array([text or "ok" for text in texts], object)[which]


def as_array(series: Any) -> np.ndarray:
    """Series side by side, padded with NaN. A single series becomes one row."""
    try:
        if isinstance(series, list | tuple) and len(series) and np.ndim(series[0]):
            rows = [np.asarray(row, float) for row in series]
            series = np.full((len(rows), max(map(len, rows)), *rows[0].shape[1:]), np.nan)
            for padded, row in zip(series, rows, strict=True):
                padded[: len(row)] = row
        values = np.atleast_2d(np.asarray(series, float))
    except (TypeError, ValueError) as error:
        raise InputError(f"Series must be numbers: {error}.") from None
    if values.ndim > 3 or not values.size or np.isinf(values).any():
        raise InputError("Series must be finite, not empty, and shaped (series, values).")
    return values


def _standardize(
    values: np.ndarray, counts: np.ndarray, on_integers: bool
) -> tuple[np.ndarray, np.ndarray]:
    values = np.round(values) if on_integers else values
    # Around the median of a few, so that a stray value costs the rest no precision.
    few = (np.linspace(0.1, 0.9, 5) * counts[:, None]).astype(int)
    shifted = values - np.median(
        values[np.arange(len(values))[:, None], few], axis=1, keepdims=True
    )
    if (counts < values.shape[1]).any():
        shifted[np.arange(values.shape[1]) >= counts[:, None]] = 0
    flat = shifted.reshape(len(values), -1)
    reach = np.maximum(flat.max(1), -flat.min(1))
    # A power of two, so that equal changes stay equal.
    scale = np.ones(len(values)) if on_integers else np.ldexp(1.0, np.frexp(reach)[1] - 1)
    with np.errstate(over="ignore"):
        flat /= scale[:, None]
        return flat.reshape(values.shape).astype(float_type()), scale


@cache
def _kernel(names: tuple[str, ...]) -> Callable[[Series], dict[str, Array]]:
    return lambda series: {name: STATISTICS[name].compute(series) for name in names}


@cache
def _program(kernel: Callable[[Series], dict[str, Array]]) -> Callable[..., Any]:
    def one(item: tuple[Array, Array | None]) -> dict[str, Array]:
        values, count = item
        results = kernel(Series(values, len(values) if count is None else count))
        return {name: jnp.where(jnp.isfinite(x), x, jnp.nan) for name, x in results.items()}

    return compiled(lambda values, counts: vectorize(one, (values, counts), values.shape[1]))
