"""The promises of the model contract, as checks that any model can be put through.

In a test file of your own:

    @pytest.mark.parametrize("check", noisecog.conformance.CHECKS)
    def test_my_model(check):
        check(MY_MODEL)

A check raises `AssertionError`, and passes if it does not concern the model's kind.
"""

from collections.abc import Callable
from functools import cache
from typing import Any

import chex
import jax
import jax.numpy as jnp
import numpy as np

from noisecog.api.fitting import fit
from noisecog.api.simulating import simulate, simulate_arrays
from noisecog.core import noise
from noisecog.core.model import Model
from noisecog.engine.batch import take
from noisecog.workflows import description, probes
from noisecog.workflows.choices import choose

_AGENTS = 256


@cache
def _example(model: Model) -> probes.Example:
    return probes.example(model, _AGENTS)


def _first_in_float64(example: probes.Example) -> dict[str, Any]:
    trials = take(example.trials, 0)
    return jax.tree.map(lambda x: x if x.dtype == bool else x.astype(float), trials)


def _padded(trials: dict[str, Any]) -> dict[str, Any]:
    """With one more block, and more trials in each."""
    return {
        name: np.pad(
            x,
            ((0, 1), (0, 3), (0, 0))[: x.ndim],
            constant_values=False if name == "present" else np.nan,
        )
        for name, x in trials.items()
    }


def declarations_are_complete(model: Model) -> None:
    """Everything is documented, priors respect the allowed values, and presets resolve."""
    groups: Any = (model.parameters, model.settings, model.task.settings, model.presets)
    groups += (model.inputs, model.responses, model.signals, model.derived)
    undocumented = [item.name for group in groups for item in group if not item.doc]
    assert not undocumented, f"no documentation for {undocumented}"
    assert model.summary, "no summary"
    assert model.citation, "no citation"
    signals = {column.name for column in model.signals}
    assert all(set(panel.signals) <= signals for panel in model.panels), "unknown signal in a panel"
    columns = signals | {column.name for column in (*model.inputs, *model.responses)}
    for curve in model.curves:
        named = {curve.x, curve.by, curve.observed, curve.predicted} - {None}
        assert named <= columns, f"unknown column in the curve {curve.title!r}"
    for parameter in model.parameters:
        draws = _example(model).params[parameter.name]
        inside = (draws >= parameter.allowed.low) & (draws <= parameter.allowed.high)
        assert inside.all(), f"the prior of {parameter.name} leaves its allowed values"
    for preset in model.presets:
        choose(model, {}, preset=preset.name)


def simulation_is_repeatable(model: Model) -> None:
    """An agent depends on the seed and its own number, and on nothing else."""
    few, many = (simulate_arrays(model, agents, seed=1) for agents in (3, 70))
    other = simulate_arrays(model, 3, seed=2)
    for column in (*model.responses, *model.signals):
        np.testing.assert_array_equal(few[column.name], many[column.name][:3])
    for column in model.responses:
        assert np.isfinite(many[column.name]).all(), f"{column.name} is not always finite"
        assert (few[column.name] != other[column.name]).any(), "the seed changes nothing"


def padding_changes_nothing(model: Model) -> None:
    """Padded trials add nothing to the likelihood, nor to the count of scored trials."""
    if model.log_likelihood is None:
        return
    example = _example(model)
    trials, point = _first_in_float64(example), np.full(example.problem.size, 0.3)
    # Another shape rounds differently, and in float32 that can change which particles survive.
    with jax.enable_x64(model.is_random or jax.enable_x64.value):
        totals = [float(jax.jit(example.total)(point, x)) for x in (trials, _padded(trials))]
    counts = [model.count_scored(x, example.problem.settings) for x in (trials, _padded(trials))]
    chex.assert_tree_all_finite(totals)
    chex.assert_trees_all_close(*totals, rtol=1e-4)
    chex.assert_trees_all_equal(*counts)


def gradients_stay_finite(model: Model) -> None:
    """Far out on the unconstrained scale, on padded data, and with values missing."""
    if model.log_likelihood is None or not model.differentiable:
        return
    example, rng = _example(model), np.random.default_rng(0)
    trials = _padded(take(example.trials, 0))
    for column in (*model.inputs, *model.responses):
        trials[column.name][rng.random(trials["present"].shape) < 0.1] = np.nan
    points = rng.choice([-12.0, -4.0, 0.0, 4.0, 12.0], (256, example.problem.size))
    # Parameters that break a model have no likelihood, and need no gradient.
    points = points[np.isfinite(jax.jit(jax.vmap(example.total, (0, None)))(points, trials))]
    assert len(points) > 64, "most of these points have no likelihood"
    for derivative in (jax.grad, jax.jacfwd):
        gradients = jax.jit(jax.vmap(derivative(example.total), (0, None)))(points, trials)
        chex.assert_tree_all_finite(gradients)


def gradients_match_finite_differences(model: Model) -> None:
    """In float64, where central differences are good to many figures."""
    if model.log_likelihood is None or not model.differentiable:
        return
    example = _example(model)
    with jax.enable_x64(True):
        total = jax.jit(lambda point: example.total(point, _first_in_float64(example)))
        gradient = jax.jit(jax.grad(total))
        for point in np.random.default_rng(0).normal(0, 1.5, (5, example.problem.size)):
            if total(point) == -np.inf:
                continue
            steps = 1e-5 * np.eye(len(point))
            differences = [(total(point + step) - total(point - step)) / 2e-5 for step in steps]
            np.testing.assert_allclose(gradient(point), differences, rtol=1e-4, atol=1e-4)


def likelihood_matches_simulator(model: Model) -> None:
    """At the parameters that generated the data, the likelihood's slope averages zero."""
    if model.log_likelihood is None or not model.differentiable:
        return
    problem, params, trials = _example(model)
    slope = jax.grad(lambda *agent: problem.call(model.log_likelihood, *agent).sum())
    for name, slopes in jax.jit(jax.vmap(slope))(params, trials).items():
        error = np.sqrt((np.asarray(slopes) ** 2).sum(0))
        assert (np.abs(slopes.sum(0)) <= 4 * error).all(), f"the likelihood misplaces {name}"


def predictions_can_be_shared(model: Model) -> None:
    """A learner's predictions ignore responses and later trials, and give its likelihood."""
    if model.predict is None:
        return
    problem, params, trials = _example(model)
    params, trials = take(params, 0), take(trials, 0)
    predict = jax.jit(lambda trials: problem.call(model.predict, params, trials))
    prediction, middle = predict(trials), trials["present"].shape[-1] // 2
    changed = {name: x.copy() for name, x in trials.items()}
    changed["response"] += 5
    changed["outcome"][:, middle:] += 5
    np.testing.assert_array_equal(predict(changed)[:, : middle + 1], prediction[:, : middle + 1])

    def both(prediction: jax.Array) -> tuple[jax.Array, jax.Array]:
        shared = noise.log_likelihood(prediction, params, trials, problem.settings)
        return problem.call(model.log_likelihood, params, trials), shared

    chex.assert_trees_all_close(*jax.jit(both)(prediction), rtol=1e-3, atol=1e-3)
    assert model.parameters[-2:] == noise.PARAMETERS, "the noise parameters must come last"


def shares_add_up(model: Model) -> None:
    """The shares of variability are derived quantities that lie from 0 to 1 and total 1."""
    if model.shares is None:
        return
    problem, params, trials = _example(model)

    def shares(params: Any, trials: Any) -> jax.Array:
        derived = description.derive(problem, params, trials)
        return jnp.stack([derived[name] for name in model.shares.sources])  # type: ignore[union-attr]

    assert {*model.shares.sources} <= {x.name for x in model.derived}, "a share is not derived"
    found = jax.jit(jax.vmap(shares))(*take((params, trials), slice(16)))
    if np.isnan(found).all():  # They have no meaning under the default settings.
        return
    assert (found >= -1e-4).all(), "a share is negative, or not a number"
    np.testing.assert_allclose(found.sum(1), 1, atol=1e-3)


def digest_ignores_responses(model: Model) -> None:
    """A fit computes it once, and may then hide some responses."""
    if model.digest is None:
        return
    problem, _, trials = _example(model)
    digest, trials = jax.jit(model.digest), take(trials, 0)
    hidden = {column.name: trials[column.name] * np.nan for column in model.responses}
    chex.assert_trees_all_equal(*(digest(x, problem.settings) for x in (trials, trials | hidden)))


def fit_reads_what_simulate_writes(model: Model) -> None:
    """Most intervals of a small simulated cohort hold the truth."""
    if model.log_likelihood is None:
        return
    table = simulate(model, 16)
    found, truth = fit(model, table).participants, table.groupby("participant").first()
    assert (found["status"] == "ok").mean() >= 0.9, found["status"].tolist()
    names = [name.removesuffix("_low") for name in found if name.endswith("_low")]
    names = [name for name in names if name in truth]
    held = [
        truth[x].to_numpy().clip(found[f"{x}_low"], found[f"{x}_high"]) == truth[x].to_numpy()
        for x in names
    ]
    assert np.mean(held) >= 0.7, f"only {np.mean(held):.0%} of the 90% intervals hold the truth"


CHECKS: tuple[Callable[[Model], None], ...] = (
    declarations_are_complete,
    simulation_is_repeatable,
    padding_changes_nothing,
    gradients_stay_finite,
    gradients_match_finite_differences,
    likelihood_matches_simulator,
    predictions_can_be_shared,
    shares_add_up,
    digest_ignores_responses,
    fit_reads_what_simulate_writes,
)
