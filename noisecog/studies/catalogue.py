"""The studies by name, and running them."""

from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.errors import InputError, unknown
from noisecog.data.reading import Reading
from noisecog.data.table import Table, read_table
from noisecog.engine.progress import announce
from noisecog.report.drawing import styled
from noisecog.report.page import Files, Page
from noisecog.studies.study import SURE, Finding, Part, Study
from noisecog.workflows.records import describe_run
from noisecog.workflows.results import Reproduction

STUDIES = (
    "bayesian-judgment",
    "beck-2012",
    "castillo-2024",
    "chen-piray-2026",
    "giguere-love-2013",
    "noise-sources",
    "piray-daw-2021",
    "sanborn-2025",
    "spicer-2022",
    "zhu-2022",
)
"""Each is the `STUDY` of the module with its name."""


class _Section(NamedTuple):
    study: Study
    title: str
    credit: str
    findings: list[Finding]
    images: list[str]


def reproduce(name: str | None, folder: Path | None, seed: int) -> tuple[Reproduction, Files]:
    """One study or all, and the report. Parts whose data are absent are left out, and named."""
    if name is not None and name not in STUDIES:
        raise unknown("study", name, STUDIES)
    modules = (f"{__package__}.{x.replace('-', '_')}" for x in STUDIES if name in (None, x))
    studies: list[Study] = [import_module(module).STUDY for module in modules]
    parts = [(study, part) for study in studies for part in study.parts]
    needed = {str(part.data): part.data for _, part in parts if part.data}
    tables = {
        key: read_table(paths, file.columns, [], Reading(missing=("none",)))
        for key, file in needed.items()
        if folder and (paths := file.find(folder))
    }
    if folder and needed and not tables:
        raise InputError(f"{folder}: has none of the data files, such as {next(iter(needed))}.")

    page, sections, notes = Page(), [], []
    announce("Findings", planned=len(parts))
    for study, part in parts:
        if part.data and str(part.data) not in tables:
            notes.append(f"Left out “{part.title}”, which needs {part.data} under --data.")
        else:
            with styled():
                findings, drawn = _run(part, seed, tables.get(str(part.data)))
                images = []
                for figure in [drawn] if isinstance(drawn, Figure) else drawn or []:
                    images.append(f"{study.name}-{len(page.figures) + 1}")
                    page.add(images[-1], figure)
            credit = part.data.credit if part.data else ""
            sections.append(_Section(study, part.title, credit, findings, images))
        announce("Findings", finished=1)

    rows = [(x.study.name, *finding) for x in sections for finding in x.findings]
    found = pd.DataFrame(rows, columns=["study", *Finding._fields]).astype({"holds": bool})
    inputs = [source for table in tables.values() for source in table.inputs]
    options = {"study": name, "seed": seed}
    run = describe_run("reproduce", options, **options, inputs=inputs, notes=notes)
    files = page.render("reproduce.html", run=run, sections=sections, findings=found, sure=SURE)
    return Reproduction(found, run=run), files


def _run(part: Part, seed: int, table: Table | None) -> tuple[list[Finding], Any]:
    if table is None:
        return part.run(seed, None)
    try:
        return part.run(seed, table.frame)
    except (LookupError, ValueError) as error:
        raise InputError(
            f"{table.name}: this is not the whole published data set ({error})."
        ) from error
