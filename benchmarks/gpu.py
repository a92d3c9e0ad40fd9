"""GPU speed from each kernel up to the whole job, and how far its angles are from the CPU's."""

import tempfile
from pathlib import Path

import numpy as np

import hogpose
from benchmarks.commands import annotate, linked_folder
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.detection.proposals import plan_levels
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, BOX, stacked
from hogpose_jobs.inputs.folders import find_photos
from hogpose_kernels.cells import cell_maps
from hogpose_kernels.devices import array_module
from hogpose_kernels.pyramid import build_pyramid
from hogpose_kernels.scan import scan

PHOTOS, PATCHES, FILES = 1000, 200_000, 100_000


def _rates(count, **functions):
    def finished(function):
        return lambda: (function(), array_module("cuda").cuda.runtime.deviceSynchronize())

    times = seconds(*map(finished, functions.values()))
    return ((f"{name}, a second", count / own) for name, own in zip(functions, times, strict=True))


def _speed(model, photos):
    cupy, proposer, verifier = array_module("cuda"), model.detector.proposer, model.detector.verifier
    resident, smallest = [cupy.asarray(photo) for photo in photos], np.full(len(photos), 40.0)
    pyramid = build_pyramid(resident, "cuda")
    levels = plan_levels(pyramid.shapes, smallest)
    maps, candidates = cell_maps(pyramid, levels), proposer.propose(pyramid, smallest)
    stages = {
        "photos: pyramid": lambda: build_pyramid(resident, "cuda"),
        "photos: cell maps": lambda: cell_maps(pyramid, levels),
        "photos: window scores": lambda: scan(maps, proposer.filters, proposer.biases, proposer.threshold),
        "photos: proposing, those two included": lambda: proposer.propose(pyramid, smallest),
        "photos: verifying": lambda: verifier.align(pyramid, *candidates),
        "photos on the device to poses": lambda: model.annotate(resident),
        "decoded photos on the host to poses": lambda: model.annotate(photos),
    }
    yield from _rates(len(photos), **stages)
    patches = cupy.asarray(as_patches(photos)).repeat(PATCHES // len(photos), axis=0)
    yield from _rates(len(patches), **{"HOG of 120×120 patches on the device": lambda: hogpose.hog(patches)})


def _agreement(gpu, cpu, photos):
    found = cpu.annotate(photos, max_faces=1)
    boxed = [photos[index] for index in found["image"]]
    ways = {
        "search": (photos, {}),
        "boxes": (boxed, {"boxes": stacked(found, BOX)}),
        "crops": (photos, {"crops": True}),
    }
    for way, (images, options) in ways.items():
        ours, theirs = (model.annotate(images, **options) for model in (gpu, cpu))
        assert ours["image"].tolist() == theirs["image"].tolist(), "the devices found different faces"
        gaps = angle_errors(stacked(ours, ANGLES), stacked(theirs, ANGLES)).max(axis=1)
        yield f"{way}, {len(gaps)} faces: largest gap to the CPU's angles, °", gaps.max()
        yield f"{way}: the same, of faces that score 0.5 or more, °", gaps[theirs["score"] >= 0.5].max()


def _job(options):
    ways = {
        "the GPU, in one process": ("cuda", FILES, ()),
        "the GPU, under dask-cuda": ("cuda", FILES, ("--workers", 1)),
        "every CPU core": ("cpu", FILES // 4, ()),
    }
    with tempfile.TemporaryDirectory() as name:
        for way, (device, count, arguments) in ways.items():
            folder = linked_folder(Path(name, way), list(find_photos(options.photos)), count)
            job = (options, folder, f"{folder}.parquet", *arguments)
            took, peak, _ = annotate(*job, device=device)
            yield f"{count:,} files to a table on {way}, start to exit, a second", count / took
            yield f"{way}: peak memory of any process, MiB", peak


def figures(options):
    gpu, cpu = (hogpose.load(options.model, device) for device in ("cuda", "cpu"))
    photos = read_photos(options.photos, PHOTOS)
    yield from _speed(gpu, photos)
    yield from _agreement(gpu, cpu, photos[: len(list(find_photos(options.photos)))])
    yield from _job(options)
