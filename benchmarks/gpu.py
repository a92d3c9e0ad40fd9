"""Throughput on a GPU from patches up to whole jobs, and how far its angles are from the CPU's.

With `--device cpu` it runs at a small size, which only shows that it works.
"""

import tempfile
from pathlib import Path

import numpy as np
import zarr
from PIL import Image, ImageOps

import hogpose
from benchmarks.commands import annotate, linked_folder
from benchmarks.inputs import QUALITY
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, BOX, stacked
from hogpose_jobs.demonstration import demo_photo
from hogpose_jobs.inputs.folders import find_photos
from hogpose_jobs.inputs.photos import read_photo
from hogpose_kernels.devices import array_module, to_host
from tests.recordings import Masks

FRAMES, PATCHES, FILES, TENSORS = 1000, 200_000, 100_000, 256
_ON_A_CPU = 200
"""Times fewer."""


def _rate(count, function, device):
    return count / seconds(function, repeats=5, device=device)[0]


def _patches(photos, device, shrink):
    import torch

    from benchmarks.rivals import tensors

    patches = array_module(device).asarray(np.resize(as_patches(photos), (PATCHES // shrink, 120, 120)))
    estimator, some = (
        hogpose.load("hog-svr", device).estimator,
        torch.as_tensor(patches[: len(patches) // 25], device=device),
    )
    np.testing.assert_allclose(tensors.hog(some[:20]).cpu(), to_host(hogpose.hog(patches[:20])), atol=1e-3)
    hog = _rate(len(patches), lambda: hogpose.hog(patches), device)
    yield "HOG of 120×120 patches on the device, a second", hog
    yield (
        "HOG: times as fast as PyTorch's operations",
        hog / _rate(len(some), lambda: tensors.hog(some), device),
    )
    pose = _rate(
        len(patches), lambda: estimator.regressor.predict(estimator.descriptor.describe(patches)), device
    )
    yield "hog-svr pose from aligned patches on the device, a second", pose
    form = {
        "device": device,
        "dtype": torch.float16 if device == "cuda" else torch.float32,
        "memory_format": torch.channels_last,
    }
    network, crops = (
        tensors.repvgg_b1g2().to(**form),
        torch.randn(max(TENSORS // shrink, 1), 3, 224, 224).to(**form),
    )
    torch.backends.cudnn.benchmark = True
    with torch.inference_mode():
        yield (
            "hog-svr: times as fast as RepVGG-B1g2",
            pose / _rate(len(crops), lambda: network(crops), device),
        )


def _frames(model, frames, shrink):
    device, xp = model.device, array_module(model.device)
    resident = list(map(xp.asarray, frames))
    yield (
        "640×480 frames on the device to poses, a second",
        _rate(len(frames), lambda: model.annotate(resident), device),
    )
    yield (
        "640×480 frames on the host to poses, a second",
        _rate(len(frames), lambda: model.annotate(frames), device),
    )
    recorded = Masks(read_photo(demo_photo(), mode="RGB").pixels).frames(20, 1, shape=(480, 640))
    rows, rgbd = np.arange(FRAMES // shrink) % len(recorded.images), hogpose.load("rgbd", device)
    images, depths = xp.asarray(recorded.images[rows]), xp.asarray(recorded.depths[rows])
    rigs = list(map(hogpose.Calibration.of, recorded.calibrations[rows]))
    yield (
        "RGB-D frames on the device to poses, a second",
        _rate(len(rows), lambda: rgbd.annotate(images, depth=depths, calibration=rigs), device),
    )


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


def _jobs(options, paths, photos, folder, shrink):
    count, device = FILES // shrink, options.device
    store = folder / "patches.zarr"
    zarr.create_array(
        store,
        data=np.resize(as_patches(photos), (count, 120, 120)),
        chunks=(256, 120, 120),
    )
    files, fewer = (linked_folder(folder / str(own), paths, own) for own in (count, count // 4))
    ways = {
        "patches from a Zarr store": (store, count, device, ("--crops", "--no-align", "--model", "hog-svr")),
        "640×480 files": (files, count, device, ()),
        "640×480 files, under Dask": (files, count, device, ("--workers", 1)),
        "640×480 files, on every CPU core": (fewer, count // 4, "cpu", ()),
    }
    for number, (way, (source, inputs, where, arguments)) in enumerate(ways.items()):
        took, peak, _ = annotate(options, source, folder / f"{number}.parquet", *arguments, device=where)
        yield f"{way}, to a table, start to exit, a second", inputs / took
        yield f"{way}: peak memory of any process, MiB", peak


def figures(options):
    shrink, sources = 1 if options.device == "cuda" else _ON_A_CPU, list(find_photos(options.photos))[:200]
    model, photos = hogpose.load(options.model, options.device), read_photos(options.photos, len(sources))
    with tempfile.TemporaryDirectory() as name:
        (folder := Path(name, "frames")).mkdir()
        for number, source in enumerate(sources):
            ImageOps.fit(Image.open(source).convert("RGB"), (640, 480)).save(
                folder / f"{number}.jpg", quality=QUALITY
            )
        yield from _frames(model, read_photos(folder, FRAMES // shrink), shrink)
        yield from _agreement(model, hogpose.load(options.model, "cpu"), photos)
        yield from _jobs(options, list(find_photos(folder)), photos, Path(name), shrink)
    yield from _patches(photos, options.device, shrink)
