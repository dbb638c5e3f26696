"""Sharing a batch out among the jobs of an array, or the hosts of a cluster."""

import re
from typing import NamedTuple

import jax

from noisecog.core.errors import InputError

MOST_SHARDS = 100_000
_PATIENCE = 30 * 24 * 3600  # Seconds that a host which has finished waits for the others.


class Shard(NamedTuple):
    """Part `number` of `total`, counted from 1."""

    number: int = 1
    total: int = 1

    def items(self, count: int) -> range:
        """This part's items, of `count` in all."""
        return range(count * (self.number - 1) // self.total, count * self.number // self.total)

    def __str__(self) -> str:
        return f"{self.number}/{self.total}"


def read_shard(text: object) -> Shard:
    """From `i/n`. Shard 0 is shard n, so that an array may count from 0 or from 1."""
    number, total = _fraction("shard", text, spare=0)
    return Shard(number or total, total)


def join_hosts(coordinator: str, process: str | None) -> Shard:
    """Meet the other processes through `jax.distributed`, and return this one's part.

    Without `process`, JAX asks the cluster (SLURM, Open MPI, a TPU pod) which one this is.
    """
    if not re.fullmatch(r".+:\d{1,5}", str(coordinator)):
        raise InputError(f"coordinator must be HOST:PORT, not {coordinator!r}.")
    index, total = (None, None) if process is None else _fraction("process", process, spare=1)
    # Hosts exchange nothing but files, and this would open a port on each of them.
    jax.config.update("jax_cpu_collectives_implementation", None)
    try:
        jax.distributed.initialize(
            coordinator,
            total,
            index,
            coordinator_bind_address=coordinator,  # JAX would listen on every interface.
            shutdown_timeout_seconds=_PATIENCE,
        )
    except (RuntimeError, ValueError) as error:
        raise InputError(
            f"Cannot join the processes at {coordinator}: {error} Outside a cluster give "
            "--process I/N, and in Python use a coordinator once, before any other JAX work."
        ) from None
    return Shard(jax.process_index() + 1, jax.process_count())


def leave_hosts() -> None:
    """Return once every process has come this far."""
    jax.distributed.shutdown()


def _fraction(name: str, text: object, spare: int) -> tuple[int, int]:
    parts = re.fullmatch(r"\s*(\d{1,9})\s*/\s*(\d{1,9})\s*", str(text))
    number, total = map(int, parts.groups()) if parts else (0, 0)
    if not 0 < total <= MOST_SHARDS or number > total - spare:
        raise InputError(
            f"{name} must be I/N, with I from 0 to N{' − 1' * spare} and N from 1 to "
            f"{MOST_SHARDS:,}, not {text!r}."
        )
    return number, total
