"""Timing the `annotate` command from start to exit, on folders of any size."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import psutil

_FILES_A_FOLDER = 1000


def linked_folder(folder, photos, count):
    """Fill a new folder with so many hard links to copies of the photos."""
    for number in range(count):
        photo = photos[number % len(photos)]
        path = Path(folder, str(number // _FILES_A_FOLDER), f"{number}{photo.suffix}")
        if not number % _FILES_A_FOLDER:
            path.parent.mkdir(parents=True)
        first = number % len(photos)
        if number == first:
            shutil.copy(photo, path)
        else:
            os.link(Path(folder, str(first // _FILES_A_FOLDER), f"{first}{photo.suffix}"), path)
    return folder


def watched(*arguments, cores=None, python=sys.executable):
    """Run Python. Return the seconds, the most MiB that one of its processes held, and its JSON output."""
    started, peak, allowed = time.perf_counter(), 0, sorted(os.sched_getaffinity(0))[:cores]
    with (
        TemporaryFile() as log,
        psutil.Popen(
            [python, *map(str, arguments)],
            stdout=subprocess.PIPE,
            stderr=log,
            preexec_fn=lambda: os.sched_setaffinity(0, allowed),
        ) as process,
    ):
        while True:
            with suppress(subprocess.TimeoutExpired):
                printed, _ = process.communicate(timeout=0.2)
                break
            with suppress(IndexError, OSError, psutil.Error):
                for own in (process, *process.children(recursive=True)):
                    peak = max(
                        peak, int(Path(f"/proc/{own.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                    )
        took, _ = time.perf_counter() - started, log.seek(0)
        # Status 3 is for unreadable inputs, which a user's folder may have.
        assert process.returncode in (0, 3), log.read().decode(errors="replace")
    return took, peak / 1024, json.loads(printed) if printed[:1] in (b"{", b"[") else None


def annotate(options, source, output, *arguments, device="cpu"):
    command = ("annotate", source, "-o", output, "--model", options.model, "--device", device, "--json")
    return watched("-m", "hogpose_jobs", *command, *arguments)
