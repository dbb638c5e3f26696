"""A regression on each parameter, with the individuals integrated out.

    point[i] ~ Normal(design[i] @ effects, sd)

on the unconstrained scale. An individual's likelihood of the effects is a mean over importance
draws, so NUTS explores a few dozen numbers and never runs the model. Where people have several
rows, a share of each variance, the *reliability*, is common to a person's rows.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax import Array
from jax.flatten_util import ravel_pytree
from jax.nn import logsumexp
from numpyro.infer.hmc import hmc
from numpyro.infer.util import constrain_fn, potential_energy
from scipy import optimize

from noisecog.engine.batch import map_chunks
from noisecog.engine.compiler import compiled, share
from noisecog.inference.target import Normal

WARM_UP, DRAWS = 150, 400
_MOST_RELIABLE = 0.995


class Draws(NamedTuple):
    """Each row's importance draws. Their first and second halves are independent.

    Attributes:
        points: Shaped (rows, parameters, draws).
        log_weights: Of the likelihood, over the density that they were drawn from.
    """

    points: Any
    log_weights: Any


class Powers(NamedTuple):
    """Draws as offsets from their row's centre, with the offsets' squares and a 1 after them."""

    centre: Array
    values: Array
    log_weights: Array

    @classmethod
    def of(cls, draws: Draws) -> Powers:
        centre = draws.points.mean(-1)
        offsets = draws.points - centre[..., None]
        values = jnp.concatenate([offsets, offsets**2, jnp.ones_like(offsets[:, :1])], axis=1)
        return cls(centre, values, draws.log_weights)


class Population(NamedTuple):
    """The regression's design, and the priors' centres and scales.

    Attributes:
        design: Its columns are orthogonal, with a mean square of 1, so that the priors do not
            depend on how covariates are coded.
        least_sd: The prior on each SD is cut off below this.
        person: If people have several rows, each row's person, and `people` has one element each.
    """

    design: Any
    centre: Any
    scale: Any
    least_sd: Any = None
    person: Any = None
    people: Any = None


class Chains(NamedTuple):
    """What NUTS found. Each array begins with the chains.

    Attributes:
        sites: `effects`, `sd` and perhaps `reliability`, draw by draw.
        half_gap: Half the difference between the log likelihoods that the halves give.
        weights: Each row's posterior over its own draws.
    """

    sites: dict[str, Any]
    diverging: Any
    half_gap: Any
    weights: Any


def sample_population(population: Population) -> Normal:
    """The NumPyro priors, and the distribution that they give each row."""
    design, centre, scale, least_sd, person, people = population
    typical = design.mean(0)[:, None] * centre
    effects = numpyro.sample("effects", dist.Normal(typical, scale).to_event(2))
    above = dist.constraints.greater_than(least_sd)
    sd = numpyro.sample("sd", dist.ImproperUniform(above, (), scale.shape))
    numpyro.factor("sd prior", dist.Gamma(2.0, 3.0 / scale).log_prob(sd).sum())
    if person is None:
        return Normal(design @ effects, sd)
    # Past this, too few draws of one of a person's rows lie near those of another.
    most = jnp.minimum(sd**2 / (sd**2 + 4 * least_sd**2), _MOST_RELIABLE)
    part = numpyro.sample("part", dist.Beta(2.0, 2.0).expand(scale.shape).to_event(1))
    reliability = numpyro.deterministic("reliability", most * part)
    own = numpyro.sample("people", dist.Normal().expand((len(people), len(scale))).to_event(2))
    common = own[person] * sd * jnp.sqrt(reliability)
    return Normal(design @ effects + common, sd * jnp.sqrt(1 - reliability))


def log_terms(powers: Powers, group: Normal) -> Array:
    """Each draw's contribution to its row's likelihood, shaped (rows, draws)."""
    mean = group.mean - powers.centre
    squares = sum(
        ((powers.values[:, axis] - mean[:, axis, None]) * (1 / sd)) ** 2
        for axis, sd in enumerate(group.sd)
    )
    return powers.log_weights - squares / 2 - jnp.log(group.sd).sum()


def _with_slope(powers: Powers, group: Normal) -> tuple[Array, Normal]:
    """The slope follows from weighted moments: one matrix product, a fifth of autodiff's time."""
    terms = log_terms(powers, group)
    top = jax.lax.stop_gradient(terms.max(1))
    sums = jnp.einsum("nps,ns->np", powers.values, jnp.exp(terms - top[:, None]))
    first, second = jnp.split(sums[:, :-1] / sums[:, -1:], 2, axis=1)
    mean = group.mean - powers.centre
    squares = (second - 2 * first * mean + mean**2) / group.sd**2
    slope = Normal((first - mean) / group.sd**2, (squares - 1).sum(0) / group.sd)
    return (top + jnp.log(sums[:, -1])).sum(), slope


@jax.custom_jvp
def log_likelihood(powers: Powers, group: Normal) -> Array:
    """Of the group's distribution, up to a constant. The draws count as constants."""
    return _with_slope(powers, group)[0]


@log_likelihood.defjvp
def _tangent(primals: tuple[Powers, Normal], tangents: tuple[Any, Normal]) -> tuple[Array, Array]:
    value, slope = _with_slope(*primals)
    return value, sum((x * step).sum() for x, step in zip(slope, tangents[1], strict=True))  # type: ignore[return-value]


def model(population: Population, powers: Powers) -> None:
    """The NumPyro model."""
    group = sample_population(population)
    numpyro.deterministic("group", group)
    numpyro.factor("rows", log_likelihood(powers, group))


def approximate(population: Population, draws: Draws, start: np.ndarray | None) -> Normal:
    """The mode of the unconstrained effects and SDs, and a square root of its covariance.

    This takes a person's rows as independent, which leaves each row's own distribution right.
    """
    shared: Any = share((population._replace(person=None, people=None), draws))
    if start is None:
        means = np.asarray(draws.points).mean(-1)
        effects = population.design.T @ means / len(means)
        start = np.append(effects, np.log(population.scale))

    def value_and_slope(vector: np.ndarray) -> tuple[float, np.ndarray]:
        value, slope, _ = _expand(shared, vector, np.zeros(len(vector)))
        return float(value), np.asarray(slope, float)

    def curvature(vector: np.ndarray) -> np.ndarray:
        rows = np.stack(
            [_expand(shared, vector, x)[2] for x in np.eye(len(vector))], dtype=np.float64
        )
        return (rows + rows.T) / 2

    options = {"gtol": 0.05, "maxiter": 60}
    found = optimize.minimize(
        value_and_slope, start, method="trust-exact", jac=True, hess=curvature, options=options
    )
    bends, axes = np.linalg.eigh(found.hess)
    # The priors alone would give about this much curvature.
    least = min(1.0, float(np.max(population.scale)) ** -2)
    return Normal(found.x, axes / np.sqrt(np.maximum(bends, least)) @ axes.T)


def run_chains(
    population: Population, draws: Draws, guide: Normal, keys: np.ndarray, stride: int
) -> Chains:
    """A chain for each key, in the coordinates in which `approximate`'s normal is standard.

    It makes `stride` transitions from one draw to the next.
    """
    shared = population, draws, guide, np.int32(stride)
    return map_chunks(_chains, shared, keys, size=1, label="Sampling the group")


def as_sites(population: Population, vector: Any) -> dict[str, Any]:
    """From `approximate`'s vector, or many of them, to unconstrained `effects` and `sd`."""
    size = len(population.scale)
    effects = vector[..., :-size].reshape(*vector.shape[:-1], -1, size)
    return {"effects": effects, "sd": vector[..., -size:]}


@compiled
def _expand(
    shared: tuple[Population, Draws], vector: Any, direction: Any
) -> tuple[Array, Array, Array]:
    population, draws = shared
    given = population, Powers.of(draws)

    def energy(vector: Array) -> Array:
        return potential_energy(model, given, {}, as_sites(population, vector))

    (value, slope), (_, bend) = jax.jvp(jax.value_and_grad(energy), (vector,), (direction,))
    return value, slope, bend


@compiled
def _chains(shared: tuple[Population, Draws, Normal, Array], keys: Array) -> Chains:
    population, draws, guide, stride = shared
    size, own, given = len(population.scale), {}, (population, Powers.of(draws))
    if population.person is not None:
        own = {"part": jnp.zeros(size), "people": jnp.zeros((len(population.people), size))}
    origin, unravel = ravel_pytree((jnp.zeros_like(guide.mean), own))

    def unconstrained(position: Array) -> dict[str, Array]:
        standard, own = unravel(position)
        return as_sites(population, guide.mean + guide.sd @ standard) | own

    def energy(position: Array) -> Array:
        return potential_energy(model, given, {}, unconstrained(position))

    begin, advance = hmc(energy, algo="NUTS")

    def step(carry: tuple[Any, Array], is_kept: Array) -> tuple[tuple[Any, Array], Any]:
        state, weights = carry
        state = jax.lax.fori_loop(0, stride, lambda _, x: advance(x), state)
        sites = constrain_fn(model, given, {}, unconstrained(state.z), True)
        terms = log_terms(given[1], sites.pop("group"))
        halves = logsumexp(terms.reshape(len(terms), 2, -1), axis=-1)
        weights += is_kept / DRAWS * jnp.exp(terms - logsumexp(halves, axis=1)[:, None])
        sites = {name: x for name, x in sites.items() if name not in ("part", "people")}
        return (state, weights), (sites, state.diverging, (halves[:, 0] - halves[:, 1]).sum() / 2)

    place_key, run_key = jax.random.split(keys[0])
    start = origin + jax.random.normal(place_key, origin.shape)
    state = begin(start, WARM_UP, step_size=0.3, max_tree_depth=8, rng_key=run_key)
    are_kept = jnp.arange(WARM_UP + DRAWS) >= WARM_UP
    (_, weights), found = jax.lax.scan(step, (state, jnp.zeros_like(draws.log_weights)), are_kept)
    sites, diverging, half_gap = jax.tree.map(lambda x: x[None, WARM_UP:], found)
    return Chains(sites, diverging, half_gap, weights[None])
