"""The program. Nothing heavy is imported until a command runs."""

import io
import sys
import warnings
from pathlib import Path
from typing import Annotated

import typer

import noisecog
from noisecog.cli import running, verbs  # noqa: F401 (importing declares the commands)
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


for command in running.COMMANDS:
    app.command()(command)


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


def main() -> None:
    """Exit with status 2 on bad input, and 1 when the system fails, as on a full disk."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # Not every terminal can show μ and σ.
        sys.stdout.reconfigure(errors="replace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="noisecog")
    except (InputError, OSError, MemoryError) as error:
        print("Error:", error, *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except Exception as error:
        from noisecog.models.own import blame

        if (mistake := blame(error)) is None:
            raise
        print("Error:", mistake, file=sys.stderr)
        sys.exit(2)
