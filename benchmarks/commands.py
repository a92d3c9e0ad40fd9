"""Timing the `annotate` command from start to exit, on folders of any size."""

import json
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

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


def watched(*arguments, cores=None):
    """Run Python. Return the seconds, the most MiB that one of its processes held, and its JSON output."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE) as process:
        process.cpu_affinity(process.cpu_affinity()[:cores])
        while True:
            with suppress(subprocess.TimeoutExpired):
                printed, _ = process.communicate(timeout=0.5)
                break
            for own in (process, *process.children(recursive=True)):
                with suppress(IndexError, OSError):
                    peak = max(
                        peak, int(Path(f"/proc/{own.pid}/status").read_text().split("VmHWM:")[1].split()[0])
                    )
    assert process.returncode == 0
    return time.perf_counter() - started, peak / 1024, json.loads(printed or "null")


def annotate(options, source, output, *arguments, device="cpu"):
    command = ("annotate", source, "-o", output, "--model", options.model, "--device", device, "--json")
    return watched("-m", "hogpose_jobs", *command, *arguments)
