"""Ending a decoder that hangs. The timer's signal kills the process, even while C code holds the GIL.

Only a decoder process calls `enforce`. Everywhere else these functions do nothing.
"""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from threading import current_thread, main_thread

DEFAULT_SECONDS = 20.0

_allowance = 0.0


def enforce(seconds: float) -> None:
    """Allow each step so long from now on; zero is for ever."""
    global _allowance
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_REAL, _allowance := seconds)


def renew(times: float = 1) -> None:
    """Begin a step that may take so many times the allowance."""
    if _allowance:
        signal.setitimer(signal.ITIMER_REAL, _allowance * times)


@contextmanager
def paused() -> Iterator[None]:
    """Stop the clock while storage is slow, which is no fault of the file."""
    timed = _allowance and current_thread() is main_thread()
    left = signal.setitimer(signal.ITIMER_REAL, 0)[0] if timed else 0
    try:
        yield
    finally:
        if left:
            signal.setitimer(signal.ITIMER_REAL, left)
