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
    stages: dict[str, TaskID] = {}

    def update(label: str, planned: int, finished: int) -> None:
        if label not in stages:
            stages[label] = bars.add_task(label)
        if planned:  # A stage comes round again for each piece of a long run.
            bars.reset(stages[label], total=planned)
        bars.advance(stages[label], finished)

    with bars, listening(update):
        yield
