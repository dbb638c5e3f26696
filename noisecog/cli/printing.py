"""What the commands print."""

from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.table import Table

if TYPE_CHECKING:
    import pandas as pd


def _console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def say(text: str) -> None:
    """One line, never wrapped, so that paths can be copied."""
    _console().print(text, soft_wrap=True)


def show_table(frame: "pd.DataFrame", title: str | None = None) -> None:
    """A table without its empty columns. The first column is never cut short."""
    frame = frame.loc[:, (frame != "").any()]
    table = Table(title=title, title_justify="left", title_style="bold", box=None, pad_edge=False)
    for index, name in enumerate(frame):
        table.add_column(name, no_wrap=index == 0, overflow="fold", style="cyan" * (index == 0))
    for row in frame.itertuples(index=False):
        table.add_row(*map(str, row))
    _console().print(table, "")


def show_outcome(result: Any) -> None:
    """Sum up what a verb returned."""
    if not hasattr(result, "folder"):
        say(f"Simulated {result['participant'].nunique():,} agents, {len(result):,} trials.")
        return
    statuses = result.participants["status"].value_counts()
    counts = "; ".join(f"{count:,} {status}" for status, count in statuses.items())
    say(f"Fitted {result.run['model']} to {statuses.sum():,} participants: {counts}.")
    for note in result.run["notes"]:
        say(f"Note: {note}")
    say(f"Report: {result.folder / 'report.html'}")
