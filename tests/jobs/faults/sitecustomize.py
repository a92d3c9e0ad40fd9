"""Faults for the processes that a test starts.

A photo that ends in CRASH, HANG or RAISE does that to its decoder. Each takes `DECODE_SECONDS` longer.
Reading a file fails as many times as `NAME.failures` has bytes, and is refused while `NAME.denied` exists.
Each process that builds a model says so in `MODEL_LOG`.
"""

import builtins
import ctypes
import errno
import os
import time
from pathlib import Path

from PIL import Image

from hogpose.models import storage

open_image, open_file, from_bytes = Image.open, builtins.open, storage.from_bytes


def faulty_image(file, *arguments, **options):
    file.seek(0)
    data = file.read()
    time.sleep(float(os.environ.get("DECODE_SECONDS", 0)))
    if data.endswith(b"CRASH"):
        ctypes.string_at(0)
    if data.endswith(b"HANG"):
        ctypes.PyDLL(None).sleep(600)  # holding the GIL
    if data.endswith(b"RAISE"):
        raise IndexError("a bug in the decoder")
    return open_image(file, *arguments, **options)


def faulty_file(path, *arguments, **options):
    if Path(f"{path}.denied").exists():
        raise OSError(errno.EACCES, os.strerror(errno.EACCES))
    failures = Path(f"{path}.failures")
    if isinstance(path, str) and failures.exists() and (left := failures.stat().st_size):
        os.truncate(failures, left - 1)
        raise OSError(errno.EIO, os.strerror(errno.EIO))
    return open_file(path, *arguments, **options)


def logged_model(*arguments):
    with open_file(os.environ.get("MODEL_LOG", os.devnull), "a") as log:
        print(os.getpid(), file=log)
    return from_bytes(*arguments)


Image.open, builtins.open, storage.from_bytes = faulty_image, faulty_file, logged_model
if os.environ.get("NO_PAUSES"):
    from hogpose_jobs.storage import retries

    retries._PAUSES = (0,) * len(retries._PAUSES)
