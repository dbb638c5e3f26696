"""Data that are tables or arrays already, or stored as such."""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from noisecog.core.errors import InputError
from noisecog.data.source import Source, check_size, plain, reading_as

_AXES = {1: ("trial",), 2: ("participant", "trial"), 3: ("participant", "block", "trial")}


def from_frame(frame: pd.DataFrame, name: str) -> Source:
    """A named index counts as columns."""
    check_size(name, rows=len(frame), columns=frame.shape[1])
    index = frame.index
    levels = [x for x in index.names if x is not None and x not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    source = Source(name, frame, lambda row: f"{name}, row {index[row]}")
    return source.keep(frame.notna().any(axis=1).to_numpy())


def from_arrays(arrays: Mapping[str, Any], wanted: Collection[str], name: str) -> Source:
    """Long columns, or arrays shaped (participants, trials) or (participants, blocks, trials)."""
    with reading_as(name, "arrays"):
        columns = {
            str(key): np.atleast_1d(
                np.ma.filled(x.astype(float), np.nan) if np.ma.isMaskedArray(x) else np.asarray(x)
            )
            for key, x in arrays.items()
        }
    for key in [x for x in columns if plain(f"{x}_1") in map(plain, wanted)]:
        if columns[key].ndim > 1:  # The last axis is the vector's.
            elements = np.moveaxis(columns.pop(key), -1, 0)
            columns |= {f"{key}_{index}": x for index, x in enumerate(elements, start=1)}
    needed = [key for key in columns if plain(key) in map(plain, wanted)]
    shape = max((columns[key].shape for key in needed or columns), key=np.prod, default=(0,))
    if len(shape) not in _AXES:
        raise InputError(f"{name}: arrays have at most three axes, but one has shape {shape}.")
    check_size(name, rows=int(np.prod(shape)))
    table = {"participant": np.ones(shape, int)}
    table |= dict(zip(_AXES[len(shape)], np.indices(shape) + 1, strict=True))
    table = {key: x for key, x in table.items() if key in wanted and key not in map(plain, columns)}
    for key, x in columns.items():
        is_personal = x.shape == shape[:1] and (
            key not in needed or x.shape != shape[-1:] or plain(key) == "participant"
        )
        try:
            table[key] = np.broadcast_to(
                x.reshape(-1, *[1] * (len(shape) - 1)) if is_personal else x, shape
            )
        except ValueError:
            if key in needed:
                raise InputError(
                    f"{name}: {key} has shape {x.shape}, but others have {shape}."
                ) from None
    frame = pd.DataFrame({key: x.ravel() for key, x in table.items()})
    return Source(
        name, frame, lambda row: f"{name}, at {list(map(int, np.unravel_index(row, shape)))}"
    )


def read_parquet(path: Path, wanted: Collection[str]) -> list[Source]:
    """With the types that it was saved with."""
    with reading_as(path, "Parquet"), path.open("rb") as file:
        facts = pyarrow.parquet.read_metadata(file)
        check_size(path, rows=facts.num_rows, columns=facts.num_columns)
        return [from_frame(pd.read_parquet(file), str(path))]


def checksum(frame: pd.DataFrame) -> str:
    """Of a table's content."""
    content = hashlib.sha256(repr(list(frame.columns)).encode())
    printable = frame.astype(dict.fromkeys(frame.columns[frame.dtypes == object], "str"))  # noqa: E721
    if frame.size:
        content.update(
            pd.util.hash_pandas_object(printable, index=False).to_numpy("uint64").tobytes()
        )
    return content.hexdigest()
