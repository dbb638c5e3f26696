"""The studies by name, and running them."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from noisecog.core.errors import InputError, unknown
from noisecog.data.table import Table, read_table
from noisecog.engine.progress import announce
from noisecog.report.drawing import embed, styled
from noisecog.report.page import render
from noisecog.studies import sanborn_2025
from noisecog.studies.study import SURE, Finding, Part, Study
from noisecog.workflows.results import Reproduction, describe_run

STUDIES: dict[str, Study] = {study.name: study for study in (sanborn_2025.STUDY,)}


class _Section(NamedTuple):
    study: Study
    title: str
    credit: str
    findings: list[Finding]
    image: str | None


def reproduce(name: str | None, folder: Path | None, seed: int) -> tuple[Reproduction, str]:
    """One study or all, and the report. Parts whose data are absent are left out, and named."""
    if name is not None and name not in STUDIES:
        raise unknown("study", name, STUDIES)
    parts = [(x, part) for x in STUDIES.values() if name in (None, x.name) for part in x.parts]
    files = {part.data.path: part.data for _, part in parts if part.data}
    tables = {
        path: read_table(folder / path, file.columns, [], {})
        for path, file in files.items()
        if folder and (folder / path).exists()
    }
    if folder and files and not tables:
        raise InputError(f"{folder}: has none of the data files, such as {next(iter(files))}.")

    sections, notes = [], []
    announce("Findings", planned=len(parts))
    for study, part in parts:
        if part.data and part.data.path not in tables:
            notes.append(f"Left out “{part.title}”, which needs {part.data.path} under --data.")
        else:
            with styled():
                findings, figure = _run(part, seed, tables[part.data.path] if part.data else None)
                image = embed(figure) if figure else None
            credit = part.data.credit if part.data else ""
            sections.append(_Section(study, part.title, credit, findings, image))
        announce("Findings", finished=1)

    rows = [(x.study.name, *finding) for x in sections for finding in x.findings]
    found = pd.DataFrame(rows, columns=["study", *Finding._fields]).astype({"holds": bool})
    inputs = [source for table in tables.values() for source in table.inputs]
    options = {"study": name, "seed": seed}
    run = describe_run("reproduce", options, **options, inputs=inputs, notes=notes)
    page = render("reproduce.html", run=run, sections=sections, findings=found, sure=SURE)
    return Reproduction(found, run=run), page


def _run(part: Part, seed: int, table: Table | None) -> tuple[list[Finding], Figure | None]:
    if table is None:
        return part.run(seed, None)
    try:
        return part.run(seed, table.frame)
    except (LookupError, ValueError) as error:
        name = table.sources[0].name
        raise InputError(f"{name}: this is not the whole published data set ({error}).") from error
