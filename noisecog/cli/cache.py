"""The command line's store of compiled programs, which makes a second run start sooner.

It holds machine code, so it is private to the user and separate for each jaxlib and processor.
Python callers keep JAX's own settings.
"""

import hashlib
import os
import platform
from importlib.metadata import version

import jax
import numpy as np
import platformdirs


def use_compilation_cache() -> None:
    """Switch the cache on, unless JAX's own variables have settled the matter."""
    if "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS" not in os.environ:
        jax.config.update("jax_persistent_cache_min_compile_time_secs", 0.0)
    if "JAX_COMPILATION_CACHE_DIR" in os.environ:
        return
    processor = platform.machine(), platform.processor(), np.show_config("dicts")["SIMD Extensions"]
    name = f"jaxlib-{version('jaxlib')}-{hashlib.sha256(repr(processor).encode()).hexdigest()[:12]}"
    folder = platformdirs.user_cache_path("noisecog") / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError:
        return  # A read-only home only costs the compilation.
    jax.config.update("jax_compilation_cache_dir", str(folder))
