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
    from noisecog.api.verbs import demo, fit, simulate, simulate_arrays
    from noisecog.core.errors import InputError
    from noisecog.models import get_model
    from noisecog.workflows.results import FitResult, load

__version__ = "0.1.0"

__all__ = [
    "FitResult",
    "InputError",
    "demo",
    "fit",
    "get_model",
    "list_models",
    "load",
    "run",
    "simulate",
    "simulate_arrays",
]

# Names load on first use, so that `noisecog --help` does not wait for JAX.
_HOMES = {
    "FitResult": "workflows.results",
    "InputError": "core.errors",
    "demo": "api.verbs",
    "fit": "api.verbs",
    "get_model": "models",
    "list_models": "api.catalogue",
    "load": "workflows.results",
    "run": "api.config",
    "simulate": "api.verbs",
    "simulate_arrays": "api.verbs",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
