"""The one stopwatch, and the inputs that the speed suites share."""

import time
from itertools import cycle, islice

import cv2
import numpy as np

from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.photos import read_photo
from hogpose_kernels.devices import array_module


def seconds(*functions, repeats=7, device="cpu"):
    """Return each function's median time. They take turns after a warm-up, so noise falls on all alike."""
    times = np.empty((repeats + 1, len(functions)))
    for repeat, index in np.ndindex(times.shape):
        started = time.perf_counter()
        functions[index]()
        if device == "cuda":
            array_module(device).cuda.runtime.deviceSynchronize()
        times[repeat, index] = time.perf_counter() - started
    return np.median(times[1:], axis=0)


def read_photos(folder, count):
    """Return so many photos, repeated if the folder has fewer."""
    return list(islice(cycle(read_photo(path).pixels for path in find_photos(folder)), count))


def as_patches(photos):
    return np.stack([cv2.resize(photo, (120, 120), interpolation=cv2.INTER_AREA) for photo in photos])
