"""Compiling batch programs and placing them on devices, without touching JAX's global settings."""

from collections.abc import Callable
from functools import cache, wraps
from threading import Lock
from typing import Any, cast

import jax
from jax.sharding import Mesh, NamedSharding, PartitionSpec

from noisecog.engine.hardware import budget, devices

_CPU_OPTIONS = {
    # XLA stops at 256-bit vectors unless told otherwise. Narrower processors ignore this.
    "xla_cpu_prefer_vector_width": 512,
    # Compiles an eighth sooner, and the code runs as fast.
    "xla_backend_optimization_level": 1,
}
_GPU_OPTIONS = {
    # Timing rival kernels nearly doubles the compilation, gains nothing on our small products, and
    # lets two runs choose differently.
    "xla_gpu_autotune_level": 0,
    "xla_gpu_enable_triton_gemm": False,
}
_OPTIONS = {"cpu": _CPU_OPTIONS, "gpu": _GPU_OPTIONS}


def share(tree: Any) -> Any:
    """A copy of every array on each device. Arrays that are in place stay as they are."""
    if len(devices()) == 1:
        return jax.device_put(tree)
    return jax.device_put(tree, NamedSharding(Mesh(devices(), "items"), PartitionSpec()))


def replicas(tree: Any) -> list[Any]:
    """Each device's own copy of a tree. A program that is given one runs on that device."""
    tree = share(tree)
    if len(devices()) == 1:
        return [tree]
    leaves, structure = jax.tree.flatten(tree)
    copies = [{shard.device: shard.data for shard in x.addressable_shards} for x in leaves]
    return [
        jax.tree.unflatten(structure, [copy[device] for copy in copies]) for device in devices()
    ]


def evaluate(function: Callable[[], Any]) -> Any:
    """Run a function now, as one program, even while another is being traced."""
    return jax.device_get(jax.jit(function).lower().compile()())


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """`jax.jit` for a whole program, tuned for the device and with full-precision products.

    By default accelerators round the inputs of a float32 matrix product, which ruins sums of
    squares computed as |y|² − 2 y·p + |p|².
    """

    lock = Lock()  # Threads must get one and the same, or each would compile.

    @cache
    def jitted(platform: str, numbers: int) -> Callable[..., Any]:
        # A new function each time, as JAX would reuse the trace that another budget shaped.
        @wraps(function)
        def precise(*args: Any) -> Any:
            with jax.default_matmul_precision("highest"):
                return function(*args)

        return jax.jit(precise, compiler_options=_OPTIONS.get(platform))

    @wraps(function)
    def program(*args: Any) -> Any:
        with lock:
            own = jitted(devices()[0].platform, budget())
        return own(*args)

    return cast(Function, program)
