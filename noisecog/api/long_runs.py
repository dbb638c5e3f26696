"""What `fit`, `recover` and `compare` share: resuming, shards and hosts, and the saved result."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from importlib import import_module
from pathlib import Path
from typing import Any, Self

from noisecog.api.bars import progress_bars
from noisecog.api.placing import placed
from noisecog.core.errors import InputError
from noisecog.core.model import Model
from noisecog.data.writing import Out, as_path
from noisecog.engine.shards import Shard, join_hosts, leave_hosts, read_shard
from noisecog.models import MODELS, AnyModel, get_model
from noisecog.workflows import folders
from noisecog.workflows.jobs import Job, in_memory, work
from noisecog.workflows.pieces import Pieces, begin_or_resume, collect, discard, unfinished_folders
from noisecog.workflows.results import KINDS, RUN, FinishedShard, Result

# Named, not imported, as a run should load only its own verb's, and matplotlib only for a report.
_ENDINGS = {"fit": "fit", "recover": "recovery", "compare": "comparison"}


@dataclass(frozen=True)
class LongRun:
    """Where a run goes, and which part of it falls to this process."""

    folder: Path | None
    overwrite: bool
    shard: Shard | None
    has_hosts: bool

    @classmethod
    def begin(
        cls,
        kind: type[Result],
        out: Out,
        overwrite: bool,
        shard: str | None,
        coordinator: str | None,
        process: str | None,
    ) -> Self:
        """Check the destination and meet any other hosts, which must precede all JAX work."""
        if process is not None and coordinator is None:
            raise InputError("--process needs --coordinator. For a job array, use --shard.")
        if shard is not None and coordinator is not None:
            raise InputError("Give --shard or --coordinator, not both.")
        if out is None and (shard, coordinator) != (None, None):
            raise InputError("Work that is shared out needs a folder: give out.")
        folder = folders.destination(out, kind, overwrite)
        if coordinator is not None:
            return cls(folder, overwrite, join_hosts(coordinator, process), has_hosts=True)
        return cls(folder, overwrite, None if shard is None else read_shard(shard), has_hosts=False)

    def complete(
        self, job: Job, model: Model | None, progress: bool | None
    ) -> Result | FinishedShard:
        """Do what is missing of this process's part. Whoever has the whole makes the result."""
        folder, shard = self.folder, self.shard
        if folder is None:
            with progress_bars(progress):
                pieces = in_memory(job)
            return _finish(pieces)

        with _resumable(folder):
            pieces = begin_or_resume(folder, job.plan, self.overwrite)
            if shard:
                pieces.mark(shard)
            with progress_bars(progress):
                work(job, pieces, shard or Shard())
            if self.has_hosts:
                leave_hosts()
            if shard and not (self.has_hosts and shard.number == 1):
                return FinishedShard(shard, folder)
            return _publish(Pieces(job.plan, pieces.folders), model, folder, self.overwrite)


@placed
def merge(
    folders: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    out: Out = None,
    overwrite: bool = False,
    model: AnyModel | None = None,
) -> Any:
    """Join the shards of a long run into the result that one process would give.

    Args:
        folders: The `out` folder of the shards, or several if they wrote to different ones.
        out: Where the result goes; by default the first folder. Only there are pieces removed.
        overwrite: Replace an earlier run in `out`.
        model: The fitted model, if it is your own and the only one.

    Raises:
        InputError: A shard is missing, or belongs to another run. The message names it.
    """
    given = [folders] if isinstance(folders, str | os.PathLike) else folders
    sources = [as_path(folder) for folder in given]
    if not sources:
        raise InputError("merge needs at least one folder.")
    for source in sources:
        if (source / RUN).exists() and not unfinished_folders(source):
            raise InputError(f"{source} holds a finished run, so there is nothing to merge.")
    pieces, folder = collect(sources), as_path(out or sources[0])
    run = pieces.plan.run
    is_of_one = "model" in run and "pair" not in run.get("conditions", [{}])[0]
    is_own = is_of_one and (run["model"] not in MODELS or "model checksum" in str(run["options"]))
    if is_own and (model is None or get_model(model).name != run["model"]):
        raise InputError(f"{run['model']} is not built in. Give it, or its file, as --model.")
    with _resumable(folder):
        found = get_model(model or run["model"]) if is_of_one else None
        return _publish(pieces, found, folder, overwrite)


def _finish(pieces: Pieces) -> Result:
    name = _ENDINGS[pieces.plan.run["verb"]]
    return import_module(f"noisecog.workflows.{name}_summary").finish(pieces)


def _publish(pieces: Pieces, model: Model | None, folder: Path, overwrite: bool) -> Result:
    verb = pieces.plan.run["verb"]
    pieces.require_complete()
    folders.check_destination(folder, KINDS[verb], overwrite)
    workroom = begin_or_resume(folder, pieces.plan, overwrite).folders[0]
    result = _finish(pieces)
    report = import_module(f"noisecog.report.{_ENDINGS[verb]}_report")
    folders.save(result, folder, report.write(result, model), overwrite)
    discard(workroom)
    return replace(result, folder=folder, large=folders.open_large(KINDS[verb], folder))


@contextmanager
def _resumable(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        error.add_note(f"({folder}). Finished work is kept: run the same command again to resume.")
        raise
