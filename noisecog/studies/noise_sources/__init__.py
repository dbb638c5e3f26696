"""Where the noise enters: in the senses, in computation, or in the response.

The models are credited to papers, but their equations and defaults have not been checked against
those papers. Unless a finding names its authors, the reference value is a closed form or comes from
an independent simulation, with settings that are this project's.
"""

from noisecog.studies.noise_sources import accumulation, detection, learning, repeats, risk
from noisecog.studies.study import Study

STUDY = Study(
    "noise-sources",
    "Sensory, computational and response noise, and the designs that can tell them apart",
    (*accumulation.PARTS, *repeats.PARTS, *detection.PARTS, *learning.PARTS, *risk.PARTS),
)
