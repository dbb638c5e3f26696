"""The verb that weighs models against each other."""

from collections.abc import Mapping, Sequence
from typing import Any

from noisecog.api.long_runs import LongRun
from noisecog.api.placing import placed
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out
from noisecog.workflows import comparison
from noisecog.workflows.candidates import Entry, check_common, common_start, read_candidates
from noisecog.workflows.results import Comparison


@placed
def compare(
    models: Sequence[Entry],
    data: Data,
    *,
    out: Out = None,
    held_out: bool = True,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    timing: str | None = None,
    log: bool = False,
    overwrite: bool = False,
    shard: str | None = None,
    coordinator: str | None = None,
    process: str | None = None,
    progress: bool | None = None,
    **values: Any,
) -> Any:
    """Weigh each model's evidence for each participant, and return a `Comparison`.

    `preset`, `priors` and `values` hold for every model that declares them.

    Args:
        models: Two or more. One may have options of its own, as "cbf:noise_df=4" or as
            ("cbf", {"noise_df": 4}).
        held_out: Also predict each block from the others, which takes up to four more fits.

    The other arguments are those of `fit`.
    """
    run = LongRun.begin(Comparison, out, overwrite, shard, coordinator, process)
    candidates, priors = read_candidates(models), priors or {}
    check_common(known := [x.model for x in candidates], values, priors, preset)
    values = common_start(known, preset) | values
    choices = {
        x.label: x.choose({**priors, **values}, seed=seed, preset=preset, for_evidence=True)
        for x in candidates
    }
    return run.complete(
        comparison.prepare(choices, data, Reading.of(columns, missing, timing, log), held_out),
        None,
        progress,
    )
