"""The verb that tests what a design can measure."""

import os
from collections.abc import Mapping, Sequence
from typing import Any

from noisecog.api.long_runs import LongRun
from noisecog.api.placing import placed
from noisecog.core.errors import InputError
from noisecog.data.files import Data
from noisecog.data.reading import Missing, Reading
from noisecog.data.writing import Out, as_path
from noisecog.workflows import recovery
from noisecog.workflows.candidates import Entry, read_candidates
from noisecog.workflows.conditions import Study
from noisecog.workflows.people import EarlierFit
from noisecog.workflows.results import RecoveryResult


@placed
def recover(
    model: Entry | Sequence[Entry],
    agents: int = 1000,
    *,
    out: Out = None,
    design: Data | None = None,
    agents_from: EarlierFit | None = None,
    simulate_with: Mapping[str, Any] | None = None,
    fit_with: Mapping[str, Any] | None = None,
    fit_model: Entry | None = None,
    sweep: Mapping[str, Any] | None = None,
    modes: bool = False,
    seed: int = 0,
    preset: str | None = None,
    priors: Mapping[str, Any] | None = None,
    columns: Mapping[str, str] | None = None,
    missing: Missing = None,
    overwrite: bool = False,
    shard: str | None = None,
    coordinator: str | None = None,
    process: str | None = None,
    progress: bool | None = None,
    **values: Any,
) -> Any:
    """Simulate agents, fit them as `fit` would, and return a `RecoveryResult`.

    `preset`, `priors` and `values` hold for both the agents and the fit. The exception is
    `noise_sd=0`, which no fit can assume.

    Args:
        model: One, or a list as for `compare`. Each of several is fitted to the agents of all, and
            the result has their `confusion`.
        agents: How many, in each condition of a sweep.
        design: Trials to play instead of the model's own task.
        agents_from: An earlier fit, or its folder. Agents copy its participants and its settings.
        simulate_with: For the agents alone: settings, values, or ranges such as "uniform(2, 9)".
        fit_with: For the fit alone: settings, fixed values, priors, or a `preset`.
        fit_model: Another model to fit than the one that is simulated.
        sweep: Lists of values to try in every combination, such as {"trials": [25, 50, 100]}.
            A name such as "simulate_with.noise_sd" sweeps one side only.
        modes: Also find each agent's mode, which takes several times as long.

    The other arguments are those of `fit`.
    """
    earlier = getattr(agents_from, "folder", agents_from)
    if (
        out
        and isinstance(earlier, str | os.PathLike)
        and as_path(earlier).resolve() == as_path(out).resolve()
    ):
        raise InputError(f"{out} holds the fit that the agents come from. Choose another --out.")
    run = LongRun.begin(RecoveryResult, out, overwrite, shard, coordinator, process)
    models = read_candidates(model)
    fit_models = models if fit_model is None else read_candidates(fit_model)
    if fit_model is not None and len(models) + len(fit_models) > 2:
        raise InputError("--fit-model goes with one model. Several are all fitted to each other.")
    study = Study(
        models,
        fit_models,
        seed,
        preset,
        values,
        priors or {},
        simulate_with or {},
        fit_with or {},
        sweep or {},
    )
    job = recovery.prepare(study, agents, design, Reading.of(columns, missing), agents_from, modes)
    return run.complete(job, fit_models[0].model, progress)
