"""The structure of noise in anyone's series: people, their shuffles, and two models to compare."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
from jax import Array

from noisecog.core.errors import InputError
from noisecog.core.values import Count, read_value
from noisecog.data.files import Data
from noisecog.data.layout import lay_out
from noisecog.data.reading import Reading
from noisecog.data.table import read_table
from noisecog.engine.keys import key_for, keys_for
from noisecog.models import get_model
from noisecog.statistics import memory, sequences, spectrum, tails
from noisecog.statistics.sequences import STATISTICS
from noisecog.statistics.series import Series
from noisecog.workflows.choices import choose, read_seed
from noisecog.workflows.records import describe_run
from noisecog.workflows.results import Diagnosis
from noisecog.workflows.shuffling import against_shuffles, average, batches
from noisecog.workflows.simulation import Simulation, as_columns, simulate

PEOPLE, NOISE, MC3 = "people", "independent noise", "MC3"
MC3_VALUES = {"target": "normal(0, 5)", "step_sd": 1}
"""Steps a fifth as wide as the target give 1/f noise."""
_REFERENCE_VALUES, _REFERENCE_SERIES = 2**20, 200
_EXAMPLES, _EXAMPLE_LENGTH = 3, 1024
_LEVELS = np.array([0.001, 0.003, 0.01, 0.025, 0.05, 0.1, 0.175, 0.25, 0.375])
_LEVELS = np.concatenate([_LEVELS, [0.5], 1 - _LEVELS[::-1]])
_EDGES, _LAGS = 0.5 * 1.6 ** np.arange(-16, 1), 100
_AXES = {
    "qq_deviation": _LEVELS,
    "spectrum": np.sqrt(_EDGES[1:] * _EDGES[:-1]),
    **{f"{of}autocorrelation": np.arange(1, _LAGS + 1) for of in ("", "change_", "size_")},
}


def diagnose(
    data: Data, reading: Reading, *, log: bool, rounded: bool, shuffles: int, seed: int
) -> Diagnosis:
    """Each block of each participant is a series. One that is too short gets a status."""
    shuffles, seed = read_value("shuffles", Count(1, 100_000), shuffles), read_seed(seed)
    table = read_table(
        data, ["response"], ["participant", "block", "trial"], replace(reading, log=log)
    )
    responses = table.numbers("response")
    if np.isnan(responses).all():
        raise InputError(f"{table.at(0)}: there are no responses, here or in any other row.")
    is_whole = rounded or (not log and not (responses % 1 > 0).any())
    names = [name for name, x in STATISTICS.items() if is_whole or not x.on_integers]

    layout, labels, series = lay_out(table, ["response"]), [], []
    for cohort in layout.cohorts:
        last_rows = cohort.source_rows.max(-1)
        values = cohort.trials["response"][last_rows >= 0]
        labels.append(table.frame[["participant", "block"]].take(last_rows[last_rows >= 0]))
        series += [x[~np.isnan(x)] for x in values]
    found = pd.concat(labels, ignore_index=True).assign(n_trials=[len(x) for x in series])
    keys = keys_for(seed, "shuffle", found.participant.astype(str) + "/" + found.block.astype(str))
    each, participants = against_shuffles(found, series, keys, names, shuffles)

    sources = {PEOPLE: series, **references([len(x) for x in series], seed)}
    notes = [note for note in layout.notes if "skip" not in note]
    if dropped := int(np.isnan(layout.rows["response"]).sum()):
        notes.append(f"{dropped:,} missing responses were dropped, and their neighbours joined.")
    options = {"log": log, "rounded": rounded, "shuffles": shuffles, "seed": seed}
    return Diagnosis(
        participants.loc[layout.participants].reset_index(names="participant"),
        each,
        _comparison(participants, sources, names),
        curves(sources),
        _examples(found, sources),
        run=describe_run(
            "diagnose", options, **options, **reading.record(), inputs=table.inputs, notes=notes
        ),
    )


def of_agents(pieces: Iterable[Simulation], names: str | Iterable[str] | None) -> pd.DataFrame:
    """One row per simulated agent: its values, and the statistics of its first response."""
    tables = []
    for piece in pieces:
        values = piece.columns[piece.setup.problem.model.responses[0].name]
        names = sequences.select(names, of_vectors=values.ndim > 3)
        rows = values.reshape(-1, *values.shape[2:])
        counts = (~np.isnan(rows.reshape(*rows.shape[:2], -1)[..., 0])).sum(1)
        agent = np.repeat(np.arange(len(values)), values.shape[1])
        found = {x: average(y, counts, agent) for x, y in sequences.measure(rows, names).items()}
        columns = {"participant": piece.agents, **as_columns(piece.values()), **found}
        tables.append(pd.DataFrame(columns).assign(status=sequences.reasons(found)))
    return pd.concat(tables, ignore_index=True)


def references(lengths: list[int], seed: int) -> dict[str, list[np.ndarray]]:
    """Independent normal noise and MC3, in series as long as the people's."""
    count = int(np.clip(_REFERENCE_VALUES // max(lengths), 10, _REFERENCE_SERIES))
    wanted = np.quantile(lengths, (np.arange(count) + 0.5) / count, method="nearest")[::-1]
    values = MC3_VALUES | {"trials": max(int(wanted.max()), 2)}
    choices = choose(get_model("mc3"), values, seed=seed, with_task=True, takes_defaults=True)
    chains = simulate(choices, count, None, Reading(), as_table=False).arrays()["response"]
    noise = np.random.default_rng(key_for(seed, "noise")).normal(size=chains.shape)
    return {
        name: [row[:length] for row, length in zip(rows, wanted, strict=True)]
        for name, rows in ((NOISE, noise), (MC3, chains))
    }


def curves(sources: Mapping[str, list[np.ndarray]]) -> pd.DataFrame:
    """Each source's median curves with their quartiles, where at least half its series have one."""
    tables = []
    for source, series in sources.items():
        parts = [sequences.apply(_curves, values)[0] for _, values in batches(series, 1)]
        for name, axis in _AXES.items():
            values = pd.DataFrame(np.concatenate([part[name] for part in parts]))
            table = values.quantile([0.25, 0.5, 0.75]).T.set_axis(["low", "median", "high"], axis=1)
            table = table.assign(source=source, curve=name, x=axis.astype(float))
            tables.append(table[values.notna().mean() >= 0.5])
    return pd.concat(tables, ignore_index=True)[["source", "curve", "x", "low", "median", "high"]]


def _curves(series: Series) -> dict[str, Array]:
    return {
        "qq_deviation": tails.qq_deviation(series, _LEVELS),
        "spectrum": spectrum.band_powers(series, _EDGES),
        "autocorrelation": memory.autocorrelation(series, _LAGS),
        "change_autocorrelation": memory.autocorrelation(series.changes(), _LAGS),
        "size_autocorrelation": memory.autocorrelation(series.step_lengths(), _LAGS),
    }


def _comparison(
    participants: pd.DataFrame, sources: Mapping[str, list[np.ndarray]], names: list[str]
) -> pd.DataFrame:
    """Medians. The models have no unit, so statistics that do are left empty for them."""
    table = pd.DataFrame(
        {
            PEOPLE: participants[names].median(),
            "shuffled": [participants[f"{name}_shuffled"].median() for name in names],
            "defined": participants[names].count(),
            "unlike_shuffled": [(participants[f"{name}_p"] < 0.05).sum() for name in names],
        }
    )
    free = [x for x in names if not (STATISTICS[x].power or STATISTICS[x].on_integers)]
    for source in (NOISE, MC3):
        parts = (sequences.measure(values, names) for _, values in batches(sources[source], 1))
        table[source.lower().replace(" ", "_")] = pd.concat(map(pd.DataFrame, parts))[free].median()
    return table.rename_axis("statistic").reset_index()


def _examples(labels: pd.DataFrame, sources: Mapping[str, list[np.ndarray]]) -> pd.DataFrame:
    """The beginnings of the first few series of at least median length, and one of each model's."""
    long_enough = labels["n_trials"] >= max(labels["n_trials"].median(), 1)
    chosen = labels[long_enough].drop_duplicates("participant")[:_EXAMPLES]
    shown = {
        f"Participant {row.participant}": sources[PEOPLE][row.Index] for row in chosen.itertuples()
    }
    length = min(max(map(len, shown.values())), _EXAMPLE_LENGTH)
    shown |= {source: sources[source][0] for source in (NOISE, MC3)}
    tables = [pd.DataFrame({"source": name, "response": x[:length]}) for name, x in shown.items()]
    return pd.concat(tables, ignore_index=True)
