"""Turning a column's cells into numbers or labels."""

from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from noisecog.core.errors import InputError
from noisecog.core.values import Number
from noisecog.data.source import Source

MISSING = ("", "na", "nan", "n/a", "#n/a", "<na>", "null", "none")
_YES, _NO = ("1", "true", "t", "yes", "y", "x"), ("0", "false", "f", "no", "n")
_SUMMARIES = ("total", "grand total", "sum", "mean", "average")
_NUMBER = r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?"
AMBIGUOUS = "is ambiguous: write decimals with a point, and no mark between thousands"
THOUSANDS = r"[+-]?[1-9]\d{0,2},\d{3}"


def numbers(source: Source, cells: pd.Series, allowed: Number | None = None) -> np.ndarray:
    """Finite floats, with NaN for missing cells."""
    if cells.dtype.kind in "iuf":
        values = cells.to_numpy(float, na_value=np.nan)
    else:
        values = _parse(source, cells)
        if source.commas_are_decimal and (is_marked := values % 1 > 0).any():
            are_thousands = cells[is_marked].str.replace(".", ",").str.fullmatch(THOUSANDS).all()
            rest = np.abs(values[values % 1 == 0])
            if (
                are_thousands
                and rest.size
                and 50 * np.median(np.abs(values[is_marked])) < np.median(rest) < 1000
            ):
                _refuse(source, cells, is_marked, AMBIGUOUS)
    _refuse(source, cells, np.isinf(values), "is not a finite number")
    if allowed:
        _refuse(
            source, cells, (values < allowed.low) | (values > allowed.high), f"is not {allowed}"
        )
    return values


def without_codes(cells: pd.Series, codes: list[str]) -> pd.Series:
    """With the cells that hold a code for a missing value emptied."""
    if not codes:
        return cells
    cells = cells.astype("str") if cells.dtype == object else cells
    distinct = pd.Series(cells.unique())
    text = distinct.astype("str").str.strip().str.lower().str.replace("−", "-")
    values, coded = (
        pd.to_numeric(x, errors="coerce") for x in (text.str.replace(",", "."), pd.Series(codes))
    )
    return cells.mask(cells.isin(distinct[text.isin(codes) | values.isin(coded.dropna())]))


def is_missing(cells: pd.Series) -> np.ndarray:
    """Empty, or a word such as NA."""
    return (cells.isna() | cells.astype("str").str.lower().isin(MISSING)).to_numpy()


def could_count(cells: pd.Series | None) -> bool:
    """Whether a column begins as trial numbers would, and says more than the rows' order."""
    assert cells is not None
    start = pd.to_numeric(cells[:1000], errors="coerce")
    if ((start.diff() == 1) | (start == start.min()))[1:].all():
        return False
    return bool(((start % 1 == 0) & (start <= 100_000)).mean() > 0.5 and start.nunique() > 1)


def flags(source: Source, cells: pd.Series) -> np.ndarray:
    """True where a cell says yes. An empty one says no."""
    text = cells.astype("str").str.strip().str.lower().str.removesuffix(".0")
    is_set = text.isin(_YES).to_numpy()
    _refuse(
        source,
        cells,
        ~(is_set | text.isin(_NO) | is_missing(cells)).to_numpy(),
        "is no flag, such as 1 or 0",
    )
    return is_set


def words(source: Source, cells: pd.Series, known: tuple[str, ...]) -> pd.Series:
    """Each cell as one of the `known` words, whatever its letter case, spaces or hyphens."""
    text = labels(source, cells).astype("str").str.lower().str.replace(r"[\s_-]+", "", regex=True)
    found = text.map({word.lower().replace("_", ""): word for word in known})
    _refuse(source, cells, found.isna().to_numpy(), f"is not one of: {', '.join(known)}")
    return found.astype("str")


def labels(source: Source, cells: pd.Series) -> pd.Series:
    """Names of participants or blocks. Text stays text, so 007 is not 7."""
    if not source.is_text and pd.api.types.is_string_dtype(cells):
        cells = cells.astype("str").str.strip()
    empty = cells.isna() | (cells == "")
    require(source, cells, empty.to_numpy())
    if cells.dtype == "category":
        cells = cells.astype(cells.cat.categories.dtype)
    if cells.dtype.kind in "iuf":
        return pd.Series(whole_if_possible(cells.to_numpy()))
    if source.is_text and (whole := plain_integers(cells)) is not None:
        return pd.Series(whole, copy=False)
    text = cells.astype("str")
    counts = text.value_counts(sort=False)
    names = counts.index.to_series()
    if source.is_text and plain_integers(names.str.removesuffix(".0")) is not None:
        return pd.Series(plain_integers(text.str.removesuffix(".0")))
    if summaries := list(names[names.str.lower().isin(_SUMMARIES) & (counts == 1)]):
        _refuse(
            source, cells, text.isin(summaries).to_numpy(), "marks a summary row, which is no trial"
        )
    return text


def carried(source: Source, cells: pd.Series) -> pd.Series:
    """A column that no model reads: numbers where that loses nothing, and otherwise as it came."""
    if not source.is_text or cells.dtype.kind == "f":
        cells = cells.infer_objects() if cells.dtype == object else cells
        if isinstance(cells.dtype, pd.SparseDtype):
            cells = cells.sparse.to_dense()
        kind = cells.cat.categories.dtype if cells.dtype == "category" else cells.dtype
        # Parquet cannot hold the rest, such as the intervals that `pd.cut` makes.
        return cells if kind.kind in "biufMm" or kind == "str" else cells.astype("str")
    if (whole := plain_integers(cells)) is not None and np.abs(whole).max() < 10**15:
        return pd.Series(whole, copy=False)
    try:
        numbers(source, cells[:100])  # Most columns of words show it at once.
        values = whole_if_possible(numbers(source, cells))
    except InputError:
        return cells.replace("", None)
    is_code = (
        pd.Series(cells[values == np.round(values)].unique())
        .str.fullmatch(r"[+0]\d+|-?\d{16,}")
        .any()
    )
    return cells if is_code else pd.Series(values)


def plain_integers(cells: pd.Series) -> np.ndarray | None:
    """Text as integers, if every cell is one as a program would write it."""
    text = pa.array(cells.astype("str"))
    try:
        text[:100].cast(pa.int64())  # Failing is slow.
        values = text.cast(pa.int64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    if values.dtype.kind != "i" or not values.size:
        return None
    # Leading zeros, signs and hexadecimal all change the length of the text.
    powers = 10 ** np.arange(1, len(str(max(values.max(), -int(values.min())))))
    sizes, is_negative = np.abs(values), values < 0
    written = len(values) + is_negative.sum() + sum(np.count_nonzero(sizes >= x) for x in powers)
    return values if written == pc.sum(pc.binary_length(text)).as_py() else None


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
    text = cells.astype("str") if source.is_text else cells.astype("str").str.strip()
    with suppress(pa.ArrowInvalid):
        pa.array(text[:100]).cast(pa.float64())  # Failing is slow.
        return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    # A long column is mostly plain numbers, and only a short cell can be a word such as NA.
    short = text[text.str.len() <= max(map(len, MISSING))].unique()
    if words := [word for word in short if str(word).lower() in MISSING]:
        text = text.mask(text.isin(words))
    try:
        return pa.array(text).cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        text = text.str.replace("−", "-")

    with_comma = text.str.fullmatch(_NUMBER.replace(r"\.", ",")) & text.str.contains(",")
    if with_comma.any():
        ambiguous = (
            not source.commas_are_decimal and text[with_comma].str.fullmatch(THOUSANDS).all()
        )
        if ambiguous or text.str.contains(".", regex=False).any():
            _refuse(source, cells, with_comma.to_numpy(), AMBIGUOUS)
        text = text.str.replace(",", ".")
    wrong = text.notna() & ~text.str.fullmatch(_NUMBER)
    _refuse(
        source,
        cells,
        wrong.to_numpy(),
        "is not a number. Leave a missing value empty, write NA, or see --missing",
    )
    return text.astype(float).to_numpy()


def _refuse(source: Source, cells: pd.Series, wrong: np.ndarray, cause: str) -> None:
    if wrong.any():
        row = int(wrong.argmax())
        raise InputError(f"{source.at(row)}: {cells.name} {str(cells.iloc[row])[:40]!r} {cause}.")
