"""The commands that hand their options to the Python function of the same name."""

from pathlib import Path
from typing import Annotated

import typer

from noisecog.cli.options import (
    CLUSTER,
    COMMON,
    By,
    Design,
    Files,
    Folder,
    Log,
    ModelName,
    ModelNames,
    Timing,
    repeatable,
)
from noisecog.cli.running import verb


@verb("seed", "overwrite")
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, noisecog-demo.")
    ] = None,
) -> None:
    """Simulate a cohort, fit it, and write the report."""


@verb(*COMMON)
def simulate(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .csv.gz file.")],
    agents: Annotated[int, typer.Option(metavar="N", help="How many agents.")] = 100,
    design: Design = None,
    statistics: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Keep only these statistics of each series, or `all`."),
    ] = None,
) -> None:
    """Simulate agents, and write a table that `fit` and `diagnose` read."""


@verb("preset", "set", "column", "missing")
def check(
    model: ModelName,
    data: Files,
    by: By = None,
    timing: Timing = None,
    log: Log = False,
) -> None:
    """Show how data are understood, without fitting."""


@verb(*COMMON, *CLUSTER)
def fit(
    model: ModelName,
    data: Files,
    out: Folder,
    group: Annotated[
        str | None,
        typer.Option(metavar="FORMULA", help='Fit a hierarchy, as in "~ diagnosis + anxiety".'),
    ] = None,
    participants: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Covariates, with a row per participant.")
    ] = None,
    by: By = None,
    timing: Timing = None,
    log: Log = False,
    split_half: Annotated[
        bool, typer.Option("--split-half", help="Fit each half too, for the reliability.")
    ] = False,
    estimator: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Reuse the training of an earlier fit.")
    ] = None,
) -> None:
    """Fit a model to every participant, and write the estimates and a report."""


@verb(*COMMON, *CLUSTER)
def recover(
    model: ModelNames,
    out: Folder,
    agents: Annotated[int, typer.Option(metavar="N", help="How many agents a condition.")] = 1000,
    design: Design = None,
    agents_from: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy the people of an earlier fit.")
    ] = None,
    simulate_with: Annotated[
        list[str] | None,
        repeatable(
            "--simulate-with",
            "NAME=VALUE",
            'For the agents alone: a value, or a range such as "noise_sd=uniform(2, 9)".',
        ),
    ] = None,
    fit_with: Annotated[
        list[str] | None,
        repeatable("--fit-with", "NAME=VALUE", "For the fit alone: a value or a prior."),
    ] = None,
    fit_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fit another model than was simulated.")
    ] = None,
    sweep: Annotated[
        list[str] | None,
        repeatable("--sweep", "NAME=A,B", "Try each value, as in trials=25,50,100."),
    ] = None,
    modes: Annotated[bool, typer.Option("--modes", help="Find each agent's mode too.")] = False,
) -> None:
    """Fit simulated agents, to learn which parameters, or models, a design tells apart."""


@verb(*COMMON, *CLUSTER)
def compare(
    models: ModelNames,
    data: Annotated[list[Path], repeatable("--data", "DATA", "The trials.")],
    out: Folder,
    held_out: Annotated[bool, typer.Option(help="Predict each block from the others.")] = True,
    timing: Timing = None,
    log: Log = False,
) -> None:
    """Weigh models against each other, for each participant and for the population."""


@verb("seed", "column", "missing", "overwrite")
def diagnose(
    data: Files,
    out: Folder,
    log: Log = False,
    rounded: Annotated[
        bool, typer.Option("--rounded", help="Round responses, to measure random generation too.")
    ] = False,
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles of each series.")] = 200,
) -> None:
    """Measure the noise in series of responses: 1/f noise, heavy tails, clustering."""


@verb("seed", "column", "missing", "overwrite")
def idealize(
    data: Annotated[list[Path], typer.Argument(help="Files with a row for each labelled item.")],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv file for the training set.")],
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The classes, if not called label.")
    ] = None,
    features: Annotated[
        str | None, typer.Option(metavar="A,B,…", help="By default, all numbers except IDs.")
    ] = None,
    method: Annotated[
        str, typer.Option(metavar="NAME", help="relabel, shrink, gradient, or the best of them.")
    ] = "best",
    size: Annotated[int | None, typer.Option(metavar="N", help="Keep only so many items.")] = None,
    sensitivity: Annotated[
        float, typer.Option(help="How fast the learner's similarity falls, for each SD.")
    ] = 2.0,
    threshold: Annotated[
        float, typer.Option(help="How many retrievals must lead for the learner to answer.")
    ] = 3.0,
    shrink: Annotated[float, typer.Option(help="What that method leaves of the SDs.")] = 0.25,
    weigh: Annotated[
        str, typer.Option(metavar="WHAT", help="Count all classes the same, or all items.")
    ] = "classes",
    gains: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the predicted gains here too.")
    ] = None,
) -> None:
    """Write the training set that best teaches people to classify, and predict the gain."""


@verb("seed", "overwrite")
def reproduce(
    out: Folder,
    study: Annotated[
        str | None, typer.Argument(help="Such as sanborn-2025; by default all.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of public data sets.")
    ] = None,
) -> None:
    """Recompute a paper's findings, and say which hold."""


@verb("overwrite")
def merge(
    folders: Annotated[list[Path], typer.Argument(help="Where the shards were written.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, the first of those folders.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="The model, if it is your own.")
    ] = None,
) -> None:
    """Join the shards of a long run, or name those that are missing."""


@verb("overwrite", *CLUSTER)
def run(
    config: Annotated[Path, typer.Argument(help="A TOML file with a command and its options.")],
    out: Annotated[Path | None, typer.Option(help="Write here instead.")] = None,
) -> None:
    """Do what a config file says."""


@verb()
def doctor(
    models: Annotated[
        list[str] | None, typer.Argument(metavar="[MODEL]...", help="Check only these.")
    ] = None,
    check: Annotated[
        bool, typer.Option("--check", help="Compare every model with the CPU, and time both.")
    ] = False,
) -> None:
    """Name the versions and devices, and say when a GPU is present but unused."""
