"""Running decoders in processes of their own, so that a file that crashes or hangs one costs only itself."""

import mmap
import os
import pickle
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import count
from queue import LifoQueue
from typing import Any, Self, TypeVar

from hogpose_jobs.errors import JobError
from hogpose_jobs.execution.decoder import Call
from hogpose_jobs.inputs.fetching import Failure, Outcome

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_REGION_BYTES = 48 << 20
_MOST_ITEMS = 192
_START = """import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)
from hogpose_jobs.execution.decoder import serve; serve({:d}, {:f})"""


class _Death(Exception):
    """A decoder ended before it answered, with the exit status given."""


def _blame(status: int) -> Failure:
    if -status == getattr(signal, "SIGALRM", None):
        return Failure("the decoder hung on it; if it is only slow, raise --decode-timeout")
    if -status in (signal.SIGTERM, getattr(signal, "SIGKILL", None)):
        return Failure("the decoder was killed, perhaps for lack of memory", Outcome.UNREACHED)
    return Failure(
        f"it crashed the decoder ({signal.strsignal(-status) if status < 0 else f'status {status}'})"
    )


class _Decoder:
    """One process, started when it is first needed and again after it dies."""

    def __init__(self, memory: int, seconds: float) -> None:
        self._memory, self._seconds = memory, seconds
        self._process: Any = None
        self._ready = self._closed = False

    def start(self) -> None:
        if self._closed:
            raise JobError("the job has stopped")
        self._ready, self._process = (
            False,
            subprocess.Popen(
                [sys.executable, "-P", "-c", _START.format(self._memory, self._seconds)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                pass_fds=[self._memory] * (self._memory >= 0),
                env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "OPENBLAS_NUM_THREADS": "1"},
            ),
        )

    def ask(self, call: Call) -> list[tuple[bytes, list[slice]]]:
        if self._process is None:
            self.start()
        process = self._process
        try:
            self._ready = self._ready or bool(pickle.load(process.stdout))
            pickle.dump(call, process.stdin, 5)
            process.stdin.flush()
            return pickle.load(process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            status = self._end()
            if not self._ready and status > 0:
                raise JobError(f"a decoder process could not start (status {status})") from None
            raise _Death(status) from None

    def _end(self) -> int:
        process, self._process = self._process, None
        if process is None:
            raise JobError("the job has stopped")
        with suppress(OSError), process:
            process.kill()
        return process.wait()

    def close(self) -> None:
        self._closed = True
        with suppress(JobError):
            self._end()


class Sandboxes:
    """Up to `size` decoders, shared between threads. On Linux, arrays come back in shared memory."""

    def __init__(self, size: int, seconds: float) -> None:
        self._memory = os.memfd_create("hogpose") if hasattr(os, "memfd_create") else -1
        self._decoders = [_Decoder(self._memory, seconds) for _ in range(size)]
        # The last one used is used next, since it has the open archive or the video's position.
        self._idle: LifoQueue[_Decoder] = LifoQueue()
        for decoder in reversed(self._decoders):
            self._idle.put(decoder)
        self._threads = ThreadPoolExecutor(size)
        self._regions: list[tuple[range, memoryview]] = []
        self._offsets = count(0, _REGION_BYTES)

    def start(self) -> None:
        """Have one start now, while the caller loads its model."""
        self._decoders[0].start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        for decoder in self._decoders:
            decoder.close()
        self._threads.shutdown(cancel_futures=True)
        memory, self._memory = self._memory, -1
        if memory >= 0:
            os.close(memory)

    def _region(self) -> tuple[range, memoryview]:
        with suppress(IndexError):
            return self._regions.pop()
        with suppress(OSError):  # as under a limit on the size of files
            if self._memory >= 0:
                start = next(self._offsets)
                os.pwrite(self._memory, b"\0", start + _REGION_BYTES - 1)
                mapped = mmap.mmap(self._memory, _REGION_BYTES, offset=start, access=mmap.ACCESS_READ)
                return range(start, start + _REGION_BYTES), memoryview(mapped)
        return range(0), memoryview(b"")

    def _results(self, call: Call, memory: memoryview) -> list[Any]:
        """Return the results of the first items, or none if the decoder died and the cause is not known."""
        decoder = self._idle.get()
        try:
            # One death may be another's doing, so an item is blamed only if it kills two, alone.
            for _ in range(2 if len(call.items) == 1 else 1):
                try:
                    answer = decoder.ask(call)
                except _Death as death:
                    status = death.args[0]
                else:
                    return [
                        pickle.loads(data, buffers=[memory[p] for p in places]) for data, places in answer
                    ]
            return [_blame(status)] if len(call.items) == 1 else []
        finally:
            self._idle.put(decoder)

    def call(
        self, function: Callable[[Sequence[_Item]], Iterator[_Result]], item: _Item
    ) -> _Result | Failure:
        return self._results(Call(function, [item], 0, range(0)), memoryview(b""))[0]

    def map(
        self,
        function: Callable[[Sequence[_Item]], Iterator[_Result]],
        items: Sequence[_Item],
        decoders: int = 1,
        enough: int = _REGION_BYTES,
    ) -> Iterator[dict[int, _Result | Failure]]:
        """Yield some results at a time, by index. Their arrays are valid until the next are asked for.

        `function` yields a result for each item. Each of the `decoders` stops at `enough` bytes of them.
        """
        share, enough = max(-(-len(items) // decoders), 1), min(enough, _REGION_BYTES * 3 // 4)
        queues = [list(range(start, min(start + share, len(items)))) for start in range(0, len(items), share)]
        suspects: set[int] = set()
        regions = [self._region() for _ in queues]

        def advance(queue: list[int], region: tuple[range, memoryview]) -> dict[int, _Result | Failure]:
            while queue:
                asked = queue[: 1 if queue[0] in suspects else _MOST_ITEMS]
                call = Call(function, [items[index] for index in asked], enough, region[0])
                if results := self._results(call, region[1]):
                    del queue[: len(results)]
                    return dict(zip(asked, results, strict=False))
                suspects.update(asked)
            return {}

        try:
            while any(queues):
                parts = (self._threads.map if len(queues) > 1 else map)(advance, queues, regions)
                yield {index: result for part in parts for index, result in part.items()}
        except GeneratorExit:
            pass
        # After an error a decoder may still be writing to its region, which is then never used again.
        self._regions += regions
