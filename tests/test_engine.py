import os
import subprocess
import sys
import threading
from unittest.mock import Mock

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from noisecog.engine import batch, hardware, matrices
from noisecog.engine.compiler import compiled
from noisecog.engine.keys import keys_for
from noisecog.engine.progress import listening

scaled = compiled(lambda factor, items: {"product": factor * items[0], "sum": items[1].sum(1)})


@given(st.integers(1, 70))
def test_chunks_give_one_result_per_item_in_order(count):
    first, second = np.arange(count), np.ones((count, 3)) * np.arange(count)[:, None]
    found = batch.map_chunks(scaled, 2, (first, second), size=8, label="")
    np.testing.assert_array_equal(found["product"], 2 * first)
    np.testing.assert_array_equal(found["sum"], 3 * first)


@pytest.mark.parametrize("width", [1, 4, 64])
def test_vectorize_equals_vmap_whatever_the_width(width):
    items = jnp.arange(22.0).reshape(11, 2)
    found = batch.vectorize(jnp.cumsum, items, hardware.budget() // width)
    np.testing.assert_array_equal(found, np.cumsum(items, axis=1))


def test_a_program_compiles_once_for_any_number_of_items():
    chex.clear_trace_counter()
    program = compiled(chex.assert_max_traces(lambda shift, items: items + shift, n=1))
    for count in (3, 40, 41):
        assert len(batch.map_chunks(program, 1.0, np.zeros(count), size=8, label="")) == count


def test_all_workers_run_at_once(monkeypatch):
    monkeypatch.setattr(batch, "workers", lambda: 3)
    meeting = threading.Barrier(3, timeout=30)

    def program(_, items):
        if items[0]:
            meeting.wait()
        return items

    assert batch.map_chunks(program, None, np.arange(4), size=1, label="").tolist() == [0, 1, 2, 3]


def test_workers_inherit_64_bit_mode():
    items = np.full(20, 1 + 1e-12)
    with jax.enable_x64(True):
        found = batch.map_chunks(compiled(lambda one, x: x - one), 1.0, items, size=2, label="")
    np.testing.assert_allclose(found, 1e-12, rtol=1e-3)


def test_progress_accounts_for_every_item():
    heard = []
    with listening(lambda *event: heard.append(event)):
        batch.map_chunks(lambda _, items: items, None, np.zeros(10), size=4, label="Work")
    assert heard == [("Work", 10, 0), ("Work", 0, 4), ("Work", 0, 4), ("Work", 0, 2)]


def test_keys_follow_identity_seed_and_purpose():
    keys = keys_for(0, "fit", ["a", "007", 7])
    np.testing.assert_array_equal(keys[::-1], keys_for(0, "fit", ["7", "007", "a"]))
    others = [keys_for(1, "fit", ["a"]), keys_for(0, "agent", ["a"])]
    assert len(np.unique(np.vstack([keys, *others]), axis=0)) == 5


def test_the_root_and_the_command_line_import_without_jax():
    code = "import sys, noisecog.cli.app; assert not {'jax', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_chunks_go_to_every_device():
    code = (
        "import jax, numpy as np; jax.config.update('jax_num_cpu_devices', 3);"
        "from noisecog.engine.batch import map_chunks;"
        "where = lambda one, x: np.full(len(x), jax.jit(lambda a, b: a * b)(one, x).device.id);"
        "assert set(map_chunks(where, 1.0, np.zeros(60), size=2, label='')) == {0, 1, 2}"
    )
    subprocess.run(
        [sys.executable, "-c", code], check=True, env=os.environ | {"JAX_PLATFORMS": "cpu"}
    )


def test_using_noisecog_changes_no_jax_setting():
    code = (
        "import jax; before = dict(jax.config.values); import noisecog;"
        "noisecog.simulate('cbf', 1, trials=3);"
        "assert before.items() <= dict(jax.config.values).items()"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_running_out_of_memory_leads_to_smaller_chunks():
    tried = []

    def program(_, items):
        tried.append((len(items), hardware.budget()))
        if len(items) > 4:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return 2 * items

    for _ in range(2):
        found = batch.map_chunks(program, None, np.arange(7), size=16, label="")
        np.testing.assert_array_equal(found, 2 * np.arange(7))
    whole = hardware.budget()
    assert tried == [(16, whole), (8, whole // 2), *[(4, whole // 4)] * 4]


def test_memory_that_never_suffices_is_named():
    def program(_, items):
        raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")

    with pytest.raises(MemoryError, match="Work: the device is out of memory"):
        batch.map_chunks(program, None, np.arange(7), size=16, label="Work")


@pytest.mark.parametrize(("gigabytes", "numbers"), [(6, 2**21), (60, 2**24)])
def test_an_accelerators_budget_follows_its_memory(monkeypatch, gigabytes, numbers):
    card = Mock(platform="gpu", memory_stats=lambda: {"bytes_limit": gigabytes * 10**9})
    monkeypatch.setattr(hardware, "devices", lambda: (card,))
    assert hardware.budget() == numbers


def test_matrices_are_factorised_one_at_a_time_and_rightly():
    """A batched call can wait for ever when every core runs a chunk."""
    roots = np.random.default_rng(0).normal(size=(7, 9, 9)) / 3
    squares, right = roots @ roots.mT + np.eye(9), np.arange(9.0)

    def everything(x):
        slope = jax.grad(lambda b: matrices.solve(x, b).sum())(right)
        (factor,), (inverse,) = matrices.cholesky_and_inverse(x[None])
        return matrices.eigh(x)[0], factor, inverse, slope

    with hardware.using("cpu"):
        lowered = jax.jit(jax.vmap(everything)).lower(squares)
        found = lowered.compile()(squares)
    calls = [line for line in lowered.as_text().splitlines() if "@lapack" in line]
    assert calls
    assert not any("tensor<7x" in line for line in calls)
    factors = np.linalg.cholesky(squares)
    exact = (
        np.linalg.eigvalsh(squares),
        factors,
        np.linalg.inv(factors),
        np.linalg.inv(squares).sum(1),
    )
    chex.assert_trees_all_close(found, exact, atol=1e-4)
