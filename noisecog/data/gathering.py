"""Opening a data set's sources, and completing each from what its kind and its name imply."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data import bird_file, jspsych
from noisecog.data.files import Data, open_all
from noisecog.data.matlab_file import ELEMENT
from noisecog.data.roles import Roles
from noisecog.data.source import Source, check_size, count_wanted, locator, plain


@dataclass
class Gathered:
    """Sources with the columns that their names implied, each file's record, and notes."""

    sources: list[tuple[Source, tuple[str, ...]]] = field(default_factory=list)
    inputs: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def joined(self) -> Iterator[tuple[Source, tuple[str, ...]]]:
        """Neighbours with the same header as one, as a thousand small tables are slow to check."""

        def kind(item: tuple[Source, tuple[str, ...]]) -> tuple[object, ...]:
            source, implied = item
            return (
                implied,
                list(source.frame.dtypes.items()),
                source.is_text,
                source.commas_are_decimal,
            )

        for (implied, *_), items in itertools.groupby(self.sources, kind):
            sources = [source for source, _ in items]
            frame = pd.concat([source.frame for source in sources], ignore_index=True)
            yield replace(sources[0], frame=frame, at=locator(sources)), implied  # type: ignore[misc]


def gather(data: Data, roles: Roles) -> Gathered:
    """Refuse a file that is given twice, and stop at the limit on rows."""
    found, rows, other_rows = Gathered(), 0, 0
    seen: dict[str, dict[str, str]] = {}
    wanted = [*itertools.chain(*roles.wanted.values())]
    wanted += ["participant_id"] * ("participant" in roles.headers)
    named_ids = []
    for sources, record, named, is_alone in open_all(data, wanted, "participant" in roles.required):
        if (twin := seen.setdefault(record["sha256"], record)) is not record:
            raise InputError(
                f"{record['name']} has the same content as {twin['name']}: duplicate trials."
            )
        found.inputs.append(record)
        sheets = _sheets_with_data(sources, roles, found.notes)
        for source in sheets:
            if source.frame.attrs.pop(bird_file.UNNAMED, False):
                source.frame["participant"] += _highest_number(found)
            kept = jspsych.trials_only(source, roles)
            rows += len(kept.frame)
            other_rows += len(source.frame) - len(kept.frame)
            check_size(f"The data up to {source.name}", rows=rows)
            # Sheets are people in a lone workbook, and runs where each person has a workbook.
            part = {"participant" if is_alone else "run": source.part} if len(sheets) > 1 else {}
            kept, implied = _complete(kept, roles, named | part, is_alone)
            found.sources.append((kept, implied))
            if "participant" in implied:
                named_ids.append(kept.frame["participant"].iloc[:1].tolist())
    if other_rows:
        found.notes.append(f"{other_rows:,} of jsPsych's rows are no trials, and were passed over.")
    if named_ids:
        found.notes.append(
            f"There is no participant column, so IDs such as {''.join(named_ids[0])} come from the "
            "names of files or sheets."
        )
    return found


def _sheets_with_data(sheets: list[Source], roles: Roles, notes: list[str]) -> list[Source]:
    """Those with the required columns or, for the message that follows, the one nearest to that."""
    needed = [x for role in roles.required if role != "participant" for x in roles.wanted[role]]
    counts = [
        count_wanted(sheet.frame.columns, needed or roles.headers.values()) for sheet in sheets
    ]
    kept = [sheet for sheet, count in zip(sheets, counts, strict=True) if count == max(counts)]
    if others := [x.part for x, count in zip(sheets, counts, strict=True) if count < max(counts)]:
        notes.append(f"Beside {kept[0].name}, sheets without the columns: {', '.join(others)}.")
    return kept


def _highest_number(found: Gathered) -> int:
    columns = (source.find("participant") for source, _ in found.sources)
    names = {str(name) for column in columns if column is not None for name in column.unique()}
    return max((int(name) for name in names if name.isdecimal()), default=0)


def _complete(
    source: Source, roles: Roles, named: dict[str, str], is_alone: bool
) -> tuple[Source, tuple[str, ...]]:
    frame, header, renamed = source.frame, roles.headers.get("participant"), {}
    lacks_ids = header == "participant" and source.find(header) is None
    if lacks_ids and (ids := source.find("participant_id")) is not None:
        renamed = {ids.name: header}
    elif lacks_ids and ELEMENT in frame and ELEMENT not in roles.headers.values():
        renamed = {ELEMENT: header if is_alone else "run"}  # As for sheets.
    frame = frame.rename(columns=renamed)
    present = {*map(plain, frame.columns)}
    implied = {
        name: x
        for name, x in named.items()
        if name not in present and (name != "participant" or header == "participant")
    }
    if implied:
        frame = frame.assign(
            **{name: pd.Series(x, frame.index, "str") for name, x in implied.items()}
        )
    return replace(source, frame=frame), (*implied, *{"run"} & {*renamed.values()})
