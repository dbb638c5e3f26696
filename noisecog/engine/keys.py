"""Random keys that depend on the seed and on who an agent is, never on its place in a batch."""

from collections.abc import Iterable
from hashlib import blake2b

import numpy as np


def keys_for(seed: int, purpose: str, identities: Iterable[object]) -> np.ndarray:
    """One raw JAX key per identity, shaped (n, 2). Different purposes get unrelated keys."""
    digests = b"".join(
        blake2b(f"{seed}/{purpose}/{identity}".encode(), digest_size=8).digest()
        for identity in identities
    )
    return np.frombuffer(digests, dtype="<u4").astype(np.uint32).reshape(-1, 2)


def key_for(seed: int, purpose: str) -> np.ndarray:
    """A key for something that all agents share."""
    return keys_for(seed, purpose, [""])[0]
