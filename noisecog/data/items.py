"""Reading a table of labelled items: one row each, with a class and any number of features."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError, unknown
from noisecog.data import cells
from noisecog.data.files import Data
from noisecog.data.reading import Reading
from noisecog.data.roles import free_name
from noisecog.data.source import plain
from noisecog.data.table import Table, read_table

_LABEL = Column("label", "", labels=())
_UNIT = r"^[$€£]\s*|\s*[%°]$|\s+[^\d\s]{1,4}$|[mcµk]?[mgs]$"
_THING = "item|case|patient|participant|subject|image|scan|record|row|block|trial"
_NUMBER = r"id|idx|index|no\.?|nr\.?|num|number|code|key|#"
_NAMES_AN_ITEM = re.compile(
    rf"(.*[\W_])?(id|uid|idx)|{_THING}|(({_THING}|sample|stimulus)[\W_]?)?({_NUMBER})"
    r"|mrn|accession.*|unnamed.*|column_1|original_.*"
)


class Items(NamedTuple):
    """Rows that have all their features.

    Attributes:
        frame: Every column, under its own header.
        label: The header of the classes, and `features` those of the features.
    """

    frame: pd.DataFrame
    label: str
    features: list[str]
    name: str
    notes: list[str]


def read_items(data: Data, features: Sequence[str] | None, reading: Reading) -> Items:
    """Without `features`, they are the columns of numbers that vary and do not name the items."""
    table = read_table(data, [_LABEL], [], replace(reading, missing=("none",)))
    label = table.headers["label"]
    headers = {"label": label}
    if plain(label) != "label":  # A column of that name has made way for the role.
        headers[free_name("label", ["label"])] = "label"
    others = {headers.get(x, x): x for x in table.frame if x not in (*table.absent, "label")}
    if features is None:
        chosen = [x for x, name in others.items() if _is_feature(x, table.frame[name])]
        chosen = [x for x in chosen if not _counts_rows(table.frame[others[x]])] or chosen
    else:
        by_name = {plain(x): x for x in others}
        for name in (x for x in features if plain(x) not in by_name):
            raise InputError(f"{table.name}: {unknown('feature', name, others)}")
        chosen = list(dict.fromkeys(by_name[plain(x)] for x in features))
    if not chosen:
        raise InputError(f"{table.name}: beside {label}, no column of numbers can be a feature.")

    # The second reading is strict about the features, and names any cell that is no number.
    columns = {**reading.columns, **{others[x]: x for x in chosen}}
    declared = [_LABEL, *(Column(others[x], "") for x in chosen)]
    table = read_table(data, declared, [], replace(reading, columns=columns))
    frame = table.frame.drop(columns=list(table.absent)).rename(columns=headers)
    notes = [*table.notes]
    frame[label] = _classes(table, reading, notes)
    if carried := [x for x in others if x not in chosen]:
        notes.append(f"Carried along, and not used as features: {', '.join(carried)}.")
    is_whole = frame[chosen].notna().all(axis=1)
    if not is_whole.all():
        first = table.at(int(is_whole.argmin()))
        notes.append(f"Left out {(~is_whole).sum():,} items that lack a feature, first at {first}.")
    return Items(frame[is_whole].reset_index(drop=True), label, chosen, table.name, notes)


def _is_feature(header: str, column: pd.Series) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=I[Dd]$)", "_", header)
    if _NAMES_AN_ITEM.fullmatch(plain(spaced)):
        return False
    column = column[~cells.is_missing(column)]
    if column.dtype.kind not in "iuf":  # Stray words and units must be reported, not hidden.
        text = column.astype("str").str.replace(",", ".").str.replace("−", "-")
        is_code = text.str.fullmatch(r"\d+").all() and text.str.match(r"0\d").any()
        bare = text.str.replace(_UNIT, "", regex=True)
        return pd.to_numeric(bare, errors="coerce").notna().mean() > 0.5 and not is_code
    return column.nunique() > 1


def _counts_rows(column: pd.Series) -> bool:
    return column.dtype.kind in "iuf" and bool((np.diff(column) == 1).all())


def _classes(table: Table, reading: Reading, notes: list[str]) -> pd.Series:
    """Labels that differ only in letter case are one, in its commonest spelling."""
    labels = table.frame["label"]
    text = labels.astype("str").str.casefold()
    codes = {*cells.MISSING, *reading.codes("label")} - {"none"}
    for row in labels.index[text.isin(codes)]:
        raise InputError(f"{table.at(row)}: {table.headers['label']} is missing.")
    if text.nunique() == labels.nunique():
        return labels
    notes.append("Labels that differ only in letter case count as one class.")
    return labels.groupby(text).transform(lambda own: own.mode().iloc[0])
