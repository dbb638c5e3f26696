"""Weighing evidence, rightly or wrongly. All functions broadcast, and pass through `jit`."""

import jax
import jax.numpy as jnp
from jax import Array
from jax.scipy.special import logit, xlogy
from jax.typing import ArrayLike

from noisecog.models.arguments import probabilities, within


def update(
    prior: ArrayLike,
    llr: ArrayLike,
    prior_weight: ArrayLike = 1.0,
    evidence_weight: ArrayLike = 1.0,
    bias: ArrayLike = 0.0,
) -> Array:
    """The reported probability of one of two hypotheses. The defaults give Bayes' rule.

    >>> round(float(update(0.5, bag_llr(8, 4, 0.7), evidence_weight=0.25)), 3)
    0.7
    """
    (prior,) = probabilities(prior=prior)
    weighed = xlogy(prior_weight, prior) - xlogy(prior_weight, 1 - prior)
    return jax.nn.sigmoid(bias + weighed + evidence_weight * jnp.asarray(llr, float))


def update_several(
    prior: ArrayLike,
    likelihood: ArrayLike,
    prior_weight: ArrayLike = 1.0,
    evidence_weight: ArrayLike = 1.0,
) -> Array:
    """Reported probabilities ∝ prior^α · likelihood^β, for hypotheses on the last axis."""
    prior, likelihood = within("prior", prior, 0), within("likelihood", likelihood, 0)
    alpha, beta = (jnp.asarray(x, float)[..., None] for x in (prior_weight, evidence_weight))
    return jax.nn.softmax(xlogy(alpha, prior) + xlogy(beta, likelihood))


def bag_llr(red: ArrayLike, blue: ArrayLike, share: ArrayLike) -> Array:
    """The log likelihood ratio for a bag with this `share` of red chips, against its mirror."""
    (share,) = probabilities(share=share)
    return (within("red", red, 0) - within("blue", blue, 0)) * logit(share)


def distrustful_update(
    prior: ArrayLike,
    if_true: ArrayLike,
    if_false: ArrayLike,
    reports: ArrayLike = 1,
    trust: ArrayLike = 1.0,
    made_up: ArrayLike = 0.5,
) -> Array:
    """Belief in a hypothesis after so many like reports from a source that may be lying.

    Distrust only weakens evidence. Belief grows if the believer thinks that the hypothesis itself
    produces such reports, as a cover-up would, so that `if_true` exceeds `if_false`.

    Args:
        if_true: The probability of an honest report like this one, if the hypothesis is true.
        trust: The probability that any one report is honest.
        made_up: The probability of such a report from a dishonest source, whatever the truth.

    >>> round(float(distrustful_update(0.9, 0.2, 0.8, reports=10, trust=0.1)), 2)
    0.73
    """
    *honest, trust, made_up = probabilities(
        if_true=if_true, if_false=if_false, trust=trust, made_up=made_up
    )
    true, false = (trust * chance + (1 - trust) * made_up for chance in honest)
    return update(prior, xlogy(within("reports", reports, 0), true / false))
