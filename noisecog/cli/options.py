"""The options that commands share, and their way to a verb's arguments."""

from pathlib import Path
from typing import Annotated, Any

import typer

from noisecog.core.errors import InputError


def repeatable(name: str, form: str, text: str) -> Any:
    return typer.Option(name, metavar=form, help=f"{text} Repeatable.")


ModelName = Annotated[
    str, typer.Argument(metavar="MODEL", help="See `noisecog models`; or a .py file.")
]
ModelNames = Annotated[
    list[str],
    typer.Argument(metavar="MODEL...", help="Each may have options, as in cbf:noise_df=4."),
]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Preset = Annotated[str | None, typer.Option(metavar="NAME", help="Follow a published procedure.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace an earlier result.")]
Folder = Annotated[Path, typer.Option(metavar="DIR", help="Folder for the tables and the report.")]
Design = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Trials to play instead of the model's task.")
]
Values = Annotated[
    list[str] | None,
    repeatable(
        "--set",
        "NAME=VALUE",
        "A setting, or a parameter to hold fixed; `noisecog models MODEL` lists them.",
    ),
]
Priors = Annotated[
    list[str] | None,
    repeatable("--prior", "NAME=PRIOR", 'Another prior, such as "volatility_mean=beta(2, 5)".'),
]
Columns = Annotated[
    list[str] | None,
    repeatable("--column", "ROLE=HEADER", "A column with another name, such as response=bucket."),
]


_CLUSTERS = "Job arrays and clusters"
Shard = Annotated[
    str | None,
    typer.Option(
        metavar="I/N",
        help="Do one part of the work, for `merge` to join.",
        rich_help_panel=_CLUSTERS,
    ),
]
Coordinator = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        help="Share the work among processes that meet here.",
        rich_help_panel=_CLUSTERS,
    ),
]
Process = Annotated[
    str | None,
    typer.Option(
        metavar="I/N",
        help="Which of them this is, from 0, unless the cluster can tell.",
        rich_help_panel=_CLUSTERS,
    ),
]


Files = Annotated[list[Path], typer.Argument(help="Files of trials, folders of them, or patterns.")]
Missing = Annotated[
    list[str] | None,
    repeatable(
        "--missing", "CODE", "Marks a missing value, as in -999, or response=0 for one column."
    ),
]
Timing = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Whether a response came before or after its row's outcome."),
]
Log = Annotated[bool, typer.Option("--log", help="Take logarithms of responses, as suits times.")]
By = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Fit each session or condition apart.")
]


Device = Annotated[
    str | None, typer.Option(metavar="NAME", help="cpu, gpu or tpu, or one such as gpu:1.")
]
Precision = Annotated[str | None, typer.Option(metavar="TYPE", help="float32 or float64.")]

SHARED: dict[str, tuple[Any, Any]] = {
    "seed": (Seed, 0),
    "preset": (Preset, None),
    "set": (Values, None),
    "prior": (Priors, None),
    "column": (Columns, None),
    "missing": (Missing, None),
    "overwrite": (Overwrite, False),
    "shard": (Shard, None),
    "coordinator": (Coordinator, None),
    "process": (Process, None),
    "device": (Device, None),
    "precision": (Precision, None),
}
"""The declaration and default of each option that a command can ask for by name."""
COMMON = ("seed", "preset", "set", "prior", "column", "missing", "overwrite")
CLUSTER = ("shard", "coordinator", "process")
_PAIRS = ("set", "prior", "column", "simulate_with", "fit_with", "sweep")


def as_in_a_config(options: dict[str, Any]) -> dict[str, Any]:
    """With each repeated NAME=VALUE as a table."""
    return {
        name: _split(name.replace("_", "-"), x) if name in _PAIRS else x
        for name, x in options.items()
    }


def _split(option: str, pairs: list[str]) -> dict[str, str]:
    table = {}
    for pair in pairs:
        name, equals, value = (part.strip() for part in pair.partition("="))
        if not (name and equals and value):
            raise InputError(f"--{option} takes NAME=VALUE, not {pair!r}.")
        if name in table:
            raise InputError(f"--{option} gives {name} twice.")
        table[name] = value
    return table
