"""The Bayesian Sampler (Zhu, Sanborn & Chater 2020).

Of N samples, S show the event. So few samples should not be taken at face value, and the agent
reports (S + β) / (N + 2β), which pulls every judgment towards one half.
"""

import jax.numpy as jnp
import numpyro.distributions as dist

from noisecog.core.declarations import Parameter
from noisecog.core.trials import Params
from noisecog.core.values import POSITIVE
from noisecog.models.parameters import beta
from noisecog.models.sampling.counting import Rule
from noisecog.models.sampling.judge import Truth, judge


def rule(params: Params, truth: Truth) -> Rule:
    """Conjunctions and disjunctions are harder to imagine, and get fewer samples."""
    samples = params["samples"] * jnp.array([1.0, params["compound_share"]])
    return Rule(truth.probability, samples, params["beta"])


MODEL = judge(
    rule,
    name="bayesian-sampler",
    summary="Bayesian Sampler: probability judgments from a few samples and a prior",
    citation="Zhu, Sanborn & Chater (2020)",
    parameters=(
        Parameter(
            "beta",
            "β: prior counts for each answer",
            prior=lambda settings: dist.LogNormal(-0.7, 1.0),
            prior_text="LogNormal(−0.7, 1)",
            allowed=POSITIVE,
        ),
        beta(
            "compound_share",
            "N′ / N: the share of the samples that a conjunction or disjunction gets",
            2.0,
            1.0,
            default=1.0,
        ),
    ),
)
