"""Choosing the device and the precision, and what `doctor` says of them."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
import typer

import noisecog
from noisecog.api import doctor
from noisecog.cli.app import app

SMALL = "--set", "trials=8", "--set", "blocks=2"


def test_every_verb_takes_both_options():
    commands = typer.main.get_command(app).commands
    for name in commands.keys() - {"models", "data"}:
        assert {"device", "precision"} <= {x.name for x in commands[name].params}, name


@pytest.mark.slow
def test_precision_holds_for_one_call_only():
    single, double = (
        noisecog.simulate_arrays("delta-rule", 2, trials=8, precision=x)["learning_rate"]
        for x in ("float32", "float64")
    )
    assert (single == single.astype(np.float32)).all()
    assert (double != double.astype(np.float32)).all()
    assert not jax.enable_x64.value


@pytest.mark.slow
def test_one_process_can_change_its_precision_back_and_forth():
    for precision in ("float64", "float32", "float64"):
        found = noisecog.simulate_arrays("mh", 2, trials=8, precision=precision)["response"]
        assert np.isfinite(found).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "words",
    [
        ("fit", "cbf", "data.csv", "--group", "~ 1"),
        ("fit", "mh", "data.csv", "--set", "simulations=2000"),
        ("recover", "delta-rule", "--agents", 16, *SMALL),
        ("compare", "delta-rule", "particle-filter", "--data", "data.csv"),
        ("diagnose", "data.csv"),
    ],
    ids=lambda words: "-".join(words[:2]),
)
def test_the_verbs_run_in_float64_and_record_it(command, words):
    noisecog.simulate("cbf", 12, trials=20, out="data.csv")
    status, _, message = command(*words, "--device", "cpu", "--precision", "float64", "--out", "x")
    assert status == 0, message
    run = json.loads(Path("x", "run.json").read_text("utf-8"))
    assert (run["precision"], run["device"]["platform"]) == ("float64", "cpu")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--device", "tpu"), "finds no tpu"),
        (("--device", "cpu:99"), "There is no cpu:99"),
        (("--device", "fast"), "cpu, gpu or tpu"),
        (("--precision", "half"), "float32 or float64"),
        (("--device", "tpu", "--precision", "float64"), "has no float64"),
    ],
)
def test_what_cannot_be_had_is_named(command, options, cause):
    status, _, message = command("simulate", "cbf", "--out", "agents.csv", *options)
    assert (status, cause in message) == (2, True)


def test_doctor_says_when_a_gpu_is_unused(command, monkeypatch):
    monkeypatch.setattr(doctor, "_nvidia_cards", list)
    status, printed, _ = command("doctor", "--device", "cpu")
    assert (status, f"jax {jax.__version__}" in printed, "unused" in printed) == (0, True, False)
    monkeypatch.setattr(doctor, "_nvidia_cards", lambda: ["A card"])
    assert "A GPU is present but unused (A card)" in command("doctor", "--device", "cpu")[1]


@pytest.mark.slow
def test_doctor_checks_models_against_the_cpu():
    found = noisecog.doctor(["delta-rule", "mh"]).models
    assert found["work"].tolist() == ["simulation", "likelihood", "simulation"]
    assert found["agrees"].all()
    assert (found["device_per_second"] > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("model", "counts"),
    [("cbf", (2, 7)), ("cbf", (70, 150)), ("cue-accumulation-llr", (3, 40)), ("ar1", (3, 40))],
)
def test_another_number_of_participants_compiles_nothing(model, counts, caplog):
    options = {"simulations": 2000} if model == "ar1" else {}
    for count in counts:
        caplog.clear()
        # For all threads, which `jax.log_compiles` would not reach.
        jax.config.update("jax_log_compiles", True)
        try:
            noisecog.fit(model, noisecog.simulate(model, count), **options)
        finally:
            jax.config.update("jax_log_compiles", False)
    assert [x.message[:60] for x in caplog.records if x.message.startswith("Compiling")] == []
