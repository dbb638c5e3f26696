"""Reading MATLAB files, old and v7.3. A column's name is its path, such as `stim.samples`."""

import warnings
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.errors import InputError
from noisecog.data import bird_file
from noisecog.data.source import Source, check_size, plain, reading_as

ELEMENT = "element"
"""The column that numbers the elements of a struct array."""
_WIDEST_MATRIX = 100


def read_matlab(path: Path, wanted: Collection[str]) -> list[Source]:
    """The `wanted` variables, by path or by their last name, and others of the same length."""
    content = _load(path)
    if bird_file.is_bird_file(content):
        return [bird_file.read_bird_file(path, content)]
    with reading_as(path, "a MATLAB file"):
        leaves = _name(dict(_leaves(content)), wanted, path)
    chosen = {name: x for name, x in leaves.items() if plain(name) in map(plain, wanted)}
    for name, value in chosen.items():
        if isinstance(value, np.ndarray) and value.ndim > 1:
            raise InputError(
                f"{path}: {name} is a matrix of size {value.shape}. Give one of its columns, as "
                f"{name}.1, or save vectors with an element per trial."
            )
    if not leaves:
        raise InputError(f"{path}: holds no numbers. Save a MATLAB table with writetable instead.")
    leader = max((chosen or leaves).values(), key=lambda x: _lengths(x).sum())
    lengths, is_nested = _lengths(leader), isinstance(leader, list)
    check_size(path, rows=lengths.sum())
    columns = {name: _column(value, lengths, is_nested) for name, value in leaves.items()}
    for name in chosen:
        if columns[name] is None:
            raise InputError(
                f"{path}: {name} has {_lengths(chosen[name]).sum():,} values, where the longest "
                f"column has {lengths.sum():,}."
            )
    if not chosen:  # Only to list what there is.
        return [Source(str(path), pd.DataFrame(columns=list(leaves)), str)]
    frame = pd.DataFrame({name: x for name, x in columns.items() if x is not None})
    if is_nested:
        frame[ELEMENT] = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    return [Source(str(path), frame, lambda row: f"{path}, row {row + 1}")]


def _load(path: Path) -> dict[str, Any]:
    import h5py
    from pymatreader import read_mat

    with reading_as(path, "a MATLAB file"), warnings.catch_warnings(action="ignore"):
        if h5py.is_hdf5(path):
            sizes: list[int] = []
            with h5py.File(path) as file:
                file.visititems(lambda _, x: sizes.append(getattr(x, "nbytes", 0)))
            check_size(path, size=sum(sizes))
        return {name: x for name, x in read_mat(path).items() if not name.startswith(("__", "#"))}


def _leaves(value: Any, name: str = "") -> Iterator[tuple[str, Any]]:
    """Arrays, or for a struct array whose elements hold vectors, lists of those."""
    if isinstance(value, list) and value and all(isinstance(x, dict) for x in value):
        value = {field: [x.get(field) for x in value] for field in value[0]}
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from _leaves(inner, f"{name}.{field}".lstrip("."))
    elif isinstance(value, list):
        parts = [np.atleast_1d(np.nan if x is None else x) for x in value]
        if all(part.size <= 1 for part in parts):  # An empty element is a missing value.
            yield name, pd.Series([x.item() if x.size else None for x in parts]).to_numpy()
        elif all(part.ndim == 1 for part in parts):
            yield name, parts
    elif (array := np.atleast_1d(value)).dtype.kind in "biufU" and array.size:
        yield name, array
        if array.ndim == 2 and array.shape[1] <= min(_WIDEST_MATRIX, len(array)):
            yield from ((f"{name}.{index}", x) for index, x in enumerate(array.T, start=1))


def _name(leaves: dict[str, Any], wanted: Collection[str], path: Path) -> dict[str, Any]:
    """A wanted name may leave out the structs that it lies in."""
    for header in wanted:
        exact = [x for x in leaves if plain(x) == plain(header)]
        found = [
            x
            for x in leaves
            if plain(x).endswith(f".{plain(header)}") and plain(x) not in map(plain, wanted)
        ]
        # A saved workspace also has the last values of a loop's variables.
        vectors = [x for x in found if len(leaves[x]) > 1]
        if exact and (len(leaves[exact[0]]) > 1 or not vectors):
            continue
        found = vectors or found
        for name in exact:
            del leaves[name]
        if len(found) > 1:
            raise InputError(f"{path}: {header} could be {' or '.join(found)}. Say with --column.")
        if found:
            leaves[header] = leaves.pop(found[0])
    return leaves


def _lengths(value: Any) -> np.ndarray:
    return np.array(list(map(len, value if isinstance(value, list) else [value])))


def _column(value: Any, lengths: np.ndarray, is_nested: bool) -> np.ndarray | None:
    """One value a row, if there is one for each row, for each element, or for the whole file."""
    if isinstance(value, list):
        column = np.concatenate(value) if np.array_equal(_lengths(value), lengths) else None
    elif value.ndim > 1:
        column = None
    elif len(value) == 1 or (is_nested and len(value) == len(lengths)):
        column = np.repeat(np.broadcast_to(value, lengths.shape), lengths)
    elif (lengths == len(value)).all():
        column = np.tile(value, len(lengths))
    else:
        column = value if len(value) == lengths.sum() else None
    # MATLAB stores whole numbers unsigned, and their differences would wrap round.
    return column.astype(np.int64) if column is not None and column.dtype.kind == "u" else column
