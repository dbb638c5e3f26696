"""Finding the participants whose feedback or times are not what the memory models take them for."""

from typing import Any

import numpy as np

from noisecog.core.model import Troubles
from noisecog.core.settings import Settings
from noisecog.core.trials import Params, Rows
from noisecog.statistics.coding import SURE, is_general, is_reward, reward_sums, suspects, totals

_USUAL_SECONDS = (0.02, 150.0)  # Any person's median in the wrong unit lies outside these.
_FAR = 300.0  # Times a person's median.


def screen(settings: Settings, fixed: Params, rows: Rows, owners: np.ndarray) -> Troubles:
    """Feedback that is no category, answers coded against it, and times in another unit."""
    response, feedback = rows["response"], rows["feedback"]
    matches = 1 - np.abs(response - feedback)
    # If one category is the commoner, feedback is mostly 1 too. But then the stimulus predicts it,
    # whereas under a reward it predicts where the answer matches.
    lead = _explained(rows["stimulus"], matches, owners)
    lead -= _explained(rows["stimulus"], feedback + 0 * response, owners)
    variance = np.full(len(lead), 4.0 * rows["stimulus"].shape[1])
    sums = np.vstack([lead, variance, reward_sums(owners, response, feedback)])
    opposed = suspects(_is_opposed, totals(owners, matches, ~np.isnan(matches)))
    return {
        "feedback seems to say whether the response was right, but must name the category": (
            _is_rewarded(*sums) | is_general(_is_rewarded, sums)  # Those who guess cannot show it.
        ),
        "responses and feedback seem to be coded in opposite ways. State the order, as in "
        "--column response=response:1,0": opposed,
        **(
            _times(rows["rt"] / settings["second"], owners)
            if settings.get("times") == "yes"
            else {}
        ),
    }


def _is_rewarded(lead: Any, variance: Any, *sums: Any) -> Any:
    return is_reward(*sums) & (lead > -SURE * np.sqrt(variance))


def _is_opposed(matches: Any, count: Any) -> Any:
    return matches < 0.45 * count - SURE * np.sqrt(count) / 2


def _explained(stimuli: np.ndarray, labels: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """Each person's squared z scores of the labels' correlations with the features, added up."""
    is_known = ~np.isnan(labels + stimuli.sum(1))
    count = np.bincount(owners, is_known)

    def centred(values: np.ndarray) -> np.ndarray:
        values = np.where(is_known, values, 0.0)
        return is_known * (values - (np.bincount(owners, values) / np.maximum(count, 1))[owners])

    y, found = centred(labels), np.zeros(len(count))
    for x in map(centred, stimuli.T):
        xy, xx, yy = totals(owners, x * y, x * x, y * y)
        found += count * xy**2 / np.maximum(xx * yy, 1e-300)
    return found


def _times(seconds: np.ndarray, owners: np.ndarray) -> Troubles:
    is_timed = seconds > 0
    times, whose, people = seconds[is_timed], owners[is_timed], owners.max() + 1
    count = np.bincount(whose, minlength=people)
    ordered = np.r_[times[np.lexsort((times, whose))], 1.0]
    median = np.where(count > 0, ordered[count.cumsum() - count + count // 2], 1.0)
    is_far = np.abs(np.log(times / median[whose])) > np.log(_FAR)
    return {
        "rt seems to be in another unit. Give its unit with --set second=…, the same for all": (
            np.clip(median, *_USUAL_SECONDS) != median
        ),
        "rt seems to be in seconds on some rows and milliseconds on others": (
            np.bincount(whose, is_far, people) > 5 + 0.02 * count
        ),
    }
