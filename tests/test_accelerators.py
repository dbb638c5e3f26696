"""What can be known of accelerators without one."""

import re
from unittest.mock import Mock

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from noisecog.engine import compiler, hardware
from noisecog.models import MODELS, get_model
from noisecog.workflows import devices, probes


def lower_for_accelerators(function, *arguments):
    """Raises if either platform would get a host callback, float64 or a rounded product."""
    card = Mock(platform="gpu", memory_stats=lambda: {"bytes_limit": 2**34})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hardware, "devices", lambda: (card,))
        # A new function, so that no trace for the CPU is reused.
        export = jax.export.export(jax.jit(lambda *x: function(*x)), platforms=["cuda", "tpu"])
        text = export(*arguments).mlir_module()
    assert not re.search(r"custom_call @\w*callback", text), "a host callback"
    assert not re.search(r"[<x]f64>", text), "float64"
    for product in re.findall(r"stablehlo\.(?:dot_general|convolution).*", text):
        assert product.count("HIGHEST") == 2 or "f32>" not in product, f"rounded: {product}"


@pytest.mark.parametrize(
    "name", [pytest.param(x, marks=[pytest.mark.slow] * (x != "cbf")) for x in MODELS]
)
def test_every_model_lowers_for_cuda_and_tpu(name):
    model = get_model(name)
    found = probes.example(model, 2)
    for kernel in probes.kernels(model).values():
        lower_for_accelerators(lambda agents, f=kernel: f(found.problem, agents), found.agents)


@pytest.mark.parametrize(
    ("function", "fault"),
    [
        (lambda x: x @ x, "rounded"),
        (
            lambda x: jax.pure_callback(np.sin, jax.ShapeDtypeStruct(x.shape, x.dtype), x),
            "callback",
        ),
    ],
)
def test_the_lowering_catches(function, fault):
    with pytest.raises((AssertionError, NotImplementedError, ValueError), match=fault):
        lower_for_accelerators(function, jnp.eye(3))


def test_xla_knows_the_options_for_a_gpu():
    assert jax.jit(lambda x: x + 1, compiler_options=compiler._GPU_OPTIONS)(1) == 2


def test_a_device_may_differ_by_rounding_or_by_chance_but_not_by_bias():
    rng = np.random.default_rng(0)
    ours, other_run = rng.normal(size=(2, 256, 50))
    assert devices.compare(ours, ours * (1 + 1e-6), is_exact=True) == (1.0, True)
    assert devices.compare(ours, other_run, is_exact=False) == (0.0, True)
    assert devices.compare(ours, other_run, is_exact=True) == (0.0, False)
    for wrong in (other_run + 0.2, other_run * 1.2, ours * np.nan):
        assert not devices.compare(ours, wrong, is_exact=False)[1]
