"""Random generation: people move in small steps, and keep going the same way."""

import numpy as np
import pandas as pd

from noisecog.data.reading import Reading
from noisecog.statistics.sequences import measure
from noisecog.studies.study import DataFile, Finding, Mean, Part, generator, simulate
from noisecog.workflows.diagnosis import diagnose

_AGENTS = 1024
_CLAIMS = {
    "adjacencies": ("More adjacent items", 1),
    "turning_points": ("Fewer turning points", -1),
    "distance": ("Shorter moves", -1),
    "repetitions": ("Fewer repetitions", -1),
}
_TEMPERED = {
    "chains": "integers(4, 6)",
    "temperature_step": "uniform(1, 4)",
    "swaps": "integers(0, 1)",
}
_HAMILTONIAN = {"leapfrog_steps": "integers(1, 100)"}


def in_one_unit(table: pd.DataFrame) -> pd.DataFrame:
    """Without the sequences that mix inches and centimetres."""
    # A height that was said in inches is far below its value in centimetres.
    in_inches = (table["height_cm"] > 2 * table["value"]).where(table["value"].notna())
    return table[
        in_inches.groupby([table["participant"], table["block"]]).transform("nunique") == 1
    ]


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], None]:
    columns = {"response": "value", "trial": "index"}
    options = {"log": False, "rounded": True, "shuffles": 200, "seed": seed}
    found = diagnose(in_one_unit(table), Reading(columns, ("none",)), **options).series  # type: ignore[arg-type]
    findings = []
    for name, (title, sign) in _CLAIMS.items():
        own, shuffled = found[name], found[f"{name}_shuffled"]
        findings.append(
            Finding(
                f"{title}, people",
                "Than in the same items shuffled",
                f"mean {own.mean():.3g} against {shuffled.mean():.3g}, median {own.median():.3g} "
                f"against {shuffled.median():.3g}, over {len(found)} sequences",
                Mean.of((sign * (own - shuffled)).groupby(found["participant"]).mean()).above(),
            )
        )
    return findings, None


def _models(seed: int, _: object) -> tuple[list[Finding], None]:
    def turns(model: str, priors: dict[str, str], **values: object) -> Mean:
        values |= {"target": "normal(176.4, 12)", "trials": 200, "priors": priors}
        series = simulate(model, _AGENTS, seed, **values).arrays()["response"]
        return Mean.of(measure(series, ["turning_points"])["turning_points"])

    variances = generator(seed).uniform(0, 50, _AGENTS)
    walk = turns("mc3", _TEMPERED, step_sd=np.sqrt(variances))
    fresh = turns("hmc", _HAMILTONIAN, leapfrog_size=0.1)
    recycled = turns("rec", _HAMILTONIAN | {"persistence": "uniform(0, 1)"}, leapfrog_size=0.1)
    return [
        Finding(
            "Fewer turning points, local samplers",
            "Fewer than the 2/3 of independent draws",
            f"MC3 {walk}, HMC {fresh}",
            walk.below(2 / 3) and fresh.below(2 / 3),
        ),
        Finding(
            "Momentum lowers them further",
            "Recycling momentum makes a sampler keep its direction",
            f"REC {recycled}",
            recycled.below(min(fresh.value, walk.value)),
        ),
    ], None


DATA = DataFile(
    "sampling/castillo2024_e1.csv",
    ("participant", "block", "index", "value", "height_cm"),
    "Castillo, León-Villagrá, Chater & Sanborn (2024)",
)
PARTS = (
    Part(
        "People's random heights (sequences in one unit)",
        _people,
        DATA,
    ),
    Part("Samplers' random heights", _models),
)
