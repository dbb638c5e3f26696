"""What the verbs return."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, field, fields
from functools import cached_property
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import pyarrow.dataset

from noisecog.core.errors import InputError
from noisecog.data.writing import read_json
from noisecog.engine.shards import Shard
from noisecog.workflows.draws import as_tree

RUN = "run.json"


@dataclass(frozen=True, eq=False)
class Result:
    """Tables, and `run`: the record of how they were made. `folder` is where they are saved.

    `large` holds the tables that may not fit in memory, which are read when first needed.
    """

    verb: ClassVar[str]
    large_names: ClassVar[tuple[str, ...]] = ()
    run: dict[str, Any] = field(kw_only=True)
    folder: Path | None = field(default=None, kw_only=True)
    large: Mapping[str, pyarrow.dataset.Dataset] = field(default_factory=dict, kw_only=True)

    @classmethod
    def table_names(cls, optional: bool = True) -> list[str]:
        """A table that only some runs have is None in the others."""
        tables = (item for item in fields(cls) if not item.kw_only)
        return [item.name for item in tables if optional or item.default is MISSING]

    def tables(self) -> dict[str, pd.DataFrame]:
        """Those that this run has, by name, except for the large ones."""
        found = {name: getattr(self, name) for name in self.table_names()}
        return {name: table for name, table in found.items() if table is not None}

    def _read_large(self, name: str) -> pd.DataFrame:
        if self.folder and isinstance(self.large[name], pyarrow.dataset.FileSystemDataset):
            record = self.folder / RUN
            if not record.exists() or not self.run.items() <= read_json(record).items():
                raise InputError(f"{self.folder} no longer holds this run. Load it again.")
        return self.large[name].to_table().to_pandas()


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """What `fit` found.

    Attributes:
        participants: One row each: estimates, intervals, evidence and status.
        trials: The input rows, with the model's signals at each participant's estimate.
        learning_rates: For a learner, each person's model-free rate in each block.
        phenotypes: If blocks differ in volatility and stochasticity, each person's effects.
        checks: People beside replicas of them from the posterior.
        response_times: If there is an `rt` column, the effect of each of the CBF's signals on it.
        group: With `group`, each term's effect on each parameter. `spread` has the SD around
            those, and `draws` the posterior draws of both.
        differences: With `by`, the paired differences between conditions.
        reliability: With `by` or `split_half`, how far repeated estimates agree.
        calibration: For a model with only a simulator, how its `estimator` does on fresh agents.
        shares: For a model that splits variability among sources, the cohort's mean shares.
        separation: For each two of those sources, whether these data tell them apart.
    """

    verb = "fit"
    participants: pd.DataFrame
    trials: pd.DataFrame
    learning_rates: pd.DataFrame | None = None
    phenotypes: pd.DataFrame | None = None
    checks: pd.DataFrame | None = None
    response_times: pd.DataFrame | None = None
    group: pd.DataFrame | None = None
    spread: pd.DataFrame | None = None
    draws: pd.DataFrame | None = None
    differences: pd.DataFrame | None = None
    reliability: pd.DataFrame | None = None
    calibration: pd.DataFrame | None = None
    shares: pd.DataFrame | None = None
    separation: pd.DataFrame | None = None
    estimator: bytes | None = field(default=None, kw_only=True)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting as it was resolved, in the data's units."""
        return self.run["settings"]

    def inference_data(self) -> Any:
        """The group's draws as an xarray `DataTree`, in the layout that ArviZ reads."""
        if self.draws is None:
            raise InputError("Only a fit with `group` keeps draws.")
        return as_tree(self.draws)

    def __repr__(self) -> str:
        ok = (self.participants["status"] == "ok").sum()
        return f"<FitResult: {self.run['model']}, {len(self.participants)} participants, {ok} ok>"


@dataclass(frozen=True, eq=False, repr=False)
class RecoveryResult(Result):
    """What `recover` found. In a sweep, every table has rows for each condition.

    Attributes:
        summary: One row per parameter: correlation, bias, RMSE, coverage and a verdict.
        ranks: The histogram of each parameter's calibration ranks.
        trade_offs: How the errors of two parameters go together.
        statuses: How many agents got each status.
        confusion: With several models, the share of each one's agents that each one wins.
    """

    verb = "recover"
    large_names = ("agents",)
    summary: pd.DataFrame
    ranks: pd.DataFrame
    trade_offs: pd.DataFrame
    statuses: pd.DataFrame
    confusion: pd.DataFrame | None = None

    @cached_property
    def agents(self) -> pd.DataFrame:
        """One row each: true values, estimates, intervals, ranks and status."""
        return self._read_large("agents")

    def __repr__(self) -> str:
        return f"<RecoveryResult: {self.run['model']}, {self.statuses['agents'].sum():,} agents>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Result):
    """What `compare` found.

    Attributes:
        models: One row each: frequency, protected exceedance probability, and totals.
        participants: One row each: the model with the best evidence, and a status.
        evidence: One row per participant and model: log evidence, BIC, held-out prediction.
        pairs: For each two models, which is more frequent, and whether they can be told apart.
        confusion: For models with only a simulator, which wins each one's fresh agents.
    """

    verb = "compare"
    models: pd.DataFrame
    participants: pd.DataFrame
    evidence: pd.DataFrame
    pairs: pd.DataFrame
    confusion: pd.DataFrame | None = None

    def __repr__(self) -> str:
        return f"<Comparison: {len(self.models)} models, {len(self.participants)} participants>"


@dataclass(frozen=True, eq=False, repr=False)
class Diagnosis(Result):
    """What `diagnose` found.

    Attributes:
        participants: One row each: every statistic, its mean over shuffles, and a p value.
        series: The same for each block.
        comparison: Each statistic's median for people, shuffles, independent noise and MC3.
        curves: Their median QQ deviations, spectra and autocorrelations.
        examples: The series that the report draws.
    """

    verb = "diagnose"
    participants: pd.DataFrame
    series: pd.DataFrame
    comparison: pd.DataFrame
    curves: pd.DataFrame
    examples: pd.DataFrame

    def __repr__(self) -> str:
        return f"<Diagnosis: {len(self.participants)} participants>"


@dataclass(frozen=True, eq=False, repr=False)
class Reproduction(Result):
    """What `reproduce` found.

    Attributes:
        findings: One row each: the published claim, the measurement, and whether the claim holds.
    """

    verb = "reproduce"
    findings: pd.DataFrame

    def __repr__(self) -> str:
        return (
            f"<Reproduction: {self.findings['holds'].sum()} of {len(self.findings)} findings hold>"
        )


@dataclass(frozen=True)
class FinishedShard:
    """One part of a run, which waits in `folder` for `merge`."""

    shard: Shard
    folder: Path


KINDS: dict[str, type[Result]] = {
    kind.verb: kind for kind in (FitResult, RecoveryResult, Comparison, Diagnosis, Reproduction)
}
