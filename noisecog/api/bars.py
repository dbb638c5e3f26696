"""Progress bars, in a terminal or a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    SpinnerColumn,
    TaskID,
    TimeRemainingColumn,
)

from noisecog.engine.progress import listening


@contextmanager
def progress_bars(wanted: bool | None) -> Iterator[None]:
    """Show one bar for each stage of the work. None means: if someone is watching."""
    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter if wanted is None else wanted):
        yield
        return
    bars = Progress(
        SpinnerColumn(finished_text="✓"),
        "{task.description}",
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        refresh_per_second=5,
    )
    stages: dict[str, tuple[TaskID, int]] = {}

    def update(label: str, planned: int, finished: int) -> None:
        task, total = stages.get(label) or (bars.add_task(label), 0)
        stages[label] = task, total + planned
        bars.update(task, total=total + planned, advance=finished)

    with bars, listening(update):
        yield
