"""A user's own model, from a Python file."""

import hashlib
import sys
import traceback
import types
from dataclasses import replace
from functools import cache
from pathlib import Path

from noisecog.core.errors import InputError
from noisecog.core.model import Model

_MODULE = "noisecog_model_"


def load(path: Path) -> Model:
    """Run the file, and take its `MODEL` or else the one model that it defines."""
    try:
        return _run(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


def blame(error: BaseException) -> InputError | None:
    """The error in one line, if it came through a user's model file."""
    for frame, line in reversed(list(traceback.walk_tb(error.__traceback__))):
        if frame.f_globals.get("__name__", "").startswith(_MODULE):
            cause = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
            return InputError(f"{frame.f_code.co_filename}, line {line}: {cause}")
    return None


@cache  # The same file gives the same object, and so finds its compiled code again.
def _run(path: Path, source: bytes) -> Model:
    checksum = hashlib.sha256(source).hexdigest()
    module = types.ModuleType(_MODULE + checksum[:12])
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look for their module.
    sys.path.insert(0, folder := str(path.absolute().parent))  # As when Python runs a script.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        cause = error.msg if isinstance(error, SyntaxError) else error
        plain = InputError(
            f"{path}, line {getattr(error, 'lineno', 1)}: {type(error).__name__}: {cause}"
        )
        raise blame(error) or plain from error
    finally:
        sys.path.remove(folder)
    found = {name: x for name, x in vars(module).items() if isinstance(x, Model)}
    if "MODEL" not in found and len(found) != 1:
        raise InputError(f"{path}: defines {len(found)} models. Call the one to use MODEL.")
    return replace(found.get("MODEL") or found.popitem()[1], checksum=checksum)
