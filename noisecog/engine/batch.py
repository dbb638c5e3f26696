"""Running a function of one item over many, in pieces that suit the device.

Two levels do the work. Inside a compiled program, `vectorize` takes as many items side by side as
fit in a core's cache, or as fill an accelerator. Outside, `map_chunks` feeds that program chunks
of one fixed shape from all cores, and to all devices. Working memory therefore does not grow with
the batch, a program compiles once for any number of items, and results do not depend on the number
of cores or devices.

Every device runs the very same program, on whichever chunk is next. One program split across them
would round differently from it, and would wait for the slowest chunk at every launch.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread
from typing import Any
from weakref import WeakKeyDictionary

import jax
import jax.numpy as jnp
import numpy as np

from noisecog.engine.compiler import replicas
from noisecog.engine.hardware import (
    budget,
    floor_power_of_two,
    forget_other_precision,
    on_cpu,
    snapshot,
    workers,
)
from noisecog.engine.progress import announce

# A chunk's shape is fixed, so a lone item pays for these. They keep that to a fraction of a second.
_MOST_ITEMS, _MOST_NUMBERS = 2**14, 2**23
_MOST_HALVINGS = 12
_HALVINGS: WeakKeyDictionary[Any, int] = WeakKeyDictionary()
"""For each program that has run out of memory, how often its chunks were halved."""


def lanes(footprint: int) -> int:
    """How many items, each keeping `footprint` numbers in play, run side by side."""
    return floor_power_of_two(budget() // max(footprint, 1))


def chunk_size(footprint: int, on_a_cpu: int) -> int:
    """Items per launch: enough to fill the device, and `on_a_cpu` at the least."""
    return on_a_cpu if on_cpu() else max(on_a_cpu, lanes(footprint))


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
        size: Items per chunk. The last chunk is filled up with repeats. If the device runs
            out of memory, the work starts again with half as many.
        label: What the progress display calls this work.

    Returns:
        A tree of NumPy arrays with one row per item.
    """
    if not on_cpu():
        numbers = sum(np.size(leaf) for leaf in jax.tree.leaves(items)) // _count(items)
        size = min(size, _MOST_ITEMS, floor_power_of_two(_MOST_NUMBERS // max(numbers, 1)))
    forget_other_precision()
    while True:
        announce(label, planned=_count(items))
        halvings = _HALVINGS.get(program, 0)
        try:
            return _map_chunks(program, shared, items, max(size >> halvings, 1), label, halvings)
        except (jax.errors.JaxRuntimeError, ValueError) as error:
            if "RESOURCE_EXHAUSTED" not in str(error):
                raise
            if halvings == _MOST_HALVINGS:
                del _HALVINGS[program]
                raise MemoryError(
                    f"{label}: the device is out of memory even for the smallest chunks. Close "
                    "other programs that use it, or try --device cpu."
                ) from error
            _HALVINGS[program] = halvings + 1


def _map_chunks(
    program: Callable[[Any, Any], Any],
    shared: Any,
    items: Any,
    size: int,
    label: str,
    halvings: int,
) -> Any:
    count, copies, inherited = _count(items), replicas(shared), snapshot(halvings)
    threads = max(workers(), len(copies))
    free: SimpleQueue[Any] = SimpleQueue()
    for index in range(threads):
        free.put(copies[index % len(copies)])

    def launch(start: int, copy: Any) -> Any:
        is_full = start + size <= count
        rows = np.minimum(np.arange(start, start + size), count - 1)
        with inherited():
            return program(copy, take(items, slice(start, start + size) if is_full else rows))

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


def compile_ahead(work: Callable[[], Any]) -> None:
    """Start a rehearsal of later work, so that it compiles while this thread does something else.

    Its result is dropped, and so is any error, which the real work will meet again.
    """
    inherited = snapshot()

    def rehearse() -> None:
        with inherited(), suppress(Exception):
            work()

    Thread(target=rehearse).start()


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
