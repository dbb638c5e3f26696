"""Which devices run the programs, at what precision, and how much they are given at once."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec

import jax
import numpy as np

from noisecog.core.errors import InputError
from noisecog.core.values import Choice, read_value

_PRECISIONS = Choice(("float32", "float64"))
# A CPU wants a few arrays of this size to stay in its L2 cache.
_CPU_BUDGET = 2**15
# A program holds tens of arrays of the budget's size, and two launches are in flight.
_BYTES_PER_NUMBER = 2**11
_UNKNOWN_MEMORY = 2**33
_PRECISIONS_USED: set[bool] = set()
_HALVINGS: ContextVar[int] = ContextVar("halvings", default=0)


@contextmanager
def using(device: str | None = None, precision: str | None = None) -> Iterator[None]:
    """Run everything inside on these devices and at this precision. None leaves JAX's choice.

    Args:
        device: "cpu", "gpu" or "tpu" for all of that kind, or one of them, such as "gpu:1".
        precision: "float32" or "float64".
    """
    with ExitStack() as stack:
        if device is not None:
            stack.enter_context(jax.default_device(_read_device(device)))
        if precision is not None:
            is_double = read_value("precision", _PRECISIONS, precision) == "float64"
            has_tpu = "tpu" in str(device).lower() if device else find_spec("libtpu") is not None
            if is_double and has_tpu:
                raise InputError("A TPU has no float64. Use --device cpu, or float32.")
            stack.enter_context(jax.enable_x64(is_double))
        forget_other_precision()
        yield


def forget_other_precision() -> None:
    """JAX keeps the type that a NumPy constant first had, and then fails at the other precision."""
    if _PRECISIONS_USED - {jax.enable_x64.value}:
        _PRECISIONS_USED.clear()
        jax.clear_caches()
    _PRECISIONS_USED.add(jax.enable_x64.value)


def snapshot(halvings: int = 0) -> Callable[[], AbstractContextManager[None]]:
    """This thread's choices, for another to enter, with the budget halved so many times."""
    x64, device = jax.enable_x64.value, jax.default_device.value

    @contextmanager
    def inherited() -> Iterator[None]:
        token = _HALVINGS.set(halvings)
        try:
            with jax.enable_x64(x64), jax.default_device(device):
                yield
        finally:
            _HALVINGS.reset(token)

    return inherited


def devices() -> tuple[jax.Device, ...]:
    """All of this process's devices, unless `using` or `jax.default_device` has chosen."""
    chosen = jax.default_device.value
    return (chosen,) if isinstance(chosen, jax.Device) else _of_kind(chosen)


def on_cpu() -> bool:
    """Whether programs run on the CPU rather than on an accelerator."""
    return devices()[0].platform == "cpu"


def float_type() -> np.dtype:
    """float32, unless the user has switched to 64 bits."""
    return jax.dtypes.canonicalize_dtype(np.float64)


@cache
def memory(device: jax.Device) -> int | None:
    """The bytes that JAX may use on an accelerator."""
    return (device.memory_stats() or {}).get("bytes_limit")


def budget() -> int:
    """How many numbers are in play at once. It sets chunk shapes, and so float32 rounding."""
    numbers = _CPU_BUDGET
    if not on_cpu():
        numbers = min(memory(x) or _UNKNOWN_MEMORY for x in devices()) // _BYTES_PER_NUMBER
    return floor_power_of_two(numbers >> _HALVINGS.get())


def workers() -> int:
    """How many chunks are in flight: one per usable core, or two for each accelerator."""
    return cores() if on_cpu() else 2 * len(devices())


def cores() -> int:
    """How many of the processor's this process may use."""
    return os.process_cpu_count() or 1


def breadth() -> int:
    """How many times more than two cores this machine should be given to do at once."""
    return min(max(workers() // 2, 1), 8) if on_cpu() else 8 * len(devices())


def floor_power_of_two(number: int) -> int:
    """The largest power of two that does not exceed `number`, and at least 1."""
    return 1 << (max(number, 1).bit_length() - 1)


def _read_device(text: object) -> jax.Device | str:
    parts = re.fullmatch(r"(cpu|gpu|tpu)(?::(\d+))?", str(text).lower().replace("cuda", "gpu"))
    if parts is None:
        raise InputError(f"device must be cpu, gpu or tpu, or one such as gpu:0, not {text!r}.")
    if parts[2] is None:
        return parts[1]  # By name, as looking now would come before a cluster's hosts have met.
    found = _of_kind(parts[1])
    if int(parts[2]) >= len(found):
        raise InputError(f"There is no {text}: the last is {parts[1]}:{len(found) - 1}.")
    return found[int(parts[2])]


def _of_kind(kind: str | None) -> tuple[jax.Device, ...]:
    try:
        return tuple(jax.local_devices(backend=kind))
    except RuntimeError:
        if kind is None:
            raise
        raise InputError(f"JAX finds no {kind} here. `noisecog doctor` says why.") from None
