"""Summing up a recovery study, a few columns at a time so that millions of agents fit."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute
import pyarrow.dataset

from noisecog.inference.summary import INTERVAL
from noisecog.statistics import recovery as statistics
from noisecog.statistics.recovery import RANK_BINS, Measure, rank, spearman
from noisecog.workflows import confusion
from noisecog.workflows.pieces import Pieces
from noisecog.workflows.results import RecoveryResult
from noisecog.workflows.simulation import column_names

VERDICTS = {0.9: "very well", 0.75: "well", 0.5: "roughly", -np.inf: "hardly"}
"""How well a parameter is measured, by the least rank correlation that earns the word."""
_MEASURES = ("spearman", "bias", "rmse", "coverage", "calibration_gap")
_PAIRED_AGENTS = 100_000  # Enough for an error of 0.003, and all pairs then fit in memory.

Row = dict[str, Any]


def finish(pieces: Pieces) -> RecoveryResult:
    """All tables of a study."""
    parts = _parts(pieces)
    tables = [_stack(_own(parts), rows) for rows in (_summary, _ranks, _trade_offs)]
    tables.append(_stack(parts, _statuses))
    if "pair" in parts[0].record:
        tables.append(
            confusion.tabulate([(x.record, x.read(["agent", "log_evidence"])) for x in parts])
        )
    return RecoveryResult(*tables, run=pieces.plan.run, large={"agents": parts[0].dataset})


def so_far(pieces: Pieces) -> pd.DataFrame:
    """The summary of the agents that are done."""
    return _stack(_own(_parts(pieces)), _summary)


@dataclass(frozen=True)
class Agents:
    """The agents of one condition."""

    dataset: pyarrow.dataset.Dataset
    number: int
    record: dict[str, Any]

    def read(self, names: list[str], most: int | None = None) -> pd.DataFrame:
        """Those of these columns that have values, for all agents or for the first `most`."""
        wanted = pyarrow.compute.field("condition") == self.number
        if most:
            wanted &= pyarrow.compute.field("agent") <= most
        names = [name for name in names if name in self.dataset.schema.names]
        table = self.dataset.to_table(names, wanted).to_pandas(ignore_metadata=True)
        return table.dropna(axis=1, how="all")  # Other conditions may have other columns.

    def estimated(self) -> list[str]:
        """The columns of the parameters that the fit left free."""
        names = self.dataset.schema.names
        return [x for name in self.record["fitted"]["priors"] for x in column_names(name, names)]

    def recovered(self) -> list[str]:
        """Those that the simulated agents have too."""
        return [name for name in self.estimated() if f"{name}_true" in self.dataset.schema.names]


def _parts(pieces: Pieces) -> list[Agents]:
    dataset, records = pieces.dataset("agents"), pieces.plan.run["conditions"]
    return [Agents(dataset, number, record) for number, record in enumerate(records, start=1)]


def _own(parts: list[Agents]) -> list[Agents]:
    """Among several models, the conditions in which one is fitted to its own agents."""
    return [part for part in parts if len({*part.record.get("pair", {}).values()}) < 2]


def _stack(parts: list[Agents], rows: Callable[[Agents], pd.DataFrame]) -> pd.DataFrame:
    """A sweep's rows begin with their condition."""
    tables = []
    for part in parts:
        table, swept = rows(part), part.record["swept"]
        if "pair" in part.record:
            swept = {"model": part.record["pair"]["fitted"], **swept}
        labels = pd.DataFrame({"condition": part.number, **swept} if swept else {}, table.index)
        tables.append(pd.concat([labels, table], axis=1))
    return pd.concat([x for x in tables if len(x)] or tables[:1], ignore_index=True)


def _table(rows: Iterator[Row], leading: list[str], measures: tuple[str, ...]) -> pd.DataFrame:
    """Each measure as two columns: its value, and after all values its error."""
    flat = [
        row
        | {name: row[name].value for name in measures if name in row}
        | {f"{name}_error": row[name].error for name in measures if name in row}
        for row in rows
    ]
    order = [*leading, *measures, *(f"{name}_error" for name in measures)]
    if not flat:
        return pd.DataFrame(columns=order, dtype=float)
    table = pd.DataFrame(flat)
    return table[[name for name in dict.fromkeys([*order, *table]) if name in table]]


def _summary(agents: Agents) -> pd.DataFrame:
    """Agents whose status is not ok count too: leaving out the hard cases would flatter."""

    def rows() -> Iterator[Row]:
        for name in agents.recovered():
            table = agents.read([name + x for x in ("", "_true", "_low", "_high", "_rank")])
            if not {name, f"{name}_true"} <= {*table}:
                continue
            table = table.dropna(subset=name)
            truth, estimate = table[f"{name}_true"].to_numpy(), table[name].to_numpy()
            row: Row = {
                "parameter": name,
                "spearman": spearman(rank(truth), rank(estimate)),
                "bias": statistics.mean(estimate - truth),
                "rmse": statistics.root_mean_square(estimate - truth),
                "coverage": Measure(),
            }
            if f"{name}_low" in table:
                held = table[f"{name}_true"].between(table[f"{name}_low"], table[f"{name}_high"])
                row["coverage"] = statistics.mean(held.to_numpy())
            ranks = table.get(f"{name}_rank", pd.Series(dtype=float)).dropna().to_numpy()
            if ranks.size and not (table[[f"{name}_low", f"{name}_true"]] % 1).any(axis=None):
                # A discrete interval includes its ends, where the truth counts only in part.
                row["coverage"] = statistics.mean((ranks > INTERVAL[0]) & (ranks < INTERVAL[1]))
            row["calibration_gap"] = statistics.calibration_gap(ranks)
            words = (word for least, word in VERDICTS.items() if row["spearman"].value >= least)
            yield row | {"agents": len(table), "measured": next(words, "cannot say")}

    return _table(rows(), ["parameter"], _MEASURES)


def _ranks(agents: Agents) -> pd.DataFrame:
    def rows() -> Iterator[Row]:
        for name in agents.recovered():
            ranks = agents.read([f"{name}_rank"]).dropna().to_numpy(float).ravel()
            for index, share in enumerate(statistics.rank_shares(ranks) if ranks.size else ()):
                ends = {"low": index / RANK_BINS, "high": (index + 1) / RANK_BINS}
                yield {"parameter": name, **ends, "share": share}

    return _table(rows(), ["parameter", "low", "high"], ("share",))


def _trade_offs(agents: Agents) -> pd.DataFrame:
    true = [name for name in agents.dataset.schema.names if name.endswith("_true")]
    table = agents.read([*agents.estimated(), *true], _PAIRED_AGENTS).dropna()
    rankings = {name: rank(column.to_numpy()) for name, column in table.items()}
    errors = {
        name: rank((table[name] - table[f"{name}_true"]).to_numpy())
        for name in table
        if f"{name}_true" in table
    }
    others = [x.removesuffix("_true") for x in true if x in table]
    rows = (
        {
            "parameter": name,
            "other": other,
            "error_correlation": spearman(errors.get(name), errors.get(other)),
            "cross_correlation": spearman(rankings[name], rankings[f"{other}_true"]),
        }
        for name in agents.estimated()
        for other in others
        if name in table and (errors.get(other) or rankings[f"{other}_true"])
    )
    return _table(rows, ["parameter", "other"], ("error_correlation", "cross_correlation"))


def _statuses(agents: Agents) -> pd.DataFrame:
    counts = agents.read(["status"])["status"].value_counts()
    return pd.DataFrame(sorted(counts.items()), columns=["status", "agents"])
