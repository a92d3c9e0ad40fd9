"""Showing how far a job is: a bar on a terminal, and otherwise a plain line now and then."""

import logging
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_log = logging.getLogger(__name__)

ERRORS_LOGGED = 10
"""A job names so many unreadable inputs in its log, and only counts the rest."""
_LINE_SECONDS = 10


@contextmanager
def progress(total: int, unit: str) -> Iterator[Callable[[int], object]]:
    """Give a function that counts so many more as done."""
    if sys.stderr and sys.stderr.isatty():
        from tqdm import tqdm

        with tqdm(total=total, unit=unit, delay=0.5, smoothing=0.05) as bar:
            yield bar.update
        return
    done, started = 0, time.monotonic()
    told = started

    def advance(count: int) -> None:
        nonlocal done, told
        done += count
        if (now := time.monotonic()) - told >= _LINE_SECONDS:
            told = now
            _log.info("%d of %d %ss, %.0f a second", done, total, unit, done / (now - started))

    yield advance
