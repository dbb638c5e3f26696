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


def load(path: Path) -> Model:
    """Run the file, and take its `MODEL` or else the one model that it defines."""
    try:
        return _run(path, path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: cannot be read ({error.strerror}).") from None


@cache  # The same file gives the same object, and so finds its compiled code again.
def _run(path: Path, source: bytes) -> Model:
    checksum = hashlib.sha256(source).hexdigest()
    module = types.ModuleType(f"noisecog_model_{checksum[:12]}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look for their module.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except Exception as error:
        frames = [x for x in traceback.extract_tb(error.__traceback__) if x.filename == str(path)]
        line = frames[-1].lineno if frames else getattr(error, "lineno", 1)
        cause = error.msg if isinstance(error, SyntaxError) else error
        raise InputError(f"{path}, line {line}: {type(error).__name__}: {cause}") from error
    found = {name: x for name, x in vars(module).items() if isinstance(x, Model)}
    if "MODEL" not in found and len(found) != 1:
        raise InputError(f"{path}: defines {len(found)} models. Call the one to use MODEL.")
    return replace(found.get("MODEL") or found.popitem()[1], checksum=checksum)
