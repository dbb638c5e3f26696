"""The finished pieces of a run that is under way.

A run's items are numbered from 0, and a piece holds the tables of a range of them. On disk the
pieces lie in a folder named after the run's options, so that work on other options can never be
mixed in, even by processes that start at the same moment.
"""

import hashlib
import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.dataset
import pyarrow.parquet

from noisecog.core.errors import InputError
from noisecog.data.writing import read_json, staged, write_json
from noisecog.engine.shards import Shard

_PREFIX, _PLAN, _SHARDS = "unfinished-", "plan.json", "shards-"


@dataclass(frozen=True)
class Plan:
    """What a run will do.

    Attributes:
        run: The record of the run. Its `options` are everything that decides the numbers.
        count: How many items there are, and `noun` what they are called.
        tables: The names of each piece's tables.
    """

    run: dict[str, Any]
    count: int
    noun: str
    tables: list[str]

    def changes(self, other: Plan) -> str:
        """How another plan's options differ from these."""
        ours, theirs = self.run["options"], other.run["options"]
        return "; ".join(
            f"{name} is {ours.get(name, 'not given')} in one and "
            f"{theirs.get(name, 'not given')} in the other"
            for name in ours | theirs
            if ours.get(name, ...) != theirs.get(name, ...)
        )


@dataclass
class Pieces:
    """A plan's pieces: in `folders`, of which the first takes new ones, or else in memory."""

    plan: Plan
    folders: list[Path] = field(default_factory=list)
    _found: dict[range, dict[str, Any]] = field(default_factory=dict, init=False)

    def __post_init__(self) -> None:
        self.folders = [folder.absolute() for folder in self.folders]
        for folder in self.folders:
            for path in folder.glob(f"*-*.{self.plan.tables[0]}.parquet"):
                items = range(*map(int, path.name.split(".")[0].split("-")))
                paths = {name: folder / _file_name(items, name) for name in self.plan.tables}
                if all(map(_is_sound, paths.values())):
                    self._found[items] = paths

    def add(self, items: range, tables: Mapping[str, pd.DataFrame]) -> None:
        """Keep a finished piece."""
        kept = {name: pa.Table.from_pandas(x, preserve_index=True) for name, x in tables.items()}
        if self.folders:
            if not (self.folders[0] / _PLAN).exists():
                raise InputError(f"{self.folders[0]}: another run has finished or removed this.")
            with staged(self.folders[0]) as scratch:
                for name, table in kept.items():
                    pyarrow.parquet.write_table(table, scratch / _file_name(items, name))
            kept = {name: self.folders[0] / _file_name(items, name) for name in kept}
        self._found[items] = kept

    def missing(self, wanted: range) -> list[range]:
        """The stretches of `wanted` that no piece holds."""
        ends = [0, *(end for x in self._usable() for end in (x.start, x.stop)), self.plan.count]
        gaps = (overlap(range(*gap), wanted) for gap in zip(ends[::2], ends[1::2], strict=True))
        return [gap for gap in gaps if gap]

    def dataset(self, name: str) -> pyarrow.dataset.Dataset:
        """One table of all pieces in order, to be read in part or as a whole."""
        parts = [self._found[items][name] for items in self._usable()]
        schemas = [pyarrow.parquet.read_schema(x) if self.folders else x.schema for x in parts]
        schema = pa.unify_schemas(schemas)
        if self.folders:
            return pyarrow.dataset.dataset(list(map(str, parts)), schema)
        return pyarrow.dataset.dataset(pa.concat_tables(parts, promote_options="default"))

    def mark(self, shard: Shard) -> None:
        """Note how the work was last shared out, so that missing shards can be named."""
        (self.folders[0] / f"{_SHARDS}{shard.total}").touch()

    def require_complete(self) -> None:
        """Refuse to go on with items missing, and say who should have done them."""
        count, gaps = self.plan.count, self.missing(range(self.plan.count))
        if not gaps:
            return
        marks = [path for folder in self.folders for path in folder.glob(f"{_SHARDS}*")]
        marks.sort(key=lambda path: path.stat().st_mtime_ns)
        total = int(marks[-1].name.removeprefix(_SHARDS)) if marks else 0
        shards = [Shard(number, total) for number in range(1, total + 1)]
        names = [
            f"{shard}{f' (also written 0/{total})' * (shard.number == total)}"
            for shard in shards
            if any(overlap(gap, shard.items(count)) for gap in gaps)
        ]
        raise InputError(
            f"{', '.join(str(folder.parent) for folder in self.folders)}: "
            f"{sum(map(len, gaps)):,} of {count:,} {self.plan.noun} are missing. "
            + f"Missing or unfinished: shard {', shard '.join(names)}. " * bool(names)
            + "Run the same command again to finish them."
        )

    def _usable(self) -> Iterator[range]:
        """In order, without a piece that repeats items of an earlier one."""
        covered = 0
        for items in sorted(self._found, key=lambda x: (x.start, -x.stop)):
            if items.start >= covered:
                covered = items.stop
                yield items


def overlap(first: range, second: range) -> range:
    """The items that both hold."""
    return range(max(first.start, second.start), min(first.stop, second.stop))


def begin_or_resume(out: Path, plan: Plan, overwrite: bool) -> Pieces:
    """The pieces that `out` has of this plan. Those of another are refused, or overwritten."""
    for folder, earlier in _plans_in(out):
        if changes := earlier.changes(plan):
            if not overwrite:
                raise InputError(
                    f"{out} holds an unfinished run that differs from this one: {changes}. Repeat "
                    "its options to resume it, choose another --out, or pass --overwrite."
                )
            discard(folder)
    options = json.dumps(plan.run["options"], sort_keys=True).encode()
    folder = out / f"{_PREFIX}{hashlib.sha256(options).hexdigest()[:12]}"
    if not (folder / _PLAN).exists():
        with staged(folder) as scratch:
            write_json(vars(plan), scratch / _PLAN)
    return Pieces(plan, [folder])


def collect(outs: Iterable[Path]) -> Pieces:
    """The pieces in several output folders, which must all belong to one run."""
    found: list[tuple[Path, Plan]] = []
    for out in outs:
        if not (plans := _plans_in(out)):
            raise InputError(f"{out}: holds no shards, and no other unfinished run.")
        found += plans
    first, plan = found[0]
    for folder, other in found:
        if changes := plan.changes(other):
            raise InputError(f"{first} and {folder} belong to different runs: {changes}.")
    return Pieces(plan, [folder for folder, _ in found])


def unfinished_folders(out: Path) -> list[Path]:
    """Where the runs that are under way in `out` keep their pieces."""
    return sorted(path.parent for path in out.glob(f"{_PREFIX}*/{_PLAN}"))


def discard(folder: Path) -> None:
    """Remove a folder of pieces. Another process may be doing the same."""
    (folder / _PLAN).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)


def _plans_in(out: Path) -> list[tuple[Path, Plan]]:
    return [(folder, Plan(**read_json(folder / _PLAN))) for folder in unfinished_folders(out)]


def _file_name(items: range, table: str) -> str:
    return f"{items.start:09d}-{items.stop:09d}.{table}.parquet"


def _is_sound(path: Path) -> bool:
    """A piece that was cut short, as by a broken copy, counts as missing."""
    try:
        pyarrow.parquet.read_metadata(path)
    except OSError, pa.ArrowInvalid:
        return False
    return True
