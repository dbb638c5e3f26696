"""The verb that says what noisecog runs on, and whether that works."""

import platform
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import distributions
from os import environ

import jax
import pandas as pd

from noisecog.api.bars import progress_bars
from noisecog.api.placing import placed
from noisecog.engine import hardware
from noisecog.models import MODELS, AnyModel, get_model
from noisecog.workflows import devices
from noisecog.workflows.records import software_versions


@dataclass(frozen=True)
class Checkup:
    """What `doctor` found.

    Attributes:
        devices: A row for each device that is in use.
        advice: Anything that keeps a GPU idle, and what to do about it.
        models: If asked for, each model's agreement with the CPU, and agents a second on both.
    """

    versions: dict[str, str]
    devices: pd.DataFrame
    precision: str
    advice: tuple[str, ...]
    models: pd.DataFrame | None = None


@placed
def doctor(
    models: AnyModel | Sequence[AnyModel] = (), *, check: bool = False, progress: bool | None = None
) -> Checkup:
    """Name the versions and devices, and say when a GPU is present but unused.

    Args:
        models: Those to check; by default all.
        check: Run each model on the device and on the CPU, compare the results and time both.
    """
    is_many = isinstance(models, list | tuple)
    chosen = [get_model(x) for x in (models if is_many else [models])]  # type: ignore[arg-type, union-attr]
    with progress_bars(progress):
        table = devices.check(chosen or list(map(get_model, MODELS))) if check or chosen else None
    installed = {x.name.lower().replace("_", "-"): x.version for x in distributions()}
    plugins = {k: x for k, x in installed.items() if k.endswith("-plugin") and k.startswith("jax-")}
    rows = [(f"{x.platform}:{x.id}", x.device_kind, _capacity(x)) for x in hardware.devices()]
    return Checkup(
        software_versions() | plugins,
        pd.DataFrame(rows, columns=["device", "kind", "capacity"]),
        hardware.float_type().name,
        tuple(
            _advice(cards, bool(plugins))
            for cards in [_nvidia_cards()]
            if cards and hardware.on_cpu()
        ),
        table,
    )


def _capacity(device: jax.Device) -> str:
    size = hardware.memory(device)
    return f"{size / 1e9:.0f} GB" if size else f"{hardware.cores()} cores"


def _nvidia_cards() -> list[str]:
    """As the driver sees them, whatever JAX does."""
    if program := shutil.which("nvidia-smi"):
        with suppress(OSError, subprocess.SubprocessError):
            asked = [program, "--query-gpu=name", "--format=csv,noheader"]
            return subprocess.check_output(asked, text=True, timeout=20).strip().splitlines()
    return []


def _advice(cards: list[str], has_plugin: bool) -> str:
    if platform.system() != "Linux":
        cause = "JAX uses GPUs on Linux only. On Windows, install noisecog in WSL."
    elif not has_plugin:
        cause = 'JAX lacks its CUDA plugin. Run: python -m pip install "noisecog[cuda]"'
    elif environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        cause = "CUDA_VISIBLE_DEVICES hides it."
    elif jax.default_backend() != "cpu" or environ.get("JAX_PLATFORMS") == "cpu":
        cause = "--device or JAX_PLATFORMS asks for the CPU."
    else:
        cause = (
            "JAX could not start it. Check that the plugin has jaxlib's version, and the driver."
        )
    return f"A GPU is present but unused ({', '.join(cards)}): {cause}"
