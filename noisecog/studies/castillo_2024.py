"""Castillo, León-Villagrá, Chater & Sanborn (2024): random generation as sampling with momentum.

The data are theirs. They classified people by a random forest on five statistics; the priors, the
summaries and the classifier here are this project's.
"""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from noisecog.report import comparison_figures
from noisecog.studies.sanborn_2025.generation import DATA, in_one_unit
from noisecog.studies.study import Finding, Mean, Part, Study, compare, winners

_FEATURES = {
    "several chains": {"mh": "mc3", "hmc": "mchmc", "rec": "mcrec"},
    "gradients": {"mh": "hmc", "mc3": "mchmc"},
    "recycled momentum": {"hmc": "rec", "mchmc": "mcrec"},
}
_ACCOUNTS = ("iid", "mh", "mc3", "hmc", "rec", "mchmc", "mcrec")


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], Figure]:
    table = in_one_unit(table).assign(response=table["value"], trial=table["index"])
    # A person's two sequences have different targets, so each is fitted alone.
    names = table["participant"].astype("str") + "/" + table["block"].astype("str")
    result = compare(_ACCOUNTS, table[["trial", "response"]].assign(participant=names), seed)
    evidence = result.evidence.pivot(index="participant", columns="model", values="log_evidence")
    best, person = winners(result), evidence.index.str.partition("/").get_level_values(0)
    listed = ", ".join(f"{name} {number}" for name, number in best.value_counts().items())

    def log_odds(have: list[str], lack: list[str]) -> Mean:
        totals = [np.log(np.exp(evidence[models]).mean(axis=1)) for models in (have, lack)]
        return Mean.of((totals[0] - totals[1]).groupby(person).mean())

    local = log_odds(list(_ACCOUNTS[1:]), ["iid"])
    findings = [
        Finding(
            "People sample locally",
            "Local samplers explain people better than independent draws",
            f"log odds {local} a sequence; best of {len(best)}: {listed}; "
            f"like no account: {len(best) - result.run['compared']}",
            local.above(),
        )
    ]
    for feature, pairs in _FEATURES.items():
        odds = log_odds(list(pairs.values()), list(pairs))
        claim = "The paper's conclusion" if "momentum" in feature else "Our test, not their claim"
        measured = f"log odds {odds} a sequence, against the same samplers without"
        findings.append(
            Finding(f"Samplers with {feature} fit better", claim, measured, odds.above())
        )
    right = result.confusion.query("simulated == fitted")["share"].mean()
    findings.append(
        Finding(
            "The samplers can be told apart",
            "Our test: the classifier is right for most of their own sequences",
            f"{right:.0%}, where guessing gives {1 / len(_ACCOUNTS):.0%}",
            right > 0.5,
        )
    )
    return findings, comparison_figures.confusion(result.confusion)


STUDY = Study(
    "castillo-2024",
    "Castillo, León-Villagrá, Chater & Sanborn (2024): which sampler makes random sequences?",
    (Part("Each sequence of random heights", _people, DATA),),
)
