"""The recency score (after Giguère & Love 2013): how far answers follow the last feedback.

It is P(answer A | last feedback A) − P(answer A | last feedback B), within each cell of (this
stimulus's region, the last one's region). The last stimulus predicts its feedback, so counts that
are pooled over cells show a false curve even where there is no memory at all.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from noisecog.statistics.arrays import in_one_library, ratio

REGIONS = 8


class Recency(NamedTuple):
    """Each is NaN where no cell had both kinds of feedback.

    Attributes:
        error: The standard error that the score would have without any recency.
        curve: The score among cells 0, 1, … regions apart, along a last axis.
        pairs: How many pairs of trials are in the cells that count.
    """

    score: Any
    error: Any
    curve: Any
    pairs: Any


def recency(
    stimulus: Any, feedback: Any, response: Any, span: tuple[float, float], regions: int = REGIONS
) -> Recency:
    """For consecutive trials along the last axis. Choices are 0 or 1, and NaN leaves a gap."""
    return score(tally(stimulus, feedback, response, span, regions))


def tally(
    stimulus: Any, feedback: Any, response: Any, span: tuple[float, float], regions: int = REGIONS
) -> jax.Array:
    """Counts, shaped (..., region, last region, last feedback, response). Those of blocks add."""
    stimulus, feedback, response = in_one_library(stimulus, feedback, response)[1]
    place, size = region(stimulus, span, regions), 4 * regions**2
    found = cell(place[..., 1:], place[..., :-1], feedback[..., :-1], response[..., 1:], regions)
    count = jnp.vectorize(lambda x: jnp.bincount(x, length=size + 1), signature="(t)->(c)")
    return count(found + 1)[..., 1:].reshape(*found.shape[:-1], regions, regions, 2, 2)


def region(stimulus: Any, span: tuple[float, float], regions: int) -> Any:
    """Which of so many equal parts of `span`, ends included, a stimulus is in; otherwise NaN."""
    (library, (stimulus,)), (low, high) = in_one_library(stimulus), span
    # The nudge keeps a stimulus that is on an edge in the upper region, whatever its units.
    place = library.minimum(
        library.floor((stimulus - low) * regions / (high - low) + 1e-5), regions - 1
    )
    return library.where((stimulus >= low) & (stimulus <= high), place, np.nan)


def cell(place: Any, last_place: Any, last_feedback: Any, response: Any, regions: int) -> Any:
    """A pair of trials' index in the flattened counts, or −1 if anything is missing."""
    library, (place, last, feedback, response) = in_one_library(
        place, last_place, last_feedback, response
    )
    is_whole = ((feedback == 0) | (feedback == 1)) & ((response == 0) | (response == 1))
    index = ((place * regions + last) * 2 + feedback) * 2 + response
    return library.where(is_whole & (index >= 0), index, -1).astype(int)


def score(counts: Any) -> Recency:
    """The mean over cells, with weights n_A n_B / (n_A + n_B) from the two feedbacks' counts."""
    library, (counts,) = in_one_library(counts)
    after, answers = counts.sum(-1), counts.sum(-2)
    size = library.maximum(after.sum(-1), 2)
    weight = after.prod(-1) / size
    effect = (counts[..., 0, 0] * counts[..., 1, 1] - counts[..., 0, 1] * counts[..., 1, 0]) / size
    variance = weight * answers.prod(-1) / (size * (size - 1))
    places, cells = np.arange(counts.shape[-3]), (-2, -1)
    apart = abs(places[:, None] - places) == places[:, None, None]
    return Recency(
        ratio(effect.sum(cells), weight.sum(cells)),
        ratio(library.sqrt(variance.sum(cells)), weight.sum(cells)),
        ratio(*((x[..., None, :, :] * apart).sum(cells) for x in (effect, weight))),
        (size * (weight > 0)).sum(cells).astype(int),
    )
