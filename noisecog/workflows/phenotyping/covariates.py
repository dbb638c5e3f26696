"""From a formula and people's covariates to the design of a regression."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError, unknown
from noisecog.data import cells
from noisecog.data.codes import refuse_code
from noisecog.data.files import Data
from noisecog.data.layout import Layout
from noisecog.data.reading import Reading
from noisecog.data.table import Table, read_table

MOST_TERMS = 50
_SHOWN = 5


@dataclass(frozen=True)
class Covariates:
    """A formula's variables, with a row for each row of a fit, and what is missing of them."""

    formula: str
    values: pd.DataFrame
    inputs: tuple[dict[str, str], ...]
    notes: tuple[str, ...]

    def missing(self) -> np.ndarray:
        """For each row, the name of a covariate that it lacks, or else empty text."""
        lacks = self.values.isna().assign(**{"": True})
        return lacks.idxmax(axis=1).to_numpy(object)

    def design(self, rows: np.ndarray) -> pd.DataFrame:
        """The model matrix of those rows, if they can tell its terms apart."""
        import formulaic

        values = self.values.iloc[rows].reset_index(drop=True)
        for name in values:
            if values[name].dtype.kind == "f":  # So that a term reads C(site)[T.2], not [T.2.0].
                values[name] = cells.whole_if_possible(values[name].to_numpy())
            if values[name].dtype == "category":
                values[name] = values[name].cat.remove_unused_categories()
            if values[name].nunique() == 1:
                raise self._error(
                    f"{name} is {values[name][0]} for everyone with usable data and covariates."
                )
            if values[name].dtype.kind not in "if" and values[name].nunique() > MOST_TERMS:
                raise self._error(f"{name} has {values[name].nunique():,} different labels.")
        try:
            with np.errstate(all="ignore"):
                found = formulaic.model_matrix(self.formula, values, context={}, na_action="raise")
            matrix = pd.DataFrame(found).astype(float)
        except Exception as error:  # A formula may call any function.
            raise self._error(str(error).splitlines()[0]) from None
        if not 0 < matrix.shape[1] <= min(MOST_TERMS, len(rows) - 2):
            raise self._error(
                f"{matrix.shape[1]} terms for {len(rows)} participants. It needs from 1 to "
                f"{MOST_TERMS}, and at least two more participants than terms."
            )
        for name in matrix.columns[~np.isfinite(matrix).all()]:
            raise self._error(f"{name} is not a finite number for everyone.")
        self._check_rank(matrix)
        return matrix

    def _check_rank(self, matrix: pd.DataFrame) -> None:
        sizes = np.linalg.norm(matrix, axis=0)
        columns = matrix.to_numpy() / np.where(sizes, sizes, 1)
        for index, name in enumerate(matrix):
            earlier = np.linalg.lstsq(columns[:, :index], columns[:, index])[0]
            if np.linalg.norm(columns[:, index] - columns[:, :index] @ earlier) < 1e-7:
                sources = ", ".join(matrix.columns[:index][np.abs(earlier) > 1e-6])
                cause = f"follows from {sources}" if sources else "is zero for everyone"
                raise self._error(f"its terms are collinear: {name} {cause}. Leave one out.")

    def _error(self, cause: str) -> InputError:
        return InputError(f"--group {self.formula!r}: {cause}")


def read_formula(formula: Any) -> tuple[str, list[str]]:
    """The right-hand side, and the variables that it needs."""
    import formulaic

    left, _, right = str(formula).rpartition("~")
    if left.strip() or not right.strip():
        raise InputError(
            f"--group {formula!r}: write only a right-hand side, such as '~ diagnosis + anxiety' "
            "or '~ 1'. It applies to every parameter."
        )
    if "|" in right:
        raise InputError(f"--group {formula!r}: leave out random effects; see --by for repeats.")
    try:
        variables = formulaic.Formula(right).required_variables
    except Exception as error:  # Its parser raises errors of several kinds.
        raise InputError(f"--group {formula!r}: {str(error).splitlines()[0]}") from None
    return f"~ {right.strip()}", sorted(map(str, variables))


def gather(
    formula: str, table: Table, layout: Layout, people: Data | None, reading: Reading
) -> Covariates:
    """Take each variable from the table of participants or, failing that, from the trials."""
    formula, names = read_formula(formula)
    extra, rows = None, None
    notes: tuple[str, ...] = ()
    if people is not None:
        extra = _read_people(people, reading)
        rows, notes = _match(extra, layout)
    offered = [x for x in extra.frame if x not in extra.absent] if extra else []
    # formulaic does not list what stands inside scale() and its like, or names with dots.
    written = {
        x.strip("`")
        for x in re.findall(r"`[^`]+`|(?<![\w.])[^\W\d][\w.]*(?![\w.]*\s*[(=][^=])", formula + " ")
    }
    used = [x for x in dict.fromkeys([*offered, *table.frame]) if x in written]
    names = sorted({*used, *(x for x in names if not any(y.startswith(f"{x}.") for y in used))})
    values = {}
    for name in names:
        if extra and name in offered and name != layout.by:
            values[name] = _clean(extra, name, reading, formula).take(rows).reset_index(drop=True)
        elif name in table.frame:
            values[name] = _one_each(table, name, layout, _clean(table, name, reading, formula))
        else:
            raise unknown("covariate", name, dict.fromkeys([*offered, *table.frame]))
    frame = pd.DataFrame(values, index=range(len(layout.participants)))
    return Covariates(formula, frame, extra.inputs if extra else (), notes)


def _read_people(people: Data, reading: Reading) -> Table:
    renamed = {role: x for role, x in reading.columns.items() if role == "participant"}
    try:
        return read_table(people, ["participant"], [], Reading(renamed))
    except InputError:
        if not renamed:
            raise
        return read_table(people, ["participant"], [])


def _match(extra: Table, layout: Layout) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each row's place in the table of participants."""
    name, listed = extra.name, extra.frame[["participant"]].astype("str")
    wanted = pd.DataFrame({"participant": layout.participants.astype("str")})
    if layout.by and layout.by in extra.frame and layout.by not in extra.absent:
        listed[layout.by] = extra.frame[layout.by].astype("str")
        wanted[layout.by] = layout.conditions.astype("str")
    if listed.duplicated().any():
        row = int(listed.duplicated().argmax())
        raise InputError(f"{extra.at(row)}: participant {listed['participant'][row]} comes twice.")
    rows = pd.MultiIndex.from_frame(listed).get_indexer(pd.MultiIndex.from_frame(wanted))
    spare = listed["participant"].drop(rows[rows >= 0])
    if (rows < 0).any():
        raise InputError(
            f"{name}: no row for {_some(wanted['participant'][rows < 0])} of the trials."
            + f" It has {_some(spare)} with no trials." * bool(len(spare))
            + " IDs must match as text, so 007 is not 7. To leave someone out of the group, give "
            "them a row with empty covariates."
        )
    return rows, (f"{name} has {_some(spare)} with no trials.",) * bool(len(spare))


def _some(names: pd.Series) -> str:
    shown = ", ".join(names[:_SHOWN]) + ", …" * (len(names) > _SHOWN)
    return f"{len(names):,} participant{'s' * (len(names) > 1)} ({shown})"


def _clean(table: Table, name: str, reading: Reading, formula: str) -> pd.Series:
    """Without codes for missing values, except 0 and 1, which code groups."""
    codes = [code for code in reading.codes(name) if code not in ("0", "1", "none")]
    column = _typed(
        table, name, cells.without_codes(table.frame[name], codes), f"C({name}" in formula
    )
    if column.dtype.kind == "f" and "none" not in reading.codes(name):
        owners = pd.factorize(table.frame["participant"])[0]
        refuse_code(name, column.to_numpy(), table.at, owners, once=True)
    return column


def _typed(table: Table, name: str, column: pd.Series, are_labels: bool) -> pd.Series:
    """Numbers, or labels that are neither mistyped numbers nor one label spelt two ways."""
    if column.dtype.kind in "biuf":
        return column.astype(float)
    if column.dtype == "category":
        return column
    text = column.astype("str").str.strip()
    text = text.mask(text.str.lower().isin({*cells.MISSING} - {"none"}))
    is_word = text.notna() & pd.to_numeric(text.str.replace(",", "."), errors="coerce").isna()
    if not is_word.any():
        for row in text.index[text.str.fullmatch(cells.THOUSANDS)]:
            raise InputError(f"{table.at(row)}: {name} {text[row]!r} {cells.AMBIGUOUS}.")
        return pd.to_numeric(text.str.replace(",", "."))
    if (
        not are_labels
        and text[is_word].nunique() < text[~is_word].nunique()
        and is_word.sum() < text.count() / 2
    ):
        row = int(is_word.argmax())
        raise InputError(
            f"{table.at(row)}: {name} {text[row]!r} is not a number, as the others are."
        )
    labels = text.dropna().drop_duplicates()
    for row in labels.index[labels.str.casefold().duplicated()]:
        raise InputError(f"{table.at(row)}: {name} {text[row]!r} is spelt in two ways.")
    return text


def _one_each(table: Table, name: str, layout: Layout, column: pd.Series) -> pd.Series:
    """A value may stand on any of a person's rows, and the others be empty."""
    by_owner = column.groupby(layout.owners)
    differs = column.notna() & (column != by_owner.transform("first"))
    if differs.any():
        row = int(differs.argmax())
        raise InputError(
            f"{table.at(row)}: {name} varies within participant {table.frame['participant'][row]}, "
            f"from {by_owner.first()[layout.owners[row]]} to {column[row]}. A covariate needs one "
            f"value a person. If it marks sessions or conditions, add --by {name}."
        )
    return by_owner.first().reset_index(drop=True)
