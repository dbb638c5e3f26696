"""How the engine tells a listener about work done, without knowing about terminals."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Listener = Callable[[str, int, int], None]
"""`listener(label, planned, finished)`: that many more items are now planned, or finished."""

_listener: ContextVar[Listener | None] = ContextVar("listener", default=None)


@contextmanager
def listening(listener: Listener) -> Iterator[None]:
    """Send the progress of everything inside the block to `listener`."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def announce(label: str, *, planned: int = 0, finished: int = 0) -> None:
    """Tell the listener, if there is one."""
    if listener := _listener.get():
        listener(label, planned, finished)
