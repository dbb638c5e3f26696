"""Spicer, Zhu, Chater & Sanborn (2022): does the fitted ABS anchor and repel as people do?

The data are theirs. Starting each trial's chains at the boundary, and the priors, are this
project's choices.
"""

import itertools

import pandas as pd
from matplotlib.figure import Figure

from noisecog.data.reading import Reading
from noisecog.models import get_model
from noisecog.studies.sanborn_2025.choices import DATA, effects
from noisecog.studies.study import SIMULATIONS, Finding, Part, Study, simulate
from noisecog.workflows import dataset
from noisecog.workflows.by_simulation import SimulationFitter
from noisecog.workflows.choices import choose
from noisecog.workflows.recipes import Recipe

_FIXED = {"d_prime": 1, "adaptive_prior": "no", "swaps": "all"}
_PRIORS = {  # In dots.
    "posterior_sd": "log_uniform(1, 30)",
    "step_sd": "log_uniform(1, 100)",
    "criterion": "uniform(-5, 5)",
}


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], list[Figure]]:
    design = table[["participant", "trial", "boundary"]].assign(
        stimulus=table["dots"], anchor=table["boundary"]
    )
    is_high = (table["dots"] > table["boundary"]) == (table["correct"] == 1)
    data = design.assign(choice=1 * is_high, rt=table["choice_rt_s"], estimate=table["estimate"])
    choices = choose(
        get_model("abs"), _FIXED | {"simulations": SIMULATIONS}, seed=seed, priors=_PRIORS
    )
    found = dataset.read([choices], data, Reading(missing=("none",)))
    setup, (cohort,) = found.resolve(choices), found.layout.cohorts
    trials = setup.trials(cohort.trials)
    fitter = SimulationFitter(Recipe.of(setup, [trials]))
    fitted = fitter.estimate(found.layout.participants, trials, {})

    # Everyone gets a replica, as the nearest that the model comes to them, typical or not.
    values = {name: fitted.columns[name] for name in fitter.recipe.names}
    values["chains"] = values["chains"].round()
    made = simulate("abs", len(fitted.status), seed, design, **_FIXED, **values).table()
    asked = table.sort_values(["participant", "trial"])["estimate"].notna().to_numpy()
    made = made.assign(
        dots=made["stimulus"], choice_rt_s=made["rt"], estimate=made["estimate"].where(asked)
    )

    (people, first), (replicas, second) = effects(table, "people"), effects(made, "their replicas")
    typical, calibration = (fitted.status == "ok").sum(), fitter.calibration()
    known = ", ".join(calibration.query("identified")["parameter"])
    findings = [
        Finding(
            "The ABS produces data like people's",
            "Our stricter test: at least nine people in ten are typical of it",
            f"{typical} of {len(fitted.status)}; this design identifies {known}",
            typical >= 0.9 * len(fitted.status),
        ),
        *itertools.chain(*zip(people, replicas, strict=True)),
    ]
    return findings, [first, second]


STUDY = Study(
    "spicer-2022",
    "Spicer, Zhu, Chater & Sanborn (2022): anchoring and repulsion, in people and the fitted ABS",
    (Part("48 people's choices, times and estimates of dots", _people, DATA),),
)
