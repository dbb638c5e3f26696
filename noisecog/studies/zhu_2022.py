"""Zhu, León-Villagrá, Chater & Sanborn (2022): which account fits each person's time estimates?

The data are theirs. The priors, the summaries and the classifier are this project's, so this is
another test of their conclusion, and no repeat of their fit.
"""

import pandas as pd
from matplotlib.figure import Figure

from noisecog.report import comparison_figures
from noisecog.studies.sanborn_2025.time_series import DATA
from noisecog.studies.study import Finding, Part, Study, compare, winners

_ACCOUNTS = ("mc3", "mh", "ar1", "random-walk", "iid")
_TARGETS = {"a normal target": "normal(0, 1)", "a heavy-tailed target": "t(3, 0, 1)"}
_SHORTEST = 512


def _people(seed: int, table: pd.DataFrame) -> tuple[list[Finding], list[Figure]]:
    table = table.assign(response=table["interval_s"], trial=table["index"])
    table = table[table.groupby("participant")["response"].transform("size") >= _SHORTEST]
    findings, figures = [], []
    for title, target in _TARGETS.items():
        result = compare(_ACCOUNTS, table, seed, log=True, target=target)
        best, count = winners(result), len(result.participants)
        like_mc3 = (result.evidence.query("model == 'mc3'")["status"] == "ok").sum()
        listed = ", ".join(f"{name} {number}" for name, number in best.value_counts().items())
        findings += [
            Finding(
                f"MC3 is the best account for most people, with {title}",
                "Tempered local sampling explains these series better than simpler accounts",
                f"best of {count}: {listed}",
                (best == "mc3").mean() > 0.5,
            ),
            Finding(
                f"MC3 produces series like people's, with {title}",
                "Our stricter test: at least nine people in ten are typical of it",
                f"{like_mc3} of {count}; {count - result.run['compared']} are like no account",
                like_mc3 >= 0.9 * count,
            ),
        ]
        figures.append(comparison_figures.confusion(result.confusion))
        figures[-1].axes[0].set_title(f"The accounts' own series, with {title}")
    return findings, figures


STUDY = Study(
    "zhu-2022",
    "Zhu, León-Villagrá, Chater & Sanborn (2022): accounts of repeated time estimates",
    (Part("Each person's log intervals, in series of 512 or more", _people, DATA),),
)
