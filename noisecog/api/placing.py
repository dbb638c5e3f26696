"""The options `device` and `precision`, which every verb takes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Any, cast

from noisecog.engine.hardware import devices, using


def placed[Function: Callable[..., Any]](verb: Function) -> Function:
    """Give a verb those two keywords, which are the arguments of `using`."""

    @wraps(verb)
    def run(
        *args: Any, device: str | None = None, precision: str | None = None, **options: Any
    ) -> Any:
        with using(device, precision):
            if device and options.get("coordinator") is None:
                devices()  # An absent device is named before any data are read.
            return verb(*args, **options)

    signature = inspect.signature(verb)
    added = [
        x
        for x in inspect.signature(run, follow_wrapped=False).parameters.values()
        if x.kind is x.KEYWORD_ONLY
    ]
    ordered = sorted([*signature.parameters.values(), *added], key=lambda x: x.kind)
    vars(run)["__signature__"] = signature.replace(parameters=ordered)
    return cast(Function, run)
