"""The record of a run: everything that decided its numbers."""

import json
import platform
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from typing import Any

import noisecog
from noisecog.engine.hardware import budget, devices, float_type

FORMAT_VERSION = 1


def software_versions() -> dict[str, str]:
    """Of everything that can change a number."""
    packages = ("jax", "jaxlib", "numpy", "numpyro", "optax", "pandas", "scipy")
    found = {name: version(name) for name in packages}
    return {"noisecog": noisecog.__version__, **found, "python": platform.python_version()}


def describe_run(verb: str, options: Mapping[str, Any], **details: Any) -> dict[str, Any]:
    """The record of a run, as it will read back from JSON.

    `options` are what the user gave. With the software, they decide every number.
    """
    versions = software_versions()
    arithmetic = {"precision": float_type().name, "chunk_budget": budget()}
    software = {f"version of {name}": versions[name] for name in ("noisecog", "jax")}
    checksums = [source["sha256"] for source in details["inputs"]]
    device = devices()[0]
    reading: dict[str, Any] = {
        name: details[name] for name in ("missing", "timing", "log") if name in details
    }
    columns = {f"column {role}": header for role, header in details.get("columns", {}).items()}
    record = {
        "format_version": FORMAT_VERSION,
        "verb": verb,
        **details,
        "options": {"command": verb, **options, **columns, **reading, "input checksums": checksums}
        | software
        | arithmetic,
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions,
        "device": {
            "platform": device.platform,
            "kind": device.device_kind,
            "count": len(devices()),
        },
        **arithmetic,
    }
    return json.loads(json.dumps(record, default=str))
