"""Linear Fisher information from a table of trials with a column for each neuron."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError, unknown
from noisecog.core.values import POSITIVE, Numbers, OrNone, read_value
from noisecog.data import cells
from noisecog.data.codes import refuse_code
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.source import Source, plain
from noisecog.data.table import KEYS, Table
from noisecog.inference.summary import INTERVAL
from noisecog.models.suboptimal import recordings
from noisecog.workflows import grouped
from noisecog.workflows.grouped import Grouped

_ESTIMATE = (
    *("information", "information_se", "information_low", "information_high", "naive_information"),
    *("n_neurons", "n_first", "n_second"),
)
_READOUT = ("readout_information", "readout_information_se", "share_lost")
_ROLES = (*KEYS, "session", "run", "source", "stimulus")
# The last two are what a saved table's row numbers come back as.
_NOT_NEURONS = (*_ROLES, *(f"input_{role}" for role in _ROLES), "column_1", "unnamed: 0")


def as_table(responses: Any, stimulus: Any) -> pd.DataFrame:
    """From responses shaped (trials, neurons), and each trial's stimulus."""
    try:
        matrix: np.ndarray = np.ma.filled(np.ma.asarray(responses, float), np.nan)
        values = np.asarray(stimulus, float)
    except TypeError, ValueError:
        raise InputError("With `stimulus`, it and the data must be arrays of numbers.") from None
    if matrix.ndim != 2 or values.shape != matrix.shape[:1]:
        raise InputError(
            f"The responses must be shaped (trials, neurons) and the stimulus (trials,), not "
            f"{matrix.shape} and {values.shape}."
        )
    names = [f"neuron_{number}" for number in range(1, matrix.shape[1] + 1)]
    return pd.concat(
        [pd.DataFrame(matrix, columns=names), pd.Series(values, name="stimulus")], axis=1
    )


def fisher_information(
    data: Data, by: Sequence[str], reading: Reading, *, neurons: Any, period: Any, readout: Any
) -> pd.DataFrame:
    """See `noisecog.fisher_information`."""
    period = read_value("period", OrNone(POSITIVE), period)
    # pandas advises against adding to a table of over 100 columns, which is harmless here.
    with warnings.catch_warnings(action="ignore", category=pd.errors.PerformanceWarning):
        table = grouped.read(data, [Column("stimulus", "")], [], by, reading)
    names = _neurons(table, by, neurons)
    responses, stimulus = _responses(table, names, reading), table.numbers("stimulus")
    weights = None if readout is None else np.array(read_value("readout", Numbers(), readout))
    if weights is not None and weights.shape != (len(names),):
        raise InputError(f"readout needs one weight for each of the {len(names):,} neurons.")
    # Another session's columns are seldom the same neurons.
    groups = Grouped.of(
        table, list(dict.fromkeys([*["session"] * ("session" in table.headers), *by]))
    )

    rows, causes = [], []
    for owner, own in groups.group(stimulus).indices.items():
        for first, second, step, trials in _neighbours(stimulus[own], period):
            try:
                if np.isnan(step):
                    raise InputError("There are fewer than two values of the stimulus.")
                found, cause = _measure([responses[own[x]] for x in trials], step, weights), ""
            except InputError as error:
                found, cause = {"n_first": len(trials[0]), "n_second": len(trials[1])}, str(error)
            rows.append(
                {"owner": owner, "stimulus_first": first, "stimulus_second": second} | found
            )
            causes.append(cause)
    if all(causes):
        raise InputError(f"{table.name}: {causes[0]}")
    wanted = ["stimulus_first", "stimulus_second", *_ESTIMATE, *_READOUT * (weights is not None)]
    frame, failures = pd.DataFrame(rows), np.array(causes)
    troubles = {x[0].lower() + x[1:].removesuffix("."): failures == x for x in {*causes} - {""}}
    troubles["too few trials for a standard error"] = np.isinf(frame["information_se"])
    labels = groups.labels.take(frame["owner"]).reset_index(drop=True)
    return grouped.results(labels, dict(frame[wanted].items()), troubles)


def _measure(pair: list[np.ndarray], step: float, weights: np.ndarray | None) -> dict[str, float]:
    first, second = pair
    whole = recordings.estimate(first, second, step, INTERVAL)
    found = dict(zip(_ESTIMATE, whole, strict=True))
    if weights is None:
        return found
    first, second, kept = recordings.complete(first, second)
    if weights[~kept].any():
        raise InputError("The readout weights a neuron that was not recorded at both stimuli.")
    first, second = (x @ weights[kept, None] for x in (first, second))
    if not np.ptp(np.concatenate([first, second])):
        raise InputError("The readout's output never varies.")
    own = recordings.estimate(first, second, step)
    lost = 1 - own.information / whole.information if whole.low > 0 else np.nan
    return found | dict(zip(_READOUT, (own.information, own.error, lost), strict=True))


def _neighbours(
    stimulus: np.ndarray, period: float | None
) -> Iterator[tuple[float, float, float, tuple[np.ndarray, np.ndarray]]]:
    """Each two neighbouring values, how far apart they are, and their trials."""
    size = period or np.nanmax(np.abs(stimulus), initial=0.0) or 1.0
    digits = 12 - int(np.ceil(np.log10(size)))  # 0.3 and 0.30000000000000004 are one value.
    if period:
        stimulus = stimulus % period
        stimulus = np.where(period - stimulus < 1e-9 * period, 0.0, stimulus)
    trials = pd.Series(stimulus).groupby(stimulus.round(digits)).indices
    values = sorted(trials)
    pairs = [(a, b, b - a) for a, b in pairwise(values)]
    if period and pairs:
        pairs.append((values[-1], values[0], values[0] + period - values[-1]))
        pairs = [x for x in pairs if x[2] <= period / 2 * (1 + 1e-9)]  # Never the long way round.
        pairs = pairs[:1] if len(values) == 2 else pairs
    for first, second, step in pairs:
        yield first, second, step, (trials[first], trials[second])
    if not pairs:
        yield np.nan, np.nan, np.nan, (np.arange(0), np.arange(0))


def _neurons(table: Table, by: Sequence[str], given: Any) -> list[str]:
    """Those named or else one numbered family, since a column of choices or RTs must not join."""
    others = [x for x in table.frame if x not in by and plain(x) not in _NOT_NEURONS]
    if given is None:
        families = defaultdict(list)
        for name in filter(re.compile(r"\d").search, others):
            families[re.sub(r"\d+[a-z]?$|\d+", "#", plain(name))].append(name)
        found = list(families.values())
        if len(found) == 1 and len(found[0]) >= min(2, len(others)):
            return found[0]
        raise InputError(
            f"{table.name}: cannot tell which columns are neurons, among: "
            f"{', '.join(others)[:300] or 'none'}. Give neurons as a list of headers, or as a "
            "pattern such as 'unit_*'; '*' takes all of those."
        )
    chosen = []
    for pattern in map(str, np.ravel(given)):
        matches = [pattern] if pattern in others else [x for x in others if fnmatchcase(x, pattern)]
        if not matches:
            raise unknown("neuron", pattern, others[:50])
        chosen += matches
    if not chosen:
        raise InputError("neurons is empty.")
    return list(dict.fromkeys(chosen))


def _responses(table: Table, names: list[str], reading: Reading) -> np.ndarray:
    source, codes = Source(table.name, table.frame, table.at), reading.codes("neuron")
    matrix = np.column_stack(
        [cells.numbers(source, cells.without_codes(table.frame[x], codes)) for x in names]
    )
    if "none" not in codes:
        refuse_code("the response", matrix.ravel(), lambda cell: table.at(cell // len(names)))
    return matrix
