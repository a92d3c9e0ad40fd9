"""Dividing photos into shards, each about a second's work."""

from collections import deque
from collections.abc import Iterable
from typing import Self

from hogpose_jobs.inputs.fetching import Request, fetch, fetch_depth
from hogpose_jobs.state.plan import Todo
from hogpose_jobs.streams import groups

BYTES_A_SECOND = 8_000_000
"""Of photo files, for one core."""
_SHARD_BYTES = {"cpu": 6_000_000, "cuda": 48_000_000}
_LEAST_SHARD_BYTES = 250_000
_SHARDS_A_SLOT = 3
"""Shards shrink towards a job's end, so that its workers finish together."""


class Shard(list[Request]):
    """Only the requests go to a worker. What the job needs to record them stays behind."""

    def __init__(self, todos: list[Todo]) -> None:
        requests = (Request(todo.inputs) for todo in todos)
        super().__init__(
            Request(own.inputs, fetch(own, "RGB"), fetch_depth(own)) if own.inputs[0].serial else own
            for own in requests
        )
        self.todos = todos

    def __reduce__(self) -> tuple[type, tuple[list[Request]]]:
        return list, (list(self),)


class Shards:
    """An iterator into which unfinished work can be put back."""

    def __init__(self, todos: Iterable[Todo], weight: int, device: str, slots: int) -> None:
        self._todos, self._left, self._slots, self._most = iter(todos), weight, slots, _SHARD_BYTES[device]
        self._returned: deque[list[Todo]] = deque()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Shard:
        if self._returned:
            return Shard(self._returned.popleft())
        capacity = min(max(self._left / (self._slots * _SHARDS_A_SLOT), _LEAST_SHARD_BYTES), self._most)
        todos = next(groups(self._todos, lambda todo: todo.weight, capacity))
        self._left -= sum(todo.weight for todo in todos)
        return Shard(todos)

    def put_back(self, shard: Shard, finished: list[int]) -> None:
        """Queue again, in halves, what a slow shard left."""
        done = set(finished)
        left = [todo for index, todo in enumerate(shard.todos) if index not in done]
        self._returned += filter(None, (left[: len(left) // 2], left[len(left) // 2 :]))
