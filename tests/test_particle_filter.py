"""The particle-filter core, the filter, and its fit."""

from unittest.mock import Mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import noisecog
from benchmarks import particle_peers
from noisecog.data.reading import Reading
from noisecog.engine import counter, particles
from noisecog.inference import surface
from noisecog.inference.target import make_target
from noisecog.models.learning import particle_filter
from noisecog.workflows import dataset
from noisecog.workflows.choices import choose
from tests import learner_oracles

WORDS = counter.words(np.array([1, 2], np.uint32), 0, np.arange(200_000))
OUTCOMES = 50 + np.random.default_rng(0).normal(0, 5, (2, 40)).cumsum(1)[0]
SETTINGS = {**particle_filter.PUBLISHED_SETTINGS, "particles": 500}
systematic = jax.jit(particles.systematic, static_argnums=1)


@given(
    st.lists(st.sampled_from([0, 1e-20, 0.01, 0.3, 1, 7]), min_size=9, max_size=9),
    st.floats(0.001, 0.999),
)
def test_systematic_resampling_gives_each_particle_its_share_to_within_one(weights, offset):
    weights = np.array([*weights[:4], 1.0, *weights[4:]])
    chosen = np.asarray(systematic(weights, 25, offset))
    counts = np.bincount(chosen, minlength=10)
    assert (np.abs(counts - 25 * weights / weights.sum()) < 1 + 1e-4).all()
    assert (np.diff(chosen) >= 0).all()
    assert not counts[weights == 0].any()


@pytest.mark.parametrize("on_cpu", [True, False])
def test_a_batch_resamples_just_the_filters_that_need_it_and_has_gradients(on_cpu, monkeypatch):
    monkeypatch.setattr(particles, "on_cpu", lambda: on_cpu)
    rng = np.random.default_rng(0)
    weights = rng.dirichlet(np.ones(50), (3, 4)) ** rng.choice([0.1, 3], (3, 4, 1))
    weights /= weights.sum(-1, keepdims=True)
    values, offsets = np.arange(50.0), rng.random((3, 4))

    def renew(values, weights, offset):
        return particles.renew(particles.Cloud(values, weights), offset)

    batched = jax.vmap(jax.vmap(renew, (None, 0, 0)), (None, 0, 0))
    found, copies = batched(values, weights, offsets), np.zeros(50)
    is_due = 1 / (weights**2).sum(-1) < 25
    assert 0 < is_due.sum() < 12
    for index in np.ndindex(3, 4):
        chosen = np.searchsorted(weights[index].cumsum(), (values + offsets[index]) / 50)
        expected = (chosen, 1 / 50) if is_due[index] else (values, weights[index])
        np.testing.assert_array_equal(found.particles[index], expected[0])
        np.testing.assert_allclose(found.weights[index], expected[1], rtol=1e-6)
        copies += np.bincount(expected[0].astype(int), minlength=50)
    slopes = jax.grad(lambda x: batched(x, weights, offsets).particles.sum())(values)
    np.testing.assert_array_equal(slopes, copies)


def test_the_coarse_normal_is_within_its_stated_error_everywhere():
    levels, _ = counter.halves(np.arange(2**16, dtype=np.uint32) << 16)
    np.testing.assert_allclose(counter.coarse_normal(levels), stats.norm.ppf(levels), atol=2e-4)


def test_jumps_have_their_rate_and_size():
    steps = np.log(particle_filter.jump(WORDS, 0.3, 0.5))
    assert (steps != 0).mean() == pytest.approx(0.3, abs=0.004)
    assert stats.kstest(steps[steps != 0], stats.norm(0, 0.5).cdf).pvalue > 0.001


@pytest.mark.parametrize("rate", [0.02, 0.1, 0.5])
def test_diffusion_multiplies_the_precision_by_a_scaled_beta(rate):
    draws = (1 - rate) / np.asarray(particle_filter.diffuse(WORDS, rate), float)
    assert stats.kstest(draws, stats.beta((1 - rate) / (2 * rate), 0.5).cdf).statistic < 0.005


@pytest.mark.parametrize("moves", ["jumps", "diffusion"])
def test_without_moves_it_is_the_kalman_filter(moves):
    params = {"volatility_rate": 0.0, "stochasticity_rate": 0.0, "jump_sd": 1.0}
    settings = SETTINGS | {"moves": moves, "initial_volatility": 9.0, "initial_stochasticity": 30.0}
    outcomes = np.where(np.arange(40) % 9 == 4, np.nan, OUTCOMES)
    found = particle_filter.track(jax.random.key(0), params, jnp.array(outcomes), settings)
    expected = list(learner_oracles.kalman(outcomes, 60.0, 0.3, s=30.0, w=10.0))
    np.testing.assert_allclose(found["prediction"], expected, rtol=2e-5)


def test_runs_are_distributed_as_those_of_a_plain_numpy_filter():
    params = {"volatility_rate": 0.7, "stochasticity_rate": 0.3, "jump_sd": 0.8}
    run = jax.vmap(lambda key: particle_filter.track(key, params, jnp.array(OUTCOMES), SETTINGS))
    ours = np.asarray(jax.jit(run)(jax.random.split(jax.random.key(0), 400))["prediction"])
    theirs = np.array(
        [particle_peers.with_numpy(OUTCOMES, 500, (0.7, 0.3), 0.8, x) for x in range(400)]
    )
    assert stats.ks_2samp(ours[:, 1:], theirs[:, 1:]).pvalue.min() > 1e-4


def test_a_lesion_holds_its_axis_still_even_under_a_preset():
    found = noisecog.simulate("particle-filter", 2, preset="piray-daw-2021", lesion="stochasticity")
    np.testing.assert_allclose(found["stochasticity"], 2, rtol=1e-4)
    assert found["volatility"].max() > 10
    with pytest.raises(noisecog.InputError, match="volatility_rate has no effect"):
        noisecog.simulate("particle-filter", 2, lesion="volatility", volatility_rate=0.3)


@pytest.mark.slow
def test_the_surface_is_far_closer_to_the_mean_of_many_runs_than_one_run_is(cohort):
    found = dataset.read([choose(particle_filter.MODEL, {})], cohort, Reading())
    setup = found.resolve(choose(particle_filter.MODEL, {"particles": 200}))
    problem, target = setup.problem, make_target(setup.problem)
    trials = {name: x[0] for name, x in setup.trials(found.layout.cohorts[0].trials).items()}
    smooth = surface.build(
        problem, *(np.asarray(x)[:3] for x in (target.centre, target.scale)), trials
    )
    keys = jax.random.split(jax.random.PRNGKey(5), 400)
    run = jax.vmap(problem.model.predict, (0, None, None, None))
    ratios = []
    for point in np.random.default_rng(0).logistic(size=(8, 5)):
        runs = np.asarray(jax.jit(run)(keys, problem.constrain(point), trials, problem.settings))
        assert ((smooth.predict(point) - runs.mean(0)) ** 2).mean() < 0.1 * runs.var(0).mean()
        ratios.append(smooth.variance(point) / runs.var(0).mean())
    assert np.median(ratios) == pytest.approx(1, abs=0.25)


@pytest.mark.slow
def test_a_fit_is_repeatable_and_fewer_particles_add_more_spread():
    table = noisecog.simulate("particle-filter", 16, particles=20, noise_sd=4)
    few, again, many = (
        noisecog.fit("particle-filter", table, particles=x).participants for x in (20, 20, 200)
    )
    assert few.equals(again)
    assert 0 < many["noise_sd_randomness"].median() < few["noise_sd_randomness"].median() < 1


@pytest.mark.slow
def test_people_with_outcomes_of_their_own_get_the_results_that_they_get_alone():
    known = {"particles": 20, "mean_square_change": 100, "initial_mean": 50}
    table = noisecog.simulate("particle-filter", 3, outcomes="own", **known)
    together = noisecog.fit("particle-filter", table, **known).participants
    alone = noisecog.fit("particle-filter", table.query("participant == 2"), **known).participants
    assert together.iloc[1].equals(alone.iloc[0])


@pytest.mark.slow
def test_split_halves_reuse_each_persons_runs_of_the_filter(monkeypatch):
    monkeypatch.setattr(surface, "build", build := Mock(wraps=surface.build))
    known = {"particles": 20, "mean_square_change": 100, "initial_mean": 50}
    table = noisecog.simulate("particle-filter", 3, outcomes="own", **known)
    found = noisecog.fit("particle-filter", table, split_half=True, **known)
    assert build.call_count == 3
    assert (found.participants["status"] == "ok").all()


@pytest.mark.slow
def test_the_preset_matches_the_published_errors(bird, reference):
    found = noisecog.fit("particle-filter", bird.query("experiment == 1"), preset="piray-daw-2024")
    ratios = found.participants["squared_error"] / reference("published_sse")["particle_filter"]
    print("median ratio:", ratios.median(), "mean:", ratios.mean())
    assert ratios.median() <= 1.02
