"""A decoder process: it answers calls from `sandboxes` until its standard input closes."""

import os
import pickle
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from hogpose_jobs import deadlines
from hogpose_jobs.inputs.fetching import Failure, Outcome

_ANSWER_SECONDS = 2


class Call(NamedTuple):
    function: Callable[[Any], Iterator[Any]]
    """Yields a result for each item."""
    items: list[Any]
    enough: int
    """Bytes of results at which to answer, and leave the other items."""
    region: range
    """Where in the shared memory to put arrays. Those that do not fit go through the pipe."""


class _Packer:
    def __init__(self, memory: int, region: range) -> None:
        self._memory, self._region, self._used = memory, region, 0
        self.size = 0

    def pack(self, result: Any) -> tuple[bytes, list[slice]]:
        """Return a result's pickle, and the places of its arrays within the region."""
        places = []

        def keep_in_pickle(buffer: pickle.PickleBuffer) -> bool:
            place = slice(self._used, self._used + len(data := buffer.raw()))
            if place.stop >= len(self._region):
                return True
            os.pwrite(self._memory, data, self._region.start + place.start)
            places.append(place)
            self._used, self.size = place.stop, self.size + len(data)
            return False

        pickled = pickle.dumps(result, 5, buffer_callback=keep_in_pickle)
        self.size += len(pickled)
        return pickled, places


def _answer(call: Call, memory: int) -> Iterator[tuple[bytes, list[slice]]]:
    packer, until = _Packer(memory, call.region), time.monotonic() + _ANSWER_SECONDS
    try:
        for result in call.function(call.items):
            deadlines.renew()
            yield packer.pack(result)
            if packer.size >= call.enough or time.monotonic() > until:
                return
    except (ImportError, MemoryError) as error:
        yield packer.pack(Failure(f"this machine cannot decode it: {error!r}", Outcome.UNREACHED))
    except Exception as error:  # noqa: BLE001 (a damaged file can make a decoder raise anything)
        yield packer.pack(Failure(f"the decoder failed: {error!r}"))


def serve(memory: int, seconds: float) -> None:
    warnings.simplefilter("ignore")  # They name no file, and what matters of them becomes an error row.
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not be taken for an answer.
    answer: Any = "ready"
    try:
        while True:
            pickle.dump(answer, answers, 5)
            answers.flush()
            call = pickle.load(sys.stdin.buffer)
            deadlines.enforce(seconds)
            answer = list(_answer(call, memory))
            deadlines.enforce(0)
    except (BrokenPipeError, EOFError, pickle.UnpicklingError):
        os._exit(0)  # The job has gone. Downloads that are still running must not hold this process.
