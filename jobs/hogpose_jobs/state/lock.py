"""One run at a time for each output, on any storage.

A run writes a claim of its own and then lists the claims; it goes on only if no other is alive. That needs
neither `flock`, which some shared filesystems apply to one machine only, nor a conditional write. A claim
from this machine lives as long as its process, and one from another as long as it is renewed.
"""

import json
import os
import random
import socket
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from threading import Event, Thread
from uuid import uuid4

import psutil

from hogpose_jobs.errors import JobError
from hogpose_jobs.storage.locations import shown
from hogpose_jobs.storage.reading import find, names, read_bytes
from hogpose_jobs.storage.retries import MissingError, StorageError
from hogpose_jobs.storage.writing import remove, write_bytes

LEASE_SECONDS, _RENEWAL_SECONDS = 120, 10
_PREFIX = "lock-"


@dataclass(frozen=True)
class Claim:
    host: str
    namespace: int
    """Of process numbers: containers may share a host name."""
    pid: int
    born: float
    """Seconds from the machine's start to the process's, which tell it from a later one of its number."""
    renewed: float

    @staticmethod
    def of(pid: int) -> "Claim":
        numbering = Path("/proc/self/ns/pid")
        namespace = numbering.stat().st_ino if numbering.exists() else 0
        born = psutil.Process(pid).create_time() - psutil.boot_time()
        return Claim(socket.gethostname(), namespace, pid, born, time.time())

    def is_alive(self) -> bool:
        here = Claim.of(os.getpid())
        if (self.host, self.namespace) != (here.host, here.namespace):
            return time.time() - self.renewed < LEASE_SECONDS
        try:
            ended = psutil.Process(self.pid).status() == psutil.STATUS_ZOMBIE
            return not ended and abs(Claim.of(self.pid).born - self.born) < 2
        except psutil.Error:
            return False


def _claims(folder: str) -> Iterator[tuple[str, Claim | None]]:
    """Yield each claim's location, and the claim if it is alive."""
    for location in (f"{folder}/{name}" for name in names(folder) if name.startswith(_PREFIX)):
        try:
            claim = Claim(**json.loads(read_bytes(location)))
        except (MissingError, TypeError, ValueError):  # released just now, or emptied by a power cut
            yield location, None
        else:
            yield location, claim if claim.is_alive() else None


def holder(folder: str, but: str = "") -> Claim | None:
    return next((claim for location, claim in _claims(folder) if claim and location != but), None)


def _write(location: str, claim: Claim) -> None:
    write_bytes(location, json.dumps(asdict(replace(claim, renewed=time.time()))).encode(), durable=False)


def _acquire(folder: str, own: str, claim: Claim, output: str) -> None:
    while not (other := holder(folder)):
        try:
            _write(own, claim)
        except StorageError as error:
            raise JobError(
                f"cannot write beside {shown(output)}: {error.cause.removeprefix('cannot write it: ')}"
            ) from error
        if not holder(folder, but=own):
            for location in [location for location, alive in _claims(folder) if not alive]:
                remove(location)
            return
        remove(own)
        time.sleep(random.uniform(0.05, 0.5))  # Two came at once, and one will now come first.
    raise JobError(
        f"another run is writing {shown(output)}: process {other.pid} on {other.host}. "
        f"If it died on another machine, its lock ends within {LEASE_SECONDS} s"
    )


@contextmanager
def locked(folder: str, output: str) -> Iterator[Callable[[], None]]:
    """Hold the lock. Give a function to call before each write, which raises if the lock is lost."""
    own, claim, released = f"{folder}/{_PREFIX}{uuid4().hex}.json", Claim.of(os.getpid()), Event()

    def confirm() -> None:
        if not find(own):
            raise JobError(f"the lock on {shown(output)} was removed, or taken over after a long silence")

    def renew() -> None:
        while not released.wait(_RENEWAL_SECONDS):
            with suppress(StorageError):
                if find(own):
                    _write(own, claim)

    renewer = Thread(target=renew, daemon=True)
    renewer.start()
    try:
        _acquire(folder, own, claim, output)
        yield confirm
    finally:
        released.set()
        renewer.join()
        with suppress(StorageError):
            remove(own)
