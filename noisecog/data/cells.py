"""Turning a column's cells into numbers or labels."""

import numpy as np
import pandas as pd
import pyarrow as pa

from noisecog.core.errors import InputError
from noisecog.core.values import Number
from noisecog.data.source import Source

MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", "null", "none")
_SUMMARIES = ("total", "grand total", "sum", "mean", "average")
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
_THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"
_PLAIN_INTEGER = r"0|-?[1-9]\d{0,17}"


def numbers(source: Source, cells: pd.Series, allowed: Number | None = None) -> np.ndarray:
    """Finite floats, with NaN for missing cells."""
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        values = _parse(source, cells)
    _refuse(source, cells, np.isinf(values), "is not a finite number")
    if allowed:
        _refuse(
            source, cells, (values < allowed.low) | (values > allowed.high), f"is not {allowed}"
        )
    return values


def words(source: Source, cells: pd.Series, known: tuple[str, ...]) -> pd.Series:
    """Each cell as one of the `known` words, whatever its letter case, spaces or hyphens."""
    text = labels(source, cells).astype("str").str.lower().str.replace(r"[\s_-]+", "", regex=True)
    found = text.map({word.lower().replace("_", ""): word for word in known})
    _refuse(source, cells, found.isna().to_numpy(), f"is not one of: {', '.join(known)}")
    return found.astype("str")


def labels(source: Source, cells: pd.Series) -> pd.Series:
    """Names of participants or blocks. Text stays text, so 007 is not 7."""
    empty = cells.isna() | (cells == "") if source.is_text else cells.isna()
    require(source, cells, empty.to_numpy())
    if cells.dtype == "category":
        cells = cells.astype(cells.cat.categories.dtype)
    if cells.dtype.kind in "iuf":
        return pd.Series(whole_if_possible(cells.to_numpy()))
    if source.is_text and pd.Series(cells.unique()).str.fullmatch(_PLAIN_INTEGER).all():
        return pd.Series(pa.array(cells).cast(pa.int64()).to_numpy())
    text = cells.astype("str")
    is_summary = text.str.lower().isin(_SUMMARIES) & ~text.duplicated(keep=False)
    _refuse(source, cells, is_summary.to_numpy(), "marks a summary row, which is no trial")
    return text


def carried(source: Source, cells: pd.Series) -> pd.Series:
    """A column that no model reads: numbers where that loses nothing, and otherwise as it came."""
    if not source.is_text:
        cells = cells.infer_objects() if cells.dtype == object else cells
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        kind = cells.cat.categories.dtype if cells.dtype == "category" else cells.dtype
        # Parquet cannot hold the rest, such as the intervals that `pd.cut` makes.
        return cells if kind.kind in "biufMm" or kind == "str" else cells.astype("str")
    is_code = pd.Series(cells.unique()).str.fullmatch(r"[+0]\d+|-?\d{16,}").any()
    try:
        return cells if is_code else pd.Series(whole_if_possible(numbers(source, cells)))
    except InputError:
        return cells.replace("", None)


def whole_if_possible(values: np.ndarray) -> np.ndarray:
    """As integers if all are."""
    if (
        values.dtype.kind == "f"
        and not ((values == np.round(values)) & (abs(values) < 2**53)).all()
    ):
        return values
    return values.astype(np.int64)


def require(source: Source, cells: pd.Series, missing: np.ndarray) -> None:
    """Refuse a column in which a cell is missing."""
    if missing.any():
        raise InputError(f"{source.at(int(missing.argmax()))}: {cells.name} is missing.")


def _parse(source: Source, cells: pd.Series) -> np.ndarray:
    text = cells.astype("str").str.strip()
    text = text.mask(text.str.lower().isin(MISSING))
    try:
        return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        text = text.str.replace("−", "-")

    with_comma = text.str.fullmatch(_NUMBER.replace(r"\.", ",")) & text.str.contains(",")
    if with_comma.any():
        ambiguous = (
            not source.commas_are_decimal and text[with_comma].str.fullmatch(_THOUSANDS).all()
        )
        if ambiguous or text.str.contains(".", regex=False).any():
            cause = "is ambiguous: write decimals with a point, and no mark between thousands"
            _refuse(source, cells, with_comma.to_numpy(), cause)
        text = text.str.replace(",", ".")
    wrong = text.notna() & ~text.str.fullmatch(_NUMBER)
    _refuse(
        source, cells, wrong.to_numpy(), "is not a number. Leave a missing value empty or write NA"
    )
    return text.astype(float).to_numpy()


def _refuse(source: Source, cells: pd.Series, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(f"{source.at(row)}: {cells.name} {str(cells.iloc[row])[:40]!r} {cause}.")
