"""The commands. Nothing heavy is imported until one of them runs."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import noisecog
from noisecog.cli.idealize import idealize
from noisecog.cli.options import (
    By,
    Columns,
    Coordinator,
    Design,
    Files,
    Folder,
    Log,
    Missing,
    ModelName,
    ModelNames,
    Overwrite,
    Preset,
    Priors,
    Process,
    Seed,
    Shard,
    Timing,
    Values,
    common_options,
    given,
    repeatable,
    tables,
)
from noisecog.core.errors import InputError

app = typer.Typer(
    help="Simulate, fit, recover and compare models of noise in cognition, many agents at once.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
public_data = typer.Typer(help="Public data sets.", no_args_is_help=True)
app.add_typer(public_data, name="data")


def _print_version(wanted: bool) -> None:
    if wanted:
        print(noisecog.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


@app.command()
def demo(
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, noisecog-demo.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Simulate a cohort, fit it, and write the report."""
    _execute("demo", out=out, seed=seed, overwrite=overwrite)


@app.command()
def models(
    model: Annotated[str | None, typer.Argument(help="A model to describe.")] = None,
) -> None:
    """List the models, or one model's parameters, settings and signals."""
    from noisecog.cli.printing import say, show_table

    table = noisecog.list_models(model)
    if model is None:
        show_table(table)
        return
    found = noisecog.get_model(model)
    say(f"{found.summary}. {found.citation}.\n")
    for kind, rows in table.groupby("kind", sort=False):
        show_table(rows.drop(columns="kind"), title=kind.capitalize())


@app.command()
def simulate(
    model: ModelName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .csv or .csv.gz file.")],
    agents: Annotated[int, typer.Option(metavar="N", help="How many agents.")] = 100,
    design: Design = None,
    statistics: Annotated[
        str | None,
        typer.Option(metavar="NAMES", help="Keep only these statistics of each series, or `all`."),
    ] = None,
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
) -> None:
    """Simulate agents, and write a table that `fit` and `diagnose` read."""
    common = common_options(seed, preset, values, priors, columns, missing, overwrite) | given(
        statistics=statistics
    )
    _execute("simulate", model=model, out=out, agents=agents, design=design, **common)


@app.command()
def check(
    model: ModelName,
    data: Files,
    by: By = None,
    preset: Preset = None,
    values: Values = None,
    columns: Columns = None,
    missing: Missing = None,
    timing: Timing = None,
    log: Log = False,
) -> None:
    """Show how data are understood, without fitting."""
    options = given(by=by, preset=preset, missing=missing, timing=timing, log=log)
    _execute("check", model=model, data=data, **options, **tables(set=values, column=columns))


@app.command()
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
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Fit a model to every participant, and write the estimates and a report."""
    common = common_options(seed, preset, values, priors, columns, missing, overwrite)
    common |= given(shard=shard, coordinator=coordinator, process=process)
    common |= given(
        group=group,
        participants=participants,
        by=by,
        timing=timing,
        log=log,
        split_half=split_half,
        estimator=estimator,
    )
    _execute("fit", model=model, data=data, out=out, **common)


@app.command()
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
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Fit simulated agents, to learn which parameters, or models, a design tells apart."""
    options = common_options(seed, preset, values, priors, columns, missing, overwrite)
    options |= tables(simulate_with=simulate_with, fit_with=fit_with, sweep=sweep)
    options |= given(design=design, agents_from=agents_from, fit_model=fit_model, modes=modes)
    options |= given(shard=shard, coordinator=coordinator, process=process)
    _execute("recover", model=model, out=out, agents=agents, **options)


@app.command()
def compare(
    models: ModelNames,
    data: Annotated[list[Path], repeatable("--data", "DATA", "The trials.")],
    out: Folder,
    held_out: Annotated[bool, typer.Option(help="Predict each block from the others.")] = True,
    timing: Timing = None,
    log: Log = False,
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Weigh models against each other, for each participant and for the population."""
    options = common_options(seed, preset, values, priors, columns, missing, overwrite)
    options |= given(shard=shard, coordinator=coordinator, process=process)
    _execute(
        "compare",
        models=models,
        data=data,
        out=out,
        held_out=held_out,
        timing=timing,
        log=log,
        **options,
    )


@app.command()
def diagnose(
    data: Files,
    out: Folder,
    log: Log = False,
    rounded: Annotated[
        bool, typer.Option("--rounded", help="Round responses, to measure random generation too.")
    ] = False,
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles of each series.")] = 200,
    seed: Seed = 0,
    columns: Columns = None,
    missing: Missing = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the noise in series of responses: 1/f noise, heavy tails, clustering."""
    options = {
        "log": log,
        "rounded": rounded,
        "shuffles": shuffles,
        "missing": missing,
        **tables(column=columns),
    }
    _execute("diagnose", data=data, out=out, seed=seed, overwrite=overwrite, **options)


app.command()(idealize)


@app.command()
def reproduce(
    out: Folder,
    study: Annotated[
        str | None, typer.Argument(help="Such as sanborn-2025; by default all.")
    ] = None,
    data: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder of public data sets.")
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Recompute a paper's findings, and say which hold."""
    _execute("reproduce", study=study, out=out, data=data, seed=seed, overwrite=overwrite)


@app.command()
def merge(
    folders: Annotated[list[Path], typer.Argument(help="Where the shards were written.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="By default, the first of those folders.")
    ] = None,
    model: Annotated[
        str | None, typer.Option(metavar="FILE", help="The model, if it is your own.")
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Join the shards of a long run, or name those that are missing."""
    _execute("merge", folders=folders, out=out, model=model, overwrite=overwrite)


@app.command()
def run(
    config: Annotated[Path, typer.Argument(help="A TOML file with a command and its options.")],
    out: Annotated[Path | None, typer.Option(help="Write here instead.")] = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Do what a config file says."""
    from noisecog.cli.cache import use_compilation_cache
    from noisecog.cli.printing import show_outcome

    use_compilation_cache()
    overrides = given(out=out, overwrite=overwrite)
    overrides |= given(shard=shard, coordinator=coordinator, process=process)
    show_outcome(noisecog.run(config, **overrides))


@public_data.command()
def fetch(
    name: Annotated[str, typer.Argument(help="Such as bird.")],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Copy it here, as DIR/NAME.")
    ] = None,
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Another address for the same files.")
    ] = None,
) -> None:
    """Download a data set from its authors, check it, and print its citation."""
    print(f"The data are in {noisecog.data.fetch(name, out, mirror=mirror)}")


@public_data.command("list")
def list_data() -> None:
    """Name the data sets that can be fetched."""
    from noisecog.data.public import DATA_SETS

    for name, found in DATA_SETS.items():
        print(f"{name}: {found.summary}. {found.citation}")


def _execute(command: str, **options: Any) -> None:
    from noisecog.api.config import call
    from noisecog.cli.cache import use_compilation_cache
    from noisecog.cli.printing import show_outcome

    use_compilation_cache()
    show_outcome(call(command, options))


def main() -> None:
    """Exit with status 2 on bad input, and 1 when the system fails, as on a full disk."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show μ and σ.
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="noisecog")
    except (InputError, OSError) as error:
        print("Error:", error, *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        from noisecog.models.own import blame

        if (mistake := blame(error)) is None:
            raise
        print("Error:", mistake, file=sys.stderr)
        sys.exit(2)
