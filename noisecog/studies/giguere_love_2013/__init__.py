"""Giguère & Love (2013): limited retrieval from memory, and why idealized training helps.

The designs and the directions of the effects are the paper's. Its fitted parameters and its
people's accuracy were not available, so every learner's settings are this project's. A finding
whose reference says "ours" agrees with a separate calculation, and replicates no published number.
"""

from noisecog.studies.giguere_love_2013 import baseball, lines, measures, teachers
from noisecog.studies.study import Study

STUDY = Study(
    "giguere-love-2013",
    "Giguère & Love (2013): idealized training helps a learner who retrieves only a few memories. "
    "The directions are the paper's; settings and numbers marked “ours” are no replications",
    (*lines.PARTS, *baseball.PARTS, *measures.PARTS, *teachers.PARTS),
)
