"""Beck, Ma, Pitkow, Latham & Pouget (2012): not noisy, just wrong.

The paper gives few settings, and no human data go with its examples. Each finding says whose
settings it uses. Where they are this project's, agreement tests the code and is no replication.
"""

from noisecog.studies.beck_2012 import examples, populations
from noisecog.studies.study import Study

STUDY = Study(
    "beck-2012",
    "Beck et al. (2012): variability from suboptimal inference",
    (*examples.PARTS, *populations.PARTS),
)
