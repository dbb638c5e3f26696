"""The commands. Nothing heavy is imported until one of them runs."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated, Any

import typer

import noisecog
from noisecog.core.errors import InputError

app = typer.Typer(
    help="Simulate, fit, recover and compare models of noise in cognition, many agents at once.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)


def _pairs(name: str, form: str, text: str) -> Any:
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
    _pairs(
        "--set",
        "NAME=VALUE",
        "A setting, or a parameter to hold fixed; `noisecog models MODEL` lists them.",
    ),
]
Priors = Annotated[
    list[str] | None,
    _pairs("--prior", "NAME=PRIOR", 'Another prior, such as "volatility_mean=beta(2, 5)".'),
]
Columns = Annotated[
    list[str] | None,
    _pairs("--column", "ROLE=HEADER", "A column with another name, such as response=bucket."),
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
    overwrite: Overwrite = False,
) -> None:
    """Simulate agents, and write a table that `fit` and `diagnose` read."""
    common = _common(seed, preset, values, priors, columns, overwrite) | _given(
        statistics=statistics
    )
    _execute("simulate", model=model, out=out, agents=agents, design=design, **common)


@app.command()
def fit(
    model: ModelName,
    data: Annotated[
        list[Path], typer.Argument(help="Tidy CSV files, or the bird task's data.mat.")
    ],
    out: Folder,
    group: Annotated[
        str | None,
        typer.Option(metavar="FORMULA", help='Fit a hierarchy, as in "~ diagnosis + anxiety".'),
    ] = None,
    participants: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Covariates, with a row per participant.")
    ] = None,
    by: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Fit each session or condition apart.")
    ] = None,
    split_half: Annotated[
        bool, typer.Option("--split-half", help="Fit each half too, for the reliability.")
    ] = False,
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Fit a model to every participant, and write the estimates and a report."""
    common = _common(seed, preset, values, priors, columns, overwrite)
    common |= _given(shard=shard, coordinator=coordinator, process=process)
    common |= _given(group=group, participants=participants, by=by, split_half=split_half)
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
        _pairs(
            "--simulate-with",
            "NAME=VALUE",
            'For the agents alone: a value, or a range such as "noise_sd=uniform(2, 9)".',
        ),
    ] = None,
    fit_with: Annotated[
        list[str] | None,
        _pairs("--fit-with", "NAME=VALUE", "For the fit alone: a value or a prior."),
    ] = None,
    fit_model: Annotated[
        str | None, typer.Option(metavar="MODEL", help="Fit another model than was simulated.")
    ] = None,
    sweep: Annotated[
        list[str] | None, _pairs("--sweep", "NAME=A,B", "Try each value, as in trials=25,50,100.")
    ] = None,
    modes: Annotated[bool, typer.Option("--modes", help="Find each agent's mode too.")] = False,
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Fit simulated agents, to learn which parameters, or models, a design tells apart."""
    options = _common(seed, preset, values, priors, columns, overwrite)
    options |= _tables(simulate_with=simulate_with, fit_with=fit_with, sweep=sweep)
    options |= _given(design=design, agents_from=agents_from, fit_model=fit_model, modes=modes)
    options |= _given(shard=shard, coordinator=coordinator, process=process)
    _execute("recover", model=model, out=out, agents=agents, **options)


@app.command()
def compare(
    models: ModelNames,
    data: Annotated[list[Path], _pairs("--data", "DATA", "The trials.")],
    out: Folder,
    held_out: Annotated[bool, typer.Option(help="Predict each block from the others.")] = True,
    seed: Seed = 0,
    preset: Preset = None,
    values: Values = None,
    priors: Priors = None,
    columns: Columns = None,
    overwrite: Overwrite = False,
    shard: Shard = None,
    coordinator: Coordinator = None,
    process: Process = None,
) -> None:
    """Weigh models against each other, for each participant and for the population."""
    options = _common(seed, preset, values, priors, columns, overwrite)
    options |= _given(shard=shard, coordinator=coordinator, process=process)
    _execute("compare", models=models, data=data, out=out, held_out=held_out, **options)


@app.command()
def diagnose(
    data: Annotated[list[Path], typer.Argument(help="Tidy CSV files with a response column.")],
    out: Folder,
    log: Annotated[bool, typer.Option("--log", help="Take logarithms, as suits times.")] = False,
    rounded: Annotated[
        bool, typer.Option("--rounded", help="Round responses, to measure random generation too.")
    ] = False,
    shuffles: Annotated[int, typer.Option(metavar="N", help="Shuffles of each series.")] = 200,
    seed: Seed = 0,
    columns: Columns = None,
    overwrite: Overwrite = False,
) -> None:
    """Measure the noise in series of responses: 1/f noise, heavy tails, clustering."""
    options = {"log": log, "rounded": rounded, "shuffles": shuffles, **_tables(column=columns)}
    _execute("diagnose", data=data, out=out, seed=seed, overwrite=overwrite, **options)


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
    overrides = _given(out=out, overwrite=overwrite)
    overrides |= _given(shard=shard, coordinator=coordinator, process=process)
    show_outcome(noisecog.run(config, **overrides))


def _given(**options: Any) -> dict[str, Any]:
    return {name: x for name, x in options.items() if x is not None and x is not False}


def _common(
    seed: int, preset: str | None, values: Values, priors: Priors, columns: Columns, overwrite: bool
) -> dict[str, Any]:
    tables = _tables(set=values, prior=priors, column=columns)
    return {"seed": seed, "preset": preset, "overwrite": overwrite, **tables}


def _tables(**pairs: list[str] | None) -> dict[str, dict[str, str]]:
    return {name: _split(name.replace("_", "-"), given or []) for name, given in pairs.items()}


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
