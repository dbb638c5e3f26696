"""Results, and the folders that hold them.

Each table is written twice: as CSV for people, and as Parquet for `load`, which then returns
exactly what was saved, whatever a spreadsheet has done to the CSV.
"""

import json
import os
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, ClassVar

import jax
import pandas as pd

import noisecog
from noisecog.core.errors import InputError
from noisecog.data.writing import check_folder, staged, write_csv
from noisecog.engine.batch import budget
from noisecog.engine.compiler import float_type

FORMAT_VERSION = 1
RUN, REPORT = "run.json", "report.html"


@dataclass(frozen=True, eq=False)
class Result:
    """Tables, and `run`: the record of how they were made. `folder` is where they are saved."""

    verb: ClassVar[str]
    run: dict[str, Any] = field(kw_only=True)
    folder: Path | None = field(default=None, kw_only=True)

    @property
    def settings(self) -> dict[str, Any]:
        """Every setting as it was resolved, in the data's units."""
        return self.run["settings"]

    @classmethod
    def table_names(cls) -> list[str]:
        return [item.name for item in fields(cls) if not item.kw_only]


@dataclass(frozen=True, eq=False, repr=False)
class FitResult(Result):
    """What `fit` found.

    Attributes:
        participants: One row each: estimates, intervals, evidence and status.
        trials: The input rows, with the model's signals at each participant's estimate.
    """

    verb = "fit"
    participants: pd.DataFrame
    trials: pd.DataFrame

    def __repr__(self) -> str:
        ok = (self.participants["status"] == "ok").sum()
        return f"<FitResult: {self.run['model']}, {len(self.participants)} participants, {ok} ok>"


_KINDS: dict[str, type[Result]] = {kind.verb: kind for kind in (FitResult,)}


def describe_run(verb: str, **details: Any) -> dict[str, Any]:
    """The record of a run, as it will read back from JSON."""
    device = jax.device_put(0).device
    packages = ("jax", "jaxlib", "numpy", "numpyro", "optax", "pandas", "scipy")
    record = {
        "format_version": FORMAT_VERSION,
        "verb": verb,
        **details,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {"noisecog": noisecog.__version__, "python": platform.python_version()}
        | {package: version(package) for package in packages},
        "device": {"platform": device.platform, "kind": device.device_kind},
        "precision": float_type().name,
        "chunk_budget": budget(),
    }
    return json.loads(json.dumps(record))


def check_destination(folder: Path, kind: type[Result], overwrite: bool) -> None:
    """Refuse to write over an earlier run unless asked to, and over other files ever."""
    check_folder(folder)
    earlier = _saved_kind(folder)
    if earlier is not None and not overwrite:
        raise InputError(
            f"{folder} holds an earlier run. Choose another --out, or pass --overwrite."
        )
    replaceable = _file_names(earlier) if earlier else []
    for name in _file_names(kind):
        if name not in replaceable and (folder / name).exists():
            raise InputError(
                f"{folder / name} exists and is not part of a run. Choose another --out."
            )


def save(result: Result, folder: Path, pages: Mapping[str, str], overwrite: bool) -> None:
    """Write a result and its pages. A folder with a run.json is always complete."""
    with staged(folder, last=RUN) as scratch:
        for name in result.table_names():
            table = getattr(result, name)
            write_csv(table, scratch / f"{name}.csv")
            table.to_parquet(scratch / f"{name}.parquet", index=False)
        for name, text in {
            **pages,
            RUN: json.dumps(result.run, indent=2, ensure_ascii=False) + "\n",
        }.items():
            (scratch / name).write_text(text, encoding="utf-8")
        # Another run may have finished here in the meantime.
        check_destination(folder, type(result), overwrite)


def load(folder: str | os.PathLike[str]) -> Any:
    """The result that was saved in `folder`, whole."""
    folder = Path(folder).expanduser()
    run = _read_run(folder)
    if run["format_version"] > FORMAT_VERSION or run["verb"] not in _KINDS:
        raise InputError(f"{folder / RUN}: written by a newer noisecog. Upgrade to open it.")
    kind, tables = _KINDS[run["verb"]], []
    for name in kind.table_names():
        try:
            tables.append(pd.read_parquet(folder / f"{name}.parquet"))
        except (OSError, ValueError) as error:
            raise InputError(f"{folder / name}.parquet: missing or damaged ({error}).") from None
    return kind(*tables, run=run, folder=folder)


def _read_run(folder: Path) -> dict[str, Any]:
    try:
        run = json.loads((folder / RUN).read_bytes())
    except OSError:
        raise InputError(f"{folder}: no {RUN}, so it holds no finished run.") from None
    except ValueError as error:
        raise InputError(f"{folder / RUN}: damaged ({error}).") from None
    if not (isinstance(run, dict) and isinstance(run.get("format_version"), int) and "verb" in run):
        raise InputError(f"{folder / RUN}: not written by noisecog.")
    return run


def _saved_kind(folder: Path) -> type[Result] | None:
    return _KINDS.get(_read_run(folder)["verb"]) if (folder / RUN).exists() else None


def _file_names(kind: type[Result]) -> list[str]:
    tables = [f"{name}.{suffix}" for name in kind.table_names() for suffix in ("csv", "parquet")]
    return [RUN, REPORT, *tables]
