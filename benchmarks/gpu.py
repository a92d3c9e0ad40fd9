"""GPU speed, and how far its angles are from the CPU's on the same pixels."""

import hogpose
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.metrics import angle_errors
from hogpose.models.model import ANGLES, stacked
from hogpose_kernels.devices import array_module


def figures(options, photo_count=2000, patch_count=200_000):
    cpu, gpu = (hogpose.load(options.model, device) for device in ("cpu", "cuda"))
    cupy, photos = array_module("cuda"), read_photos(options.photos, photo_count)
    resident = [cupy.asarray(photo) for photo in photos]
    patches = cupy.asarray(as_patches(photos)).repeat(patch_count // photo_count, axis=0)
    # Fetching a result waits for the GPU.
    on_device, from_host, described = seconds(
        lambda: gpu.annotate(resident),
        lambda: gpu.annotate(photos),
        lambda: hogpose.hog(patches)[-1].get(),
        repeats=3,
    )
    yield "photos on the device, a second", len(photos) / on_device
    yield "decoded photos from the host, a second", len(photos) / from_host
    yield "HOG of 120×120 patches on the device, a second", len(patches) / described

    ours, theirs = (model.annotate(photos, max_faces=1) for model in (gpu, cpu))
    rows, others = ({image: row for row, image in enumerate(faces["image"])} for faces in (ours, theirs))
    both = sorted(rows.keys() & others.keys())
    gaps = angle_errors(
        stacked(ours, ANGLES)[[rows[i] for i in both]], stacked(theirs, ANGLES)[[others[i] for i in both]]
    )
    yield "photos with a face on one device only", len(rows.keys() ^ others.keys())
    yield "largest gap to the CPU's angles, °", gaps.max()
