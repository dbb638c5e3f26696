"""A pure-JAX batch engine for models of noise in cognition.

>>> import noisecog
>>> trials = noisecog.simulate("cbf", agents=20)
>>> noisecog.fit("cbf", trials).participants  # doctest: +SKIP
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from noisecog.api.catalogue import list_models
    from noisecog.api.config import run
    from noisecog.api.fitting import demo, fit
    from noisecog.api.long_runs import merge
    from noisecog.api.recovering import recover
    from noisecog.api.simulating import simulate, simulate_arrays
    from noisecog.core.errors import InputError
    from noisecog.models import get_model
    from noisecog.workflows.folders import load
    from noisecog.workflows.results import FitResult, RecoveryResult

__version__ = "0.1.0"

__all__ = [
    "FitResult",
    "InputError",
    "RecoveryResult",
    "demo",
    "fit",
    "get_model",
    "list_models",
    "load",
    "merge",
    "recover",
    "run",
    "simulate",
    "simulate_arrays",
]

# Names load on first use, so that `noisecog --help` does not wait for JAX.
_HOMES = {
    "FitResult": "workflows.results",
    "InputError": "core.errors",
    "RecoveryResult": "workflows.results",
    "demo": "api.fitting",
    "fit": "api.fitting",
    "get_model": "models",
    "list_models": "api.catalogue",
    "load": "workflows.folders",
    "merge": "api.long_runs",
    "recover": "api.recovering",
    "run": "api.config",
    "simulate": "api.simulating",
    "simulate_arrays": "api.simulating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
