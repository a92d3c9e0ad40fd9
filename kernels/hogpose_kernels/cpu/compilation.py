"""How Numba compiles the kernels, and what a user is told of that."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any

from numba import njit
from numba.core import event

_log = logging.getLogger(__name__)
_say_once = cache(_log.log)

inlined = njit(nogil=True, error_model="numpy", forceinline=True, _nrt=False)
"""For a function that allocates nothing, and so need not count references to its arrays."""


def compiled(function: Callable[..., Any]) -> Any:
    try:
        return njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
        _say_once(
            logging.WARNING, "kernels cannot be kept between runs; set NUMBA_CACHE_DIR to a folder for them"
        )
        return njit(nogil=True, error_model="numpy")(function)


class _Announcer(event.Listener):
    def on_start(self, started: Any) -> None:
        if str(started.data["dispatcher"].py_func.__module__).startswith("hogpose"):
            _say_once(logging.INFO, "compiling kernels for this processor, which only a first run needs")

    def on_end(self, ended: Any) -> None:
        """Numba requires this method."""


event.register("numba:compile", _Announcer())
