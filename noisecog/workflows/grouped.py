"""Reading a table for a measure that has one row for each participant and condition."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from noisecog.core.declarations import Column
from noisecog.core.errors import InputError
from noisecog.data.files import Data, natural
from noisecog.data.reading import Reading
from noisecog.data.roles import LIKE_SESSION, LIKE_SUBJECT
from noisecog.data.table import Table, read_table

type By = str | Sequence[str] | None
_PARTICIPANT = Column("participant", "", lookalikes=LIKE_SUBJECT)
_SESSION = Column("session", "", default=1, labels=(), lookalikes=LIKE_SESSION)


@dataclass(frozen=True)
class Grouped:
    """A table, each row's group in `owners`, and a row of `labels` for each group."""

    table: Table
    owners: np.ndarray
    labels: pd.DataFrame

    @classmethod
    def of(cls, table: Table, by: Sequence[str]) -> Grouped:
        """In natural order, with p2 before p10."""
        keys = table.frame[["participant", *by]]
        owners = keys.groupby(list(keys), sort=False).ngroup().to_numpy()
        labels = keys.drop_duplicates(ignore_index=True)
        labels = labels.sort_values(
            list(keys), key=lambda x: x if x.dtype.kind in "biuf" else x.map(natural)
        )
        return cls(table, np.argsort(labels.index)[owners], labels.reset_index(drop=True))

    def __len__(self) -> int:
        return len(self.labels)

    def group(self, values: np.ndarray) -> Any:
        """A value for each row, ready to be summarised. NaN is passed over."""
        return pd.Series(values).groupby(self.owners)


def names_of(by: By) -> list[str]:
    """One header, several or none, as a list."""
    names: Sequence[Any] = [] if by is None else by if isinstance(by, list | tuple) else [by]
    if not all(isinstance(name, str) for name in names):
        raise InputError(f"by must be a column's name, or a list of them, not {by!r}.")
    return [name for name in dict.fromkeys(names) if name != "participant"]


def read(
    data: Data,
    required: Sequence[Column],
    optional: Sequence[Column | str],
    by: Sequence[str],
    reading: Reading,
    carried: Collection[str] = (),
) -> Table:
    """With `participant` and `session`, if there are any, and the columns `by`."""
    declared = [x if isinstance(x, str) else x.name for x in (*required, *optional)]
    for name in {*by} & {*declared, *carried} - {"block"}:
        raise InputError(f"by takes columns of sessions or conditions, not {name}.")
    others = [x for x in (_PARTICIPANT, *optional) if x not in by]
    others += [_SESSION] * (_SESSION.name not in by)
    conditions = [Column(name, "", labels=()) for name in by]
    return read_table(data, [*required, *conditions], others, reading, carried, _SESSION.name)


def results(
    labels: pd.DataFrame, columns: Mapping[str, Any], troubles: Mapping[str, Any]
) -> pd.DataFrame:
    """With a `status` that is `ok`, or lists each of the troubles that holds for the row."""
    for name in {*labels} & {*columns, "status"}:
        raise InputError(
            f"by={name!r}: the results need that name. "
            f"Pass by='condition' and columns={{'condition': {name!r}}}."
        )
    causes = np.array(list(troubles), object)
    flags = np.array(list(troubles.values()), bool).reshape(len(causes), len(labels)).T
    status = ["; ".join(causes[row]) or "ok" for row in flags]
    return labels.assign(**{name: np.asarray(x) for name, x in columns.items()}, status=status)
