"""The command that designs a training set."""

from pathlib import Path
from typing import Annotated

import typer

from noisecog.cli.options import Columns, Missing, Overwrite, Seed, given, tables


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
    seed: Seed = 0,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
) -> None:
    """Write the training set that best teaches people to classify, and predict the gain."""
    from noisecog.cli.app import _execute

    _execute(
        "idealize",
        **given(data=data, out=out, gains=gains, label=label, features=features, missing=missing),
        **given(method=method, size=size, shrink=shrink, weigh=weigh, seed=seed),
        **given(sensitivity=sensitivity, threshold=threshold, overwrite=overwrite),
        **tables(column=columns),
    )
