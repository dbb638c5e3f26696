"""What the commands print."""

import math
from pathlib import Path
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


def show_table(frame: pd.DataFrame, title: str | None = None) -> None:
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
    from noisecog.workflows.results import (
        Comparison,
        Diagnosis,
        FinishedShard,
        FitResult,
        Reproduction,
        Result,
    )

    # By name, as importing these types would load verbs that did not run.
    own = {"Checkup": _show_checkup, "DataCheck": _show_check, "Idealization": _show_idealization}
    if show := own.get(type(result).__name__):
        show(result)
        return
    if isinstance(result, FinishedShard):
        say(f"Finished shard {result.shard} in {result.folder}.")
        return
    if not isinstance(result, Result):
        say(f"Simulated {result['participant'].nunique():,} agents, in {len(result):,} rows.")
        return
    if isinstance(result, FitResult):
        _show_statuses(result, result.participants["status"].value_counts(), "participants")
        if result.shares is not None and len(result.shares):
            _show_shares(result)
        if result.group is not None:
            say("Group effects on the unconstrained scale, with 90% intervals:")
            numbers = result.group[["estimate", "low", "high"]].map(_figures)
            show_table(result.group[["parameter", "term"]].join([numbers, result.group["status"]]))
    elif isinstance(result, Comparison):
        _show_comparison(result)
    elif isinstance(result, Diagnosis):
        say(f"Measured {len(result.participants):,} participants. Medians:")
        medians = result.comparison.set_index("statistic")[:4].select_dtypes(float)
        show_table(medians.map(_figures).reset_index())
    elif isinstance(result, Reproduction):
        findings = result.findings
        say(f"{findings['holds'].sum()} of {len(findings)} findings hold.")
        for row in findings[~findings["holds"]].itertuples():
            say(f"Does not hold: {row.finding}: {row.measured}.")
    else:
        _show_recovery(result)
    for note in result.run["notes"]:
        say(f"Note: {note}")
    say(f"Report: {Path(result.folder or '', 'report.html')}")


def _show_check(found: Any) -> None:
    from noisecog.workflows.candidates import describe

    people, files = found.participants, found.files

    def span(counts: pd.Series) -> str:
        return " to ".join(f"{x:,}" for x in sorted({counts.min(), counts.max()}))

    origin = files[0] if len(files) == 1 else f"{len(files):,} files"
    say(f"Read {len(found.trials):,} rows from {origin}.")
    say(
        f"{people['participant'].nunique():,} participants, each with {span(people['blocks'])} "
        f"blocks and {span(people['trials'])} trials.\n"
    )
    show_table(found.columns)
    if others := [
        x
        for x in found.trials
        if x not in (*found.columns["role"], "participant", "block", "trial")
    ]:
        say(f"Carried along: {', '.join(others)}")
    shown = (f"{x:.4g}" if isinstance(x, float) else describe(x) for x in found.settings.values())
    say(f"Settings: {', '.join(map('{}={}'.format, found.settings, shown, strict=True))}")
    for status, names in people.query("status != 'ok'").groupby("status")["participant"]:
        listed = ", ".join(map(str, names[:10])) + ", …" * (len(names) > 10)
        say(f"{len(names):,} with {status}: {listed}")
    for note in found.notes:
        say(f"Note: {note}")


def _show_checkup(found: Any) -> None:
    say(", ".join(f"{name} {version}" for name, version in found.versions.items()))
    say(f"Precision: {found.precision}\n")
    show_table(found.devices)
    for advice in found.advice:
        say(advice)
    if (models := found.models) is None:
        return
    say("Agents a second, and the share of agents whose numbers are the CPU's but for rounding:")
    shown = models[["model", "work"]].assign(
        cpu=models["cpu_per_second"].map("{:,.0f}".format),
        device=models["device_per_second"].map("{:,.0f}".format),
        ratio=models["ratio"].map("{:.1f}".format),
        same=models["same"].map("{:.0%}".format),
        agrees=models["agrees"].map({True: "yes", False: "NO"}),
    )
    show_table(shown)
    if not models["agrees"].all():
        say("This device's results differ from the CPU's. Use --device cpu for those models.")
        raise SystemExit(1)
    say("Every model agrees with the CPU.")


def _show_idealization(result: Any) -> None:
    say(f"Features: {', '.join(result.features[:30])}{', …' * (len(result.features) > 30)}")
    say("The modelled learner's accuracy on held-out items, with 90% intervals for the gain:")
    show_table(result.gains.set_index("method").map("{:.3f}".format).reset_index())
    for note in result.notes:
        say(f"Note: {note}")
    say(
        f"Wrote {len(result.items):,} items to {result.path}. Method: {result.method}. "
        f"Predicted gain: {100 * result.gain:+.1f} percentage points."
    )


def _show_statuses(result: Any, statuses: pd.Series, noun: str) -> None:
    counts = "; ".join(f"{count:,} {status}" for status, count in statuses.items())
    say(f"Fitted {result.run['model']} to {statuses.sum():,} {noun}: {counts}.")


def _show_shares(result: Any) -> None:
    say("The cohort's shares of variability, with 90% intervals:")
    shares = result.shares.drop(columns="participants")
    show_table(shares.assign(**shares[["share", "low", "high"]].map("{:.0%}".format)))
    for pair in result.separation.query("told_apart in ('no', 'partly')").itertuples():
        verb = "cannot" if pair.told_apart == "no" else "can only partly"
        say(f"These data {verb} tell {pair.first} from {pair.second}.")


def _show_comparison(result: Any) -> None:
    troubled = (result.participants["status"] != "ok").sum()
    say(f"Compared the models on {result.run['compared']:,} participants; {troubled:,} are not ok.")
    models = result.models.sort_values("frequency", ascending=False).set_index("model")
    shares = models[["frequency", "protected_exceedance"]].map("{:.3f}".format)
    show_table(shares.join(models["best_for"]).reset_index())
    for name, twins in result.pairs.query("not told_apart").groupby("model", sort=False):
        say(f"One person's data cannot tell {name} from {', '.join(twins['other'])}.")


def _show_recovery(result: Any) -> None:
    statuses = result.statuses.groupby("status")["agents"].sum().sort_values(ascending=False)
    if result.confusion is not None:
        say("The share of each model's agents (rows) that each model wins:")
        rows = list(result.confusion.columns[: result.confusion.columns.get_loc("fitted")])
        shares = result.confusion.pivot_table("share", rows, "fitted", sort=False)
        show_table(shares.map("{:.0%}".format).reset_index())
        return
    _show_statuses(result, statuses, "agents")
    summary, swept = result.summary, list(result.run["conditions"][0]["swept"])
    if summary.empty:
        return
    if swept:
        names = summary["parameter"].unique()
        for _, rows in summary.groupby("condition"):
            where = ", ".join(f"{name}={rows[name].iloc[0]}" for name in swept)
            found = rows.set_index("parameter")["spearman"].reindex(names)
            say(f"{where}: {'  '.join(f'{x:5.2f}' for x in found).replace('nan', '  –')}")
        say(f"These are the rank correlations of {', '.join(names)}.")
    else:
        measures = summary[["spearman", "bias", "rmse", "coverage"]].map(_figures)
        show_table(summary[["parameter"]].join([measures, summary["measured"]]))


def _figures(value: float) -> str:
    return "" if math.isnan(value) else f"{value:.3g}"
