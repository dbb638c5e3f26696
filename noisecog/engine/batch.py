"""Running a function of one item over many, in pieces that suit the device.

Two levels do the work. Inside a compiled program, `vectorize` takes as many items side by side as
fit in a core's cache, or as fill an accelerator. Outside, `map_chunks` feeds that program chunks
of one fixed shape from all cores, and to all devices. Working memory therefore does not grow with
the batch, a program compiles once for any number of items, and results do not depend on the number
of cores or devices.

Every device runs the very same program, on whichever chunk is next. One program split across them
would round differently from it, and would wait for the slowest chunk at every launch.
"""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from noisecog.engine.compiler import devices, on_cpu, replicas
from noisecog.engine.progress import announce

# A CPU wants a few arrays of this size to stay in its L2 cache.
_CPU_BUDGET = 2**15
_ACCELERATOR_BUDGET = 2**25


def budget() -> int:
    """How many numbers are in play at once. It sets chunk shapes, and so float32 rounding."""
    return _CPU_BUDGET if on_cpu() else _ACCELERATOR_BUDGET


def lanes(footprint: int) -> int:
    """How many items, each keeping `footprint` numbers in play, run side by side."""
    return floor_power_of_two(budget() // max(footprint, 1))


def floor_power_of_two(number: int) -> int:
    """The largest power of two that does not exceed `number`, and at least 1."""
    return 1 << (max(number, 1).bit_length() - 1)


def chunk_size(footprint: int, on_a_cpu: int) -> int:
    """Items per launch: enough to fill the device, and `on_a_cpu` at the least."""
    return on_a_cpu if on_cpu() else max(on_a_cpu, min(lanes(footprint), 2**16))


def workers() -> int:
    """How many chunks are in flight: one per usable core, or two for each accelerator."""
    if not on_cpu():
        return 2 * len(devices())
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def breadth() -> int:
    """How many times more than two cores this machine should be given to do at once."""
    return min(max(workers() // 2, 1), 8) if on_cpu() else 8 * len(devices())


def vectorize(function: Callable[[Any], Any], items: Any, footprint: int) -> Any:
    """`vmap` for use inside a program, over `lanes(footprint)` items at a time."""
    count, width = _count(items), lanes(footprint)
    if width == 1:
        return jax.lax.map(function, items)
    if width >= count:
        return jax.vmap(function)(items)
    # `lax.map(batch_size=...)` would compile the function a second time for a remainder.
    spare = -count % width

    def fold(leaf: jax.Array) -> jax.Array:
        padded = jnp.concatenate([leaf, leaf[:spare]]) if spare else leaf
        return padded.reshape(len(padded) // width, width, *leaf.shape[1:])

    results = jax.lax.map(jax.vmap(function), jax.tree.map(fold, items))
    return jax.tree.map(lambda x: x.reshape(count + spare, *x.shape[2:])[:count], results)


def map_chunks(
    program: Callable[[Any, Any], Any], shared: Any, items: Any, *, size: int, label: str
) -> Any:
    """Call `program(shared, chunk)` on every chunk of `items`, and join the results.

    Args:
        program: A compiled function that maps a chunk of items to a chunk of results.
        shared: What every call needs. It moves to each device once.
        items: A tree of NumPy arrays with the same, non-zero, first dimension.
        size: Items per chunk. The last chunk is filled up with repeats.
        label: What the progress display calls this work.

    Returns:
        A tree of NumPy arrays with one row per item.
    """
    count, copies = _count(items), replicas(shared)
    threads = max(workers(), len(copies))
    free: SimpleQueue[Any] = SimpleQueue()
    for index in range(threads):
        free.put(copies[index % len(copies)])
    # JAX keeps these two per thread.
    x64, device = jax.enable_x64.value, jax.default_device.value

    def launch(start: int, copy: Any) -> Any:
        chunk = take(items, np.minimum(np.arange(start, start + size), count - 1))
        with jax.enable_x64(x64), jax.default_device(device):
            return program(copy, chunk)

    announce(label, planned=count)
    first = launch(0, copies[0])  # Returns once compiled, so that the workers do not all compile.
    results = jax.tree.map(lambda x: np.empty((count, *x.shape[1:]), x.dtype), first)

    def finish(start: int) -> int:
        kept, copy = min(size, count - start), free.get()
        try:
            chunk = jax.device_get(launch(start, copy) if start else first)
        finally:
            free.put(copy)
        put(results, slice(start, start + kept), take(chunk, slice(kept)))
        return kept

    with ThreadPoolExecutor(threads) as pool:
        for kept in pool.map(finish, range(0, count, size)):
            announce(label, finished=kept)
    return results


def take(tree: Any, rows: Any) -> Any:
    """Those rows of every array in a tree."""
    return jax.tree.map(lambda leaf: leaf[rows], tree)


def join(trees: list[Any]) -> Any:
    """The rows of several trees of NumPy arrays, one after another."""
    return jax.tree.map(lambda *leaves: np.concatenate(leaves), *trees)


def put(tree: Any, rows: Any, values: Any) -> None:
    """Overwrite those rows of every NumPy array in a tree."""
    jax.tree.map(lambda leaf, value: leaf.__setitem__(rows, value), tree, values)


def _count(items: Any) -> int:
    return len(jax.tree.leaves(items)[0])
