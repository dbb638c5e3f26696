"""The verb that designs a training set."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from noisecog.api.bars import progress_bars
from noisecog.api.placing import placed
from noisecog.core.errors import InputError
from noisecog.core.values import Choice, Count, Number, OrNone, as_list, read_value
from noisecog.data.files import Data
from noisecog.data.items import read_items
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out, as_path, check_csv_path, staged, write_csv
from noisecog.models.memory.teaching import Learner
from noisecog.workflows import idealization
from noisecog.workflows.choices import read_seed
from noisecog.workflows.idealization import METHODS, MOST_ITEMS, SMOOTHING, Idealization
from noisecog.workflows.lessons import Options


@placed
def idealize(
    data: Data,
    *,
    out: Out = None,
    label: str | None = None,
    features: str | Iterable[str] | None = None,
    method: str = "best",
    size: int | None = None,
    sensitivity: float = 2.0,
    threshold: float = 3.0,
    shrink: float = 0.25,
    weigh: str = "classes",
    gains: Out = None,
    seed: int = 0,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    overwrite: bool = False,
    progress: bool | None = None,
) -> Idealization:
    """Make the training set that best teaches a learner who retrieves only a few examples.

    Args:
        data: One row for each item, with its class and its features. Other columns are carried.
        out: A .csv or .csv.gz file for the training set, and `gains` one for the predicted gains.
        label: The column of classes, if it is not called `label`.
        features: Their columns. By default, all the numbers that vary and do not name the items.
        method: `relabel`, `shrink`, `gradient`, or `best` for the highest predicted gain.
        size: How many items to keep; by default all.
        sensitivity: The learner's c, for a distance of one SD within a class.
        threshold: The learner's γ: how many retrievals must lead for an answer.
        shrink: What that method leaves of each class's SD.
        weigh: Whether all `classes` count the same in the learner's accuracy, or all `items`.

    The other arguments are those of `fit`.
    """
    paths = {name: as_path(x) for name, x in (("items", out), ("gains", gains)) if x is not None}
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError("out and gains must be different files.")
    for path in paths.values():
        check_csv_path(path, overwrite)
    options = Options(
        read_value("method", Choice(("best", *METHODS)), method),
        read_value("size", OrNone(Count(2, MOST_ITEMS)), size),
        Learner(
            read_value("sensitivity", Number(0.0, 1000.0), sensitivity),
            read_value("threshold", Number(0.0, 1000.0), threshold),
            SMOOTHING,
        ),
        read_value("shrink", Number(0.0, 1.0, closed=True), shrink),
        read_value("weigh", Choice(("classes", "items")), weigh),
        read_seed(seed),
    )
    reading = Reading.of(columns, missing)
    if label is not None:
        reading = replace(reading, columns={**reading.columns, "label": label})
    names = as_list(features)
    names = None if names is None else [names] if isinstance(names, str) else list(map(str, names))
    with progress_bars(progress):
        result = idealization.idealize(read_items(data, names, reading), options)
    for name, path in paths.items():
        with staged(path.parent) as scratch:
            write_csv(getattr(result, name), scratch / path.name)
            check_csv_path(path, overwrite)
    return replace(result, path=paths.get("items"))
