"""Each kernel against its floor: the longer of moving its bytes once and doing its operations at the best
rate.

Both rates are measured in the same run. The operations are those of the kernel's definition, with a
multiplication and an addition as two.
"""

import numpy as np
from threadpoolctl import threadpool_limits

import hogpose
from benchmarks.timing import as_patches, read_photos, seconds
from hogpose.detection.proposals import plan_levels
from hogpose_kernels import cells
from hogpose_kernels.crop import crop
from hogpose_kernels.devices import array_module
from hogpose_kernels.laplacian import LaplacianSpec, laplacian
from hogpose_kernels.layer import Layer, apply
from hogpose_kernels.lgo import LgoSpec, lgo
from hogpose_kernels.pyramid import build_pyramid
from hogpose_kernels.reproject import reproject
from hogpose_kernels.scan import scan
from hogpose_kernels.sites import sites
from hogpose_kernels.suppress import suppress

PHOTOS = {"cpu": 8, "cuda": 1000}
GRADIENT, VOTE = 30, 16
"""Operations for a pixel's magnitude and orientation, and for its eight shares."""


def _rates(xp, device):
    """Return bytes and operations a second."""
    side = 512 if device == "cpu" else 8192
    source, target = xp.ones((2, 2**26), np.float32)
    matrix = xp.ones((side, side), np.float32)
    layer = Layer(matrix, matrix[0])
    copy, *products = seconds(
        lambda: xp.copyto(target, source),
        lambda: matrix @ matrix,
        lambda: apply(layer, matrix),
        device=device,
    )
    return 2 * source.nbytes / copy, 2 * side**3 / min(products)


def _cases(xp, device, photos):
    """Yield a name, a call, the items that it does, and their bytes and operations."""
    model, count, rng = hogpose.load("default", device), len(photos), np.random.default_rng(0)
    resident, proposer = [xp.asarray(own) for own in photos], model.detector.proposer
    pyramid, pixels = build_pyramid(resident, device), sum(own.size for own in photos)
    yield "pyramid, a photo", lambda: build_pyramid(resident, device), count, 7 / 3 * pixels, 4 / 3 * pixels
    levels = plan_levels(pyramid.shapes, np.full(count, 40.0))
    maps, areas = cells.cell_maps(pyramid, levels), pyramid.host_layout[..., 1:].prod(axis=2)
    seen, voted = (areas[tuple(own.T)].sum() for own in (np.unique(levels[:, :2], axis=0), levels[:, :2]))
    moved, windows = (
        seen + maps.planes.nbytes,
        maps.host_levels[:, [cells.ROWS, cells.COLUMNS]].prod(axis=1).sum(),
    )
    yield (
        "cells, a photo",
        lambda: cells.cell_maps(pyramid, levels),
        count,
        moved,
        GRADIENT * seen + VOTE * voted,
    )
    scoring = proposer.filters, proposer.biases, proposer.threshold
    # The CPU multiplies bytes, four in the place of one float.
    products = 2 * proposer.filters.size * windows / (4 if device == "cpu" else 1)
    yield "scan, a photo", lambda: scan(maps, *scoring), count, maps.planes.nbytes, products

    faces = 6 * count
    owners = xp.asarray(rng.integers(0, count, faces))
    places = xp.asarray(
        rng.uniform([100, 100, 60, -0.5], [300, 300, 200, 0.5], (faces, 4)).astype(np.float32)
    )
    samples = faces * 144**2
    yield "crop, 72 px", lambda: crop(pyramid, owners, places, 72, 2, 0.5), faces, 2 * samples, 20 * samples
    many, scores, quotas = places.repeat(40, axis=0), xp.asarray(rng.random(40 * faces)), xp.full(count, 50)
    many[:, :2] += xp.asarray(rng.normal(0, 80, (len(many), 2)).astype(np.float32))
    in_photos = owners.repeat(40)
    yield (
        "suppress, a photo",
        lambda: suppress(in_photos, many, scores, quotas, 0.6),
        count,
        32 * len(many),
        600 * len(many),
    )

    patches = xp.asarray(as_patches(photos)).repeat(32, axis=0)
    yield (
        "hog, 120 px",
        lambda: hogpose.hog(patches),
        len(patches),
        patches.nbytes,
        (GRADIENT + VOTE) * patches.size,
    )
    small, large = (crop(pyramid, owners, places, size, 2, 1) for size in (34, 128))
    yield "lgo, 34 px", lambda: lgo(small, LgoSpec()), faces, small.nbytes, (GRADIENT + 16) * small.size
    yield "laplacian, 128 px", lambda: laplacian(large, LaplacianSpec()), faces, large.nbytes, 58 * large.size
    layer, grids = model.estimator.regressor.layers[2], xp.ones((faces, 8 * 8 * 64), np.float32)
    yield (
        "layer, 3×3×64 to 96 on 8×8",
        lambda: apply(layer, grids, 8, True),
        faces,
        grids.nbytes,
        72 * layer.weights.size * faces,
    )

    depth = [
        xp.asarray(np.kron(rng.integers(800, 3000, (6, 8)), np.ones((80, 80))).astype(np.uint16))
    ] * count
    rigs, shapes = (
        np.tile([1 / 575, 0, -0.55, 0, 1 / 575, -0.42, 0, 0, 1, -24, 0, 0, 520, 520, 320, 240], (count, 1)),
        np.tile((480, 640), (count, 1)),
    )
    registered, readings = reproject(depth, rigs, shapes, device), 480 * 640 * count
    yield (
        "reproject, 640×480",
        lambda: reproject(depth, rigs, shapes, device),
        count,
        6 * readings,
        24 * readings,
    )
    yield "sites, 640×480", lambda: sites(registered), count, 4 * readings, 5 * readings


def figures(options):
    device, xp = options.device, array_module(options.device)
    with threadpool_limits(1):
        bandwidth, arithmetic = _rates(xp, device)
        yield "memory, GB a second", bandwidth / 1e9
        yield "float32 operations, billions a second", arithmetic / 1e9
        for name, call, count, moved, operations in _cases(
            xp, device, read_photos(options.photos, PHOTOS[device])
        ):
            (took,), floor = (
                seconds(call, repeats=15, device=device),
                max(moved / bandwidth, operations / arithmetic),
            )
            yield f"{name}: µs", 1e6 * took / count
            yield f"{name}: times its floor of {1e6 * floor / count:.3g} µs", took / floor
