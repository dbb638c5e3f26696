"""Choices between gambles, with noise in the response or in the preference itself.

    P(B) = ω / 2 + (1 − ω) Q

ω is the share of trembles. Q is 1[ΔV > 0] with no other noise, Φ(ΔV / σ) with Fechner noise, and
Pr[ΔV(r) > 0] with random preference, where ΔV = V_B − V_A.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import Array

from noisecog.core.choice import log_probit_choice, with_lapses
from noisecog.core.declarations import Curve
from noisecog.core.model import Model
from noisecog.core.normal import cdf
from noisecog.core.settings import Settings
from noisecog.core.trials import Digest, Params, Trials
from noisecog.models.noise_sources import gambles, offers, random_preference
from noisecog.models.noise_sources import risky_declarations as declared
from noisecog.models.noise_sources.gambles import Contrast
from noisecog.models.noise_sources.random_preference import Blurred, Switches

_DIGESTED = (*Contrast._fields, *Switches._fields, "is_offered", "dominant")


def _digest(form: offers.Form, trials: Trials, settings: Settings) -> dict[str, Array]:
    a, b, is_known = form.offer(trials, settings)
    pair = gambles.contrast(a, b, settings["largest_outcome"], settings["amounts"])
    # Unless λ moves them, the roots depend on the gambles alone.
    if settings["noise"] == "random-preference" and not declared.is_mixed(settings):
        found = random_preference.switches(pair)
    else:
        found = Switches(*jnp.zeros((3, 1)))
    return dict(zip(_DIGESTED, (*pair, *found, is_known, gambles.dominance(pair)), strict=True))


@dataclass(frozen=True)
class _Agent:
    """One agent's parameters, facing its digested trials."""

    params: Params
    digest: Trials
    settings: Settings

    @property
    def pair(self) -> Contrast:
        return Contrast(*(self.digest[name] for name in Contrast._fields))

    @property
    def aversion(self) -> Any:
        return self.params["loss_aversion"] if declared.is_mixed(self.settings) else 1.0

    def advantage(self) -> Array:
        return gambles.advantage(self.pair, self.params["curvature"], self.aversion)

    def fechner_score(self) -> Array:
        return self.advantage() * (1 / (self.params["noise_sd"] + 1e-12))

    def blurred(self) -> Blurred:
        r, s, sigma = (self.params[x] for x in ("curvature", "preference_sd", "noise_sd"))
        return random_preference.blur(self.pair, r, s, self.aversion, sigma)

    def intends(self, b: Any = True) -> Array:
        """Q for B, or else 1 − Q."""
        curvature = self.params["curvature"]
        match self.settings["noise"]:
            case "tremble":
                prefers = gambles.prefers_b(self.pair, curvature, self.aversion)
                return jnp.where(b, prefers, 1 - prefers)
            case "fechner":
                return cdf(jnp.where(b, 1.0, -1.0) * self.fechner_score())
            case "both":
                return self.blurred().chance(b)
        if declared.is_mixed(self.settings):
            found = random_preference.switches(self.pair, self.aversion)
        else:
            found = Switches(*(self.digest[name] for name in Switches._fields))
        return random_preference.chance(found, curvature, self.params["preference_sd"], b)

    def chooses(self, b: Any = True) -> Array:
        """P for B, or else for A."""
        return with_lapses(self.intends(b), self.params["tremble"])

    def preference_variance(self) -> Array:
        """The variance, over draws of r, of the probability of choosing B."""
        mean = self.intends()
        if self.settings["noise"] == "both":
            square = self.blurred().chance_twice()
        else:  # Between gambles that are the same, no r decides.
            square = jnp.where(self.pair.terms(self.aversion).any(0), mean, mean**2)
        return (1 - self.params["tremble"]) ** 2 * jnp.maximum(square - mean**2, 0.0)

    def offered(self, values: Array) -> Array:
        return jnp.where(self.digest["is_offered"], values, jnp.nan)


def _model(form: offers.Form, name: str, summary: str) -> Model:
    digest = Digest(_DIGESTED, partial(_digest, form))

    def scored(trials: Trials, settings: Settings) -> Array:
        return digest(trials, settings)["is_offered"] & ~jnp.isnan(trials["choice"])

    def log_likelihood(key: Array, params: Params, trials: Trials, settings: Settings) -> Array:
        agent, chose_b = _Agent(params, digest(trials, settings), settings), trials["choice"] == 1
        counted = scored(trials, settings)
        if settings["noise"] != "fechner":
            return jnp.log(jnp.where(counted, agent.chooses(chose_b), 1.0))
        terms = log_probit_choice(agent.fechner_score(), chose_b, params["tremble"])
        return jnp.where(counted, terms, 0.0)

    def simulate(
        key: Array, params: Params, trials: Trials, settings: Settings
    ) -> dict[str, Array]:
        agent, keys = _Agent(params, digest(trials, settings), settings), jax.random.split(key)
        preference, fechner = jax.random.normal(keys[0], (2, *trials["present"].shape))
        r = params["curvature"] * jnp.exp(params["preference_sd"] * preference)
        if declared.has_fechner_noise(settings):
            lead = gambles.advantage(agent.pair, r, agent.aversion) + params["noise_sd"] * fechner
            intends = (1 + jnp.sign(lead)) / 2
        else:
            intends = gambles.prefers_b(agent.pair, r, agent.aversion)
        chance = with_lapses(intends, params["tremble"])
        return {"choice": agent.offered(1.0 * jax.random.bernoulli(keys[1], chance))}

    def signals(key: Array, params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
        agent = _Agent(params, digest(trials, settings), settings)
        values = agent.chooses(), agent.advantage(), agent.digest["dominant"]
        return {c.name: agent.offered(x) for c, x in zip(declared.SIGNALS, values, strict=True)}

    def derive(params: Params, trials: Trials, settings: Settings) -> dict[str, Array]:
        agent, counted = (
            _Agent(params, digest(trials, settings), settings),
            scored(trials, settings),
        )
        chance, dominant = agent.chooses(), agent.digest["dominant"]
        variance, is_test = chance * (1 - chance), counted & (dominant != 0)
        share = jnp.array(jnp.nan)
        if declared.has_random_preference(settings):
            share = agent.preference_variance().sum(where=counted) / variance.sum(where=counted)
            share = jnp.minimum(share, 1.0)

        def violations(of_b: Array) -> Array:
            return jnp.where(dominant > 0, 1 - of_b, of_b).mean(where=is_test)

        return {
            "inconsistency": 2 * variance.mean(where=counted & ~is_test),
            "n_dominance": is_test.sum(),
            "violation_rate": violations(trials["choice"]),
            "predicted_violation_rate": violations(chance),
            "computational_share": share,
            "response_share": 1 - share,
        }

    return Model(
        name=name,
        summary=f"{summary}, with trembles, Fechner noise or random preference",
        citation="After Loomes & Sugden (1998), Economica",
        parameters=declared.PARAMETERS,
        settings=declared.settings_for(form),
        inputs=form.inputs,
        responses=(form.choice,),
        signals=declared.SIGNALS,
        derived=declared.DERIVED,
        shares=declared.SHARES,
        curves=(Curve("Choices against the difference in value", "value_difference"),),
        task=form.task,
        digest=digest,
        ignores_order=True,
        simulate=simulate,
        log_likelihood=log_likelihood,
        scored=scored,
        compute_signals=signals,
        derive=derive,
        check=partial(declared.check, form),
        screen=partial(declared.screen, form),
        state_size=lambda settings: 1024 if settings["noise"] == "both" else 1,
    )


FORMS = {"risky-choice": offers.VECTORS, "gain-loss-choice": offers.GAIN_AND_LOSS}
MODELS = (
    _model(offers.VECTORS, "risky-choice", "Choices between two gambles"),
    _model(offers.GAIN_AND_LOSS, "gain-loss-choice", "Choices of a gamble or a sure amount"),
)
