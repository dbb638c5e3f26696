"""Psychometric functions, external noise and templates."""

from importlib import import_module

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import ndtr

import noisecog
from noisecog import InputError
from noisecog.models import get_model
from noisecog.models.noise_sources import external_noise

KEY, RNG = jax.random.key(0), np.random.default_rng(0)
LEVELS = {"level": np.tile([1.0, 2, 3, 5, 8], 4000)[None]}
COUNTS = {"level": LEVELS["level"][:, :5], "presentations": np.full((1, 5), 4000.0)}
IN_NOISE = {"contrast": LEVELS["level"] / 20, "external_noise": RNG.choice([0, 0.2], (1, 20_000))}
FRAMES = {"signal": LEVELS["level"] % 2, "noise": RNG.normal(size=(1, 20_000, 3))}
CURVE = {"threshold": 3.0, "spread": 1.5, "log_spread": 0.4, "guess": 0.25, "lapse": 0.05}
RISING = {"curve": "normal", "axis": "linear", "direction": "rising", "cells": 8}
FALLING = RISING | {"curve": "logistic", "axis": "log", "direction": "falling"}
AMPLIFIER = {"gain": 1.5, "equivalent_noise": 0.1, "lapse": 0.04}
TEMPLATE = AMPLIFIER | {"exponent": 2.0, "multiplicative_noise": 0.3}
WEIGHTS = {"sensitivity": 1.0, "offset": -0.4, "weight": np.array([0.5, -0.2, 0.0])}


def oracle(model):
    return import_module(f"benchmarks.likelihoods.{model.replace('-', '_')}").log_likelihood


@pytest.mark.parametrize(
    ("name", "params", "inputs", "settings"),
    [
        ("psychometric", CURVE, LEVELS, RISING),
        ("psychometric", CURVE, LEVELS, FALLING),
        ("psychometric-counts", CURVE, COUNTS, RISING),
        ("linear-amplifier", AMPLIFIER, IN_NOISE, {"procedure": "yes-no", "cells": 16}),
        ("perceptual-template", TEMPLATE, IN_NOISE, {"procedure": "two-interval", "cells": 16}),
        ("trial-template", WEIGHTS, FRAMES, {"signal_origin": 0.0}),
    ],
)
def test_likelihoods_match_numpy_and_their_simulators(name, params, inputs, settings):
    model = get_model(name)

    @jax.jit
    def play(inputs):
        trials = inputs | model.simulate(KEY, params, inputs, settings)
        signals = model.compute_signals(KEY, params, trials, settings)
        return trials | signals, model.log_likelihood(KEY, params, trials, settings).sum()

    trials, found = jax.tree.map(lambda x: np.asarray(x, float), play(inputs))
    draws = {name: np.array([x]) for name, x in params.items()}
    assert found == pytest.approx(oracle(name)(draws, trials, settings)[0], rel=1e-5, abs=0.03)

    chance, count = trials["prediction"].ravel(), trials.get("presentations", 1.0)
    surplus = (trials[model.responses[0].name] - count * chance).ravel()
    bins = np.digitize(chance, np.linspace(0, 1, 11))
    variance = np.bincount(bins, np.ravel(count * chance * (1 - chance)))
    assert (np.abs(np.bincount(bins, surplus)) <= 4 * np.sqrt(variance)).all()


@given(st.floats(0.2, 3), st.floats(0, 1), st.floats(0.5, 3), st.floats(0, 0.3))
def test_thresholds_invert_d_prime(d_prime, noise, exponent, multiplicative):
    values = noise, 1.5, exponent, multiplicative, 0.005
    contrast = external_noise.template_threshold(d_prime, *values)
    assert external_noise.template_d_prime(contrast, *values) == pytest.approx(d_prime, rel=1e-4)
    linear = external_noise.amplifier_threshold(d_prime, noise, 1.5, 0.1)
    assert external_noise.amplifier_d_prime(linear, noise, 1.5, 0.1) == pytest.approx(d_prime, 1e-4)
    assert external_noise.template_d_prime(linear, noise, 1.5, 1, 0, 0.1) == pytest.approx(
        d_prime, rel=1e-4
    )


def test_no_threshold_lies_beyond_multiplicative_noise():
    assert external_noise.template_threshold(5.5, 0.1, 1.5, 2.0, 0.2, 0.005) == np.inf


TWO = np.tile([0.1, 0.2], 50)
EASY = {"contrast": TWO, "external_noise": TWO, "correct": np.arange(100) % 10 > 0}
SOME = {"level": TWO, "response": EASY["correct"]}


@pytest.mark.parametrize(
    ("model", "columns", "values", "message"),
    [
        ("linear-amplifier", EASY | {"external_noise": 0.1}, {}, "one level of external_noise"),
        ("perceptual-template", EASY, {}, "one contrast for each level"),
        ("linear-amplifier", EASY | {"correct": ~EASY["correct"]}, {}, "marks errors"),
        ("linear-amplifier", EASY | {"contrast": TWO - 0.1}, {}, "contrast 0 are better"),
        ("psychometric", SOME | {"level": 1.0}, {}, "two levels or more"),
        ("psychometric", SOME | {"level": -TWO}, {"axis": "log"}, "no level can be negative"),
        ("psychometric", SOME, {"guess": 0.6, "lapse": 0.5}, "add up to less than 1"),
        ("psychometric", SOME, {"cells": 1}, "the data need 2"),
        ("psychometric-counts", {"level": TWO, "presentations": 9, "successes": TWO}, {}, "whole"),
        (
            "trial-template",
            SOME | {"signal": TWO} | {f"noise_{n + 1}": TWO for n in range(65)},
            {},
            "the limit is 64",
        ),
    ],
)
def test_what_cannot_be_fitted_is_named(model, columns, values, message):
    with pytest.raises(InputError, match=message):
        noisecog.fit(model, pd.DataFrame(columns | {"participant": 1}), **values)


@pytest.mark.slow
@pytest.mark.parametrize("axis", ["linear", "log"])
def test_curves_follow_any_units_and_odd_observers(axis):
    width = {"spread": 1.0} if axis == "linear" else {"log_spread": 0.25}
    table = noisecog.simulate(
        "psychometric", 5, axis=axis, threshold=4.5, guess=0.02, lapse=0.02, **width
    )
    who = table["participant"]
    table.loc[who == 2, "response"] = 1 - table["response"]
    table.loc[who == 3, "response"] = 1 * (table["level"] > 4)
    table.loc[who == 4, "response"] = np.random.default_rng(0).integers(0, 2, 360)
    table.loc[who == 5, "response"] = 1
    fitted = noisecog.fit("psychometric", table.assign(level=1e-4 * table["level"]), axis=axis)
    found, ((name, truth),) = fitted.participants.set_index("participant"), width.items()
    assert (found["status"] == "ok").all()
    assert found["rises"].tolist() == [1, 0, 1, 1, 1]
    np.testing.assert_allclose(found["threshold"][[1, 2, 3]], 4.5e-4, rtol=0.1)
    np.testing.assert_allclose(found[name][[1, 2]] / truth, 1e-4 ** (axis == "linear"), rtol=0.4)
    predicted = fitted.trials.groupby("participant")["prediction"].mean()
    np.testing.assert_allclose(predicted[[4, 5]], [0.5, 1], atol=0.07)


@pytest.mark.slow
def test_the_template_is_recovered_from_percent_contrast():
    table = noisecog.simulate("perceptual-template", 4, repeats=300, **TEMPLATE)
    who, percent = table["participant"], table[["contrast", "external_noise"]] * 100
    table.loc[who == 3, "correct"] = 1
    table.loc[who == 4, "correct"] = np.random.default_rng(0).integers(0, 2, 12_000)
    found = noisecog.fit("perceptual-template", table.assign(**percent)).participants
    assert (found["status"] == "ok").all()
    for name, truth in {"gain": 1.5, "equivalent_noise": 10, "exponent": 2}.items():
        np.testing.assert_allclose(found[name][:2], truth, rtol=0.2)
    assert found["gain_low"][2] > 3


@pytest.mark.slow
@pytest.mark.parametrize("model", ["psychometric", "perceptual-template"])
def test_modes_are_as_high_as_scipy_finds(model):
    from noisecog.studies.study import maximize

    values = {"lapse": 0.02} | ({"guess": 0.5} if model == "psychometric" else {})
    table = noisecog.simulate(model, 16, repeats=100, **values)
    found = maximize(model, table, **values)
    names = [p.name for p in get_model(model).parameters if p.name in found]
    settings = RISING | {"procedure": "two-interval"}
    gains = []
    for (_, own), (_, best) in zip(table.groupby("participant"), found.iterrows(), strict=True):
        trials = {name: x.to_numpy(float) for name, x in own.items()}

        def loss(point, trials=trials):
            params = dict(zip(names, point[:, None], strict=True)) | {
                name: np.array([x]) for name, x in values.items()
            }
            with np.errstate(all="ignore"):
                return np.nan_to_num(-oracle(model)(params, trials, settings)[0], nan=1e9)

        start = best[names].to_numpy(float)
        gains.append(loss(start) - minimize(loss, start, method="Nelder-Mead").fun)
    assert np.quantile(gains, 0.9) < 0.1, np.round(gains, 2)


@pytest.mark.slow
def test_32_weights_match_a_probit_regression():
    weight = 0.4 * np.sin(np.arange(32) / 2.5)
    table = noisecog.simulate("trial-template", 2, frames=32, trials=3000, weight=weight / 2)
    samples = [f"noise_{n + 1}" for n in range(32)]
    grey = table.assign(**(128 + 20 * table[samples]))
    found = noisecog.fit("trial-template", grey).participants
    assert (found["status"] == "ok").all()
    own = table[table["participant"] == 1]
    x = np.c_[own[samples], own["signal"], np.ones(len(own))] * (2 * own[["response"]].values - 1)
    best = minimize(lambda b: -np.log(ndtr(x @ b) + 1e-300).sum(), np.zeros(34), method="L-BFGS-B")
    weights = 20 * found[[name.replace("noise", "weight") for name in samples]].to_numpy()[0]
    np.testing.assert_allclose(weights, best.x[:32], atol=0.01)
    variance = (weight**2).sum() / 4
    np.testing.assert_allclose(found["external_share"], variance / (1 + variance), atol=0.06)
