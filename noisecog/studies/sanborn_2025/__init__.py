"""Sanborn et al. (2025): noise in cognition as the by-product of local sampling.

The claims are those of the review and of the papers that it draws on. The simulations' settings
and the tests of whether a claim holds are this project's.
"""

from noisecog.studies.sanborn_2025 import choices, generation, judgments, time_series
from noisecog.studies.study import Study

STUDY = Study(
    "sanborn-2025",
    "Sanborn et al. (2025): the structure of cognitive noise, and what local sampling explains",
    (*time_series.PARTS, *judgments.PARTS, *generation.PARTS, *choices.PARTS),
)
