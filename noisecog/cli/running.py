"""From a declared command to its verb, in a process that is set up for it."""

import atexit
import gc
import inspect
import os
import sys
from collections.abc import Callable
from typing import Any

from noisecog.cli.options import SHARED, as_in_a_config

COMMANDS: list[Callable[..., None]] = []


def verb(*shared: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Make a command of a declaration, with these shared options, `device` and `precision`."""

    def register(declaration: Callable[..., None]) -> Callable[..., None]:
        parameters = dict(inspect.signature(declaration).parameters)
        for name in (*shared, "device", "precision"):
            annotation, default = SHARED[name]
            kind = inspect.Parameter.KEYWORD_ONLY
            parameters[name] = inspect.Parameter(name, kind, default=default, annotation=annotation)

        def command(**options: Any) -> None:
            given = {name: x for name, x in options.items() if x != parameters[name].default}
            _execute(declaration.__name__, as_in_a_config(given))

        command.__name__, command.__doc__ = declaration.__name__, declaration.__doc__
        command.__annotations__ = {name: x.annotation for name, x in parameters.items()}
        vars(command)["__signature__"] = inspect.Signature(list(parameters.values()))
        COMMANDS.append(command)
        return command

    return register


def _execute(name: str, options: dict[str, Any]) -> None:
    if "jax" not in sys.modules:
        _tune_process(options.get("device"))
    from noisecog.api import config
    from noisecog.cli.cache import use_compilation_cache
    from noisecog.cli.printing import show_outcome

    use_compilation_cache()
    show_outcome(config.run(**options) if name == "run" else config.call(name, options))


def _tune_process(device: str | None) -> None:
    # Imports and tracing make millions of objects that live on, and searching them finds nothing.
    gc.set_threshold(100_000, 20, 20)
    atexit.register(gc.freeze)
    # A lab's GPU is shared, so take its memory as needed, and not at all for work on the CPU.
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    if str(device).lower().startswith("cpu"):
        os.environ["JAX_PLATFORMS"] = "cpu"
