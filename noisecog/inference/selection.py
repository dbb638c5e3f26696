"""Random-effects model selection: each person follows one model, with unknown frequencies.

The variational posterior is that of Stephan et al. (2009), from a flat Dirichlet prior, and the
protection is that of Rigoux et al. (2014). Log evidences are shaped (participants, models).
"""

from typing import NamedTuple

import numpy as np
from scipy import special, stats

_STEPS, _TOLERANCE = 100_000, 1e-8
_NODES = 2000


class Selection(NamedTuple):
    """What a cohort's evidences say about the population.

    Attributes:
        counts: The parameters of the Dirichlet posterior over the frequencies.
        exceedance: The probability that each model is the most frequent.
        omnibus_risk: The probability that all are equally frequent.
        attribution: The probability that each participant follows each model.
    """

    counts: np.ndarray
    exceedance: np.ndarray
    omnibus_risk: float
    attribution: np.ndarray

    @property
    def frequency(self) -> np.ndarray:
        return self.counts / self.counts.sum()

    @property
    def protected_exceedance(self) -> np.ndarray:
        return (1 - self.omnibus_risk) * self.exceedance + self.omnibus_risk / len(self.counts)


class Contest(NamedTuple):
    """Two models, face to face.

    Attributes:
        more_frequent: The probability that the first is the more frequent.
        confusion: How often evidence would pick the wrong one of the two for a person who follows
            one of them: from 0 to ½, for twins.
    """

    more_frequent: float
    confusion: float


def select(log_evidence: np.ndarray) -> Selection:
    """Frequencies and exceedance probabilities."""
    evidence, models = special.softmax(log_evidence, axis=1), log_evidence.shape[1]
    counts = np.ones(models)
    for _ in range(_STEPS):
        log_shares = special.digamma(counts) - special.digamma(counts.sum())
        shares, before = np.exp(log_shares), counts
        counts = 1 + shares * ((1 / (evidence @ shares)) @ evidence)
        if np.abs(counts - before).max() < _TOLERANCE * counts.sum():
            break
    divergence = -stats.dirichlet.entropy(counts) - special.gammaln(models)
    gain = np.log(models * evidence @ shares).sum() - divergence
    attribution = evidence * shares / (evidence @ shares)[:, None]
    return Selection(counts, _exceedance(counts), special.expit(-gain), attribution)


def contest(log_evidence: np.ndarray, found: Selection, first: int, second: int) -> Contest:
    """Integrate exactly over how the two share their frequency, with the others' held.

    The variational posterior is as sharp for twins as for strangers, and would name a winner.
    """
    evidence, pair = special.softmax(log_evidence, axis=1), [first, second]
    joint = found.frequency[pair].sum()
    others = np.delete(evidence, pair, 1) @ np.delete(found.frequency, pair)
    splits = (np.arange(400) + 0.5) / 400
    heights = [np.log(others + joint * evidence[:, pair] @ [x, 1 - x]).sum() for x in splits]
    gap = np.abs(np.nan_to_num(log_evidence[:, first] - log_evidence[:, second]))
    concerned = found.attribution[:, pair].sum(1) + 1e-12
    return Contest(
        special.softmax(heights)[splits > 0.5].sum(),
        np.average(special.expit(-gap), weights=concerned),
    )


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """Frequencies are independent gamma variables over their sum, so each is one integral."""
    nodes, weights = special.roots_legendre(_NODES)
    values = special.gammaincinv(counts[:, None], (nodes + 1) / 2)
    below = special.gammainc(counts[:, None, None], values)
    below[np.diag_indices(len(counts))] = 1.0
    chances = below.prod(0) @ weights
    return chances / chances.sum()
