"""Working through more items than fit in memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def groups(
    items: Iterable[_Item], weight: Callable[[_Item], float], capacity: float
) -> Iterator[list[_Item]]:
    """Yield runs of items, each ending with the one that fills it."""
    group, held = [], 0.0
    for item in items:
        group.append(item)
        held += weight(item)
        if held >= capacity:
            yield group
            group, held = [], 0.0
    if group:
        yield group


def ahead(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    depth: int,
    waits: Callable[[_Item], bool] = lambda item: True,
) -> Iterator[_Result]:
    """Map in order, at most `depth` ahead of the consumer. Items that wait for storage get a thread each."""
    pending: deque[Future[_Result]] = deque()
    pool = ThreadPoolExecutor(depth)
    try:
        for item in items:
            if pending or waits(item):
                pending.append(pool.submit(function, item))
            else:
                yield function(item)
            while pending and (len(pending) >= depth or not waits(item)):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
