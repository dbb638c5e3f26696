"""Was each response made before its row's outcome was shown, as a learner's must be?"""

from dataclasses import replace

import numpy as np

from noisecog.core.circle import wrap
from noisecog.core.errors import InputError
from noisecog.data.layout import Layout
from noisecog.data.roles import free_name
from noisecog.data.table import Table
from noisecog.engine.batch import lanes

COPY = "no usable responses: they are a copy of the outcomes"
LATE = "no usable responses: they follow the outcome of their own row"
_FEWEST_TRIALS, _COPIED_SHARE = 8, 0.9
_LEAD, _SURE, _SURE_OF_ONE = 0.05, 5.0, 6.0  # A weight, and numbers of standard errors.


def screen(table: Table, layout: Layout, period: float | None) -> np.ndarray:
    """Each participant's trouble, or empty text. What most of them have is the file's trouble."""
    found = np.empty((3, len(layout.participants)))
    for cohort in layout.cohorts:
        outcome, response = cohort.trials["outcome"], cohort.trials["response"]
        step = lanes(outcome[0].size)  # Pieces that stay in the cache.
        for rows in (slice(start, start + step) for start in range(0, len(outcome), step)):
            with np.errstate(all="ignore"):
                found[:, cohort.members[rows]] = _measure(outcome[rows], response[rows], period)
    copied, lead, score = found
    column = f"{table.name}: the response ({table.headers['response']})"
    if (copied > _COPIED_SHARE).sum() > 0.5 * (~np.isnan(copied)).sum():
        raise InputError(
            f"{column} is a copy of the outcome on the same row. A response must predict that "
            "outcome before it is shown. Check --column response, or insist with --timing before."
        )
    known = np.isfinite(score)
    if (
        known.any()
        and np.median(lead[known]) > _LEAD
        and np.median(score[known]) * known.sum() ** 0.5 > _SURE
    ):
        raise InputError(
            f"{column} follows the outcome on its own row more than the one before, so it seems "
            "to have been made after seeing that outcome. If so, pass --timing after, which takes "
            "it to predict the next row's. If it really came first, pass --timing before."
        )
    is_late = (lead > 4 * _LEAD) & (score > _SURE_OF_ONE)
    return np.select([copied > _COPIED_SHARE, is_late], [COPY, LATE], "").astype(object)


def move_to_next_row(table: Table, layout: Layout) -> Table:
    """Each response as the prediction of the next outcome. A block's last then predicts nothing."""
    made, response = table.frame["response"], np.full(len(table.frame), np.nan)
    for cohort in layout.cohorts:
        rows = cohort.source_rows[..., 1:]
        response[rows[rows >= 0]] = cohort.trials["response"][..., :-1][rows >= 0]
    kept = {free_name("response", table.frame.columns): made}
    note = f"Each response was moved to the next row, and the column as given is {[*kept][0]}."  # noqa: RUF015
    return replace(
        table, frame=table.frame.assign(response=response, **kept), notes=(*table.notes, note)
    )


def _measure(
    outcome: np.ndarray, response: np.ndarray, period: float | None
) -> tuple[np.ndarray, ...]:
    """The share of copies, and how much more a response weighs its own outcome than the last.

    That lead comes with its t score, from a regression of each update on both errors.
    """

    def total(values: np.ndarray) -> np.ndarray:
        return np.count_nonzero(values, (1, 2))

    def dot(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return np.einsum("pbt,pbt->p", first, second)

    gaps = wrap(response - outcome, period)
    answered, typical = total(~np.isnan(gaps)), wrap(np.diff(outcome), period)
    typical[np.isnan(typical)] = 0.0
    # A copy may be rounded.
    is_copy = np.abs(gaps) <= 0.05 * np.sqrt(dot(typical, typical) / answered)[:, None, None]
    varies = total(typical != 0) >= _FEWEST_TRIALS
    copied = np.where(varies, total(is_copy) / answered, np.nan)

    before = response[..., :-1]
    update, own, last = (
        wrap(x - before, period) for x in (response[..., 1:], outcome[..., 1:], outcome[..., :-1])
    )
    known = ~np.isnan(update + own + last)
    y, common, contrast = (np.where(known, x, 0.0) for x in (update, own + last, (own - last) / 2))
    y, contrast = (
        x - common * (dot(x, common) / dot(common, common))[:, None, None] for x in (y, contrast)
    )
    count, spread = total(known), dot(contrast, contrast)
    lead = dot(y, contrast) / spread
    variance = np.maximum(dot(y, y) / spread - lead**2, 1e-12) / (count - 2)
    return copied, lead, np.where(count >= _FEWEST_TRIALS, lead / np.sqrt(variance), np.nan)
