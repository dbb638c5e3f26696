"""Probability theory plus noise (Costello & Watts 2016).

The agent reports the plain share of N samples that seem to show the event, but misreads each with
probability d. The mean judgments are much like the Bayesian Sampler's; the variances are not.
"""

import jax.numpy as jnp

from noisecog.core.declarations import Parameter
from noisecog.core.trials import Params
from noisecog.core.values import Number
from noisecog.models.parameters import uniform
from noisecog.models.sampling.counting import IS_COMPOUND, IS_CONDITIONAL, Rule
from noisecog.models.sampling.judge import Truth, judge


def rule(params: Params, truth: Truth) -> Rule:
    """In a conditional query both the event and the condition can be misread."""
    error = params["read_error"] + IS_COMPOUND * params["compound_error"]
    kept = 1 - 2 * error
    both = kept**2 * truth.both + error * kept * (truth.event + truth.given) + error**2
    conditional = both / jnp.maximum(kept * truth.given + error, 1e-12)
    chance = jnp.where(IS_CONDITIONAL, conditional, kept * truth.event + error)
    return Rule(chance, jnp.full(2, params["samples"]), jnp.zeros(()))


def _error(name: str, doc: str, most: float, default: float | None = None) -> Parameter:
    return uniform(name, doc, 0.0, most, Number(0.0, 0.5, closed=True), default=default)


MODEL = judge(
    rule,
    name="probability-plus-noise",
    summary="Probability theory plus noise: judgments from a few samples, some misread",
    citation="Costello & Watts (2016)",
    parameters=(
        _error("read_error", "d: the chance of misreading a sample", 0.5),
        _error("compound_error", "Δd: added to d for a conjunction or disjunction", 0.2, 0.0),
    ),
)
