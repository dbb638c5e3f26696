"""Running a verb from a table of options, whether a config file or the command line gave it."""

import inspect
import os
import re
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import noisecog
from noisecog.core.errors import InputError, unknown
from noisecog.data.text import read_text
from noisecog.data.writing import as_path

_WRITERS = ("simulate", "fit", "recover", "compare", "diagnose", "idealize", "reproduce")
_VERBS = (*_WRITERS, "check", "demo", "doctor", "merge")
_ARGUMENT_OF = {"prior": "priors", "column": "columns", "set": "values"}
_HINT = "Write paths with / or in 'single quotes'."
_PATHS = ("data", "design", "folders", "out", "agents_from", "participants", "estimator", "gains")
_MODELS = ("model", "models", "fit_model")
_TEXTS = (
    "study",
    "label",
    "gains",
    "group",
    "by",
    "timing",
    "out",
    "agents_from",
    "preset",
    "shard",
    "coordinator",
    "process",
    "device",
    "precision",
)
_TABLES = (*_ARGUMENT_OF, "simulate_with", "fit_with", "sweep")
_TYPES: dict[str, tuple[type | tuple[type, ...], str]] = {
    **dict.fromkeys(_PATHS, ((str, list), "a path in quotes, or a list of them")),
    **dict.fromkeys((*_MODELS, "features"), ((str, list), "text in quotes, or a list of such")),
    **dict.fromkeys(_TEXTS, (str, "text in quotes")),
    **dict.fromkeys(_TABLES, (dict, "a table of name = value lines")),
    **dict.fromkeys(
        ("overwrite", "progress", "modes", "log", "rounded", "held_out", "split_half", "check"),
        (bool, "true or false"),
    ),
}


def run(config: str | os.PathLike[str], **overrides: Any) -> Any:
    """Do what a TOML file says, and return what its verb returns.

    The file names a `command` and holds that command's options. Its paths are relative to its own
    folder. Keywords such as `out` replace the file's options.
    """
    path = as_path(config)
    try:
        options = tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        hint = f" {_HINT}" * ("\\" in read_text(path))
        raise InputError(f"{path}: not valid TOML: {error}.{hint}") from None
    try:
        command = options.pop("command", None)
        for near in get_close_matches("command", options.keys() - _TYPES.keys(), 1) * (
            command is None
        ):
            raise unknown("option", near, ["command"])
        if not isinstance(command, str):
            raise InputError(
                f'it needs a line such as command = "fit". Choices: {", ".join(_VERBS)}.'
            )
        # Options may be spelt as on the command line, with hyphens.
        options = {key.replace("-", "_"): value for key, value in options.items()}
        options = {key: _check(key, value, path.parent) for key, value in options.items()}
        return call(command, options | overrides)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def call(command: str, options: Mapping[str, Any]) -> Any:
    """Call a verb with options named as on the command line."""
    if command not in _VERBS:
        raise unknown("command", command, _VERBS)
    verb = getattr(noisecog, command)  # Imports this verb alone.
    signature = inspect.signature(verb).parameters
    option_of = {argument: option for option, argument in _ARGUMENT_OF.items()}
    known = [option_of.get(name, name) for name in signature]
    for key in options:
        if key not in known:
            raise unknown(f"{command} option", key, known)
    if "out" not in options and command in _WRITERS:
        raise InputError(f"{command} needs out.")
    for name, argument in signature.items():
        if argument.default is argument.empty and name != "values" and name not in options:
            raise InputError(f"{command} needs {name}.")
    arguments = {_ARGUMENT_OF.get(key, key): value for key, value in options.items()}
    values = arguments.pop("values", {})
    for name in values.keys() & signature.keys():
        raise InputError(f"{name} is an option of {command}, not a setting of the model.")
    return verb(**arguments, **values)


def _check(key: str, value: Any, folder: Path) -> Any:
    """An option of the right type, with its paths made relative to `folder`."""
    expected, wording = _TYPES.get(key, (object, ""))
    if not isinstance(value, expected):
        raise InputError(f"{key} must be {wording}, not {value!r}.")
    if key not in (*_PATHS, *_MODELS):
        return value
    if isinstance(value, list):
        return [_check(key, item, folder) for item in value]
    if re.search(r"[\x00-\x1f]", str(value)):
        raise InputError(f"{key}: in {value!r} a \\ was read as an escape. {_HINT}")
    value = str(value).replace("\\", "/")  # A path that was written on Windows works anywhere.
    if key in _PATHS:
        return folder / as_path(value)
    name, suffix, options = value.partition(".py")
    is_file = suffix and options[:1] in ("", ":") and "=" not in name
    return f"{folder / as_path(name + suffix)}{options}" if is_file else value
