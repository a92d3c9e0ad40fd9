"""Whether each CUDA kernel gives what the CPU's gives, on one seeded batch of odd sizes."""

from dataclasses import dataclass

import numpy as np

from hogpose_kernels.cells import cell_maps
from hogpose_kernels.crop import crop
from hogpose_kernels.devices import HostArray, array_module, to_host
from hogpose_kernels.hog import HogSpec, hog
from hogpose_kernels.laplacian import LaplacianSpec, laplacian
from hogpose_kernels.layer import Layer, apply
from hogpose_kernels.lgo import LgoSpec, lgo
from hogpose_kernels.pyramid import build_pyramid
from hogpose_kernels.reproject import reproject
from hogpose_kernels.scan import FILTERS_SHAPE, VIEWS, scan
from hogpose_kernels.sites import sites
from hogpose_kernels.suppress import suppress

_TOLERANCES = {
    "pyramid": 0,
    "crop": 1e-4,
    "hog": 1e-4,
    "lgo": 1e-4,
    "laplacian": 1e-5,
    "cells": 1e-4,
    "scan": 1e-3,
    "suppress": 0,
    "layer": 1e-3,
    "reproject": 1e-2,
    "sites": 1e-2,
}


@dataclass(frozen=True)
class Agreement:
    kernel: str
    difference: float
    """The largest, in the units of the kernel's result."""

    @property
    def holds(self) -> bool:
        return self.difference <= _TOLERANCES[self.kernel]


def _results(device: str) -> dict[str, HostArray]:
    xp, rng = array_module(device), np.random.default_rng(0)
    pyramid = build_pyramid(
        [rng.integers(0, 256, shape, np.uint8) for shape in ((131, 157), (61, 43))], device
    )
    photos = xp.asarray(rng.integers(0, 2, 40))
    windows = xp.asarray(rng.uniform([0, 0, 20, -3], [130, 130, 150, 3], (40, 4)).astype(np.float32))
    maps = cell_maps(pyramid, np.array([(0, 0, 5), (0, 1, 4), (1, 0, 6)]))
    filters, biases = (xp.asarray(rng.standard_normal(shape, np.float32)) for shape in (FILTERS_SHAPE, VIEWS))
    grids = xp.asarray(rng.random((5, 9 * 192), np.float32))
    kept = suppress(photos, windows, xp.asarray(rng.random(40)), xp.full(2, 10), 0.3)
    # No point falls near the edge of a pixel, where rounding would decide.
    readings = [
        np.kron(rng.integers(0, 4, shape) * 450, np.ones((9, 9))).astype(np.uint16)
        for shape in ((7, 9), (5, 4))
    ]
    rig = [1 / 64, 0, -0.5, 0, 1 / 64, -0.5, 0, 0, 1, 0, 0, 0.5, 64, 64, 33.25, 30.125]
    depth = reproject(readings, np.array([rig, rig]), np.array([(60, 83), (47, 35)]), device)
    results = {
        "pyramid": pyramid.pixels,
        "crop": crop(pyramid, photos, windows, 24, 2, 0.5),
        "hog": hog(xp.asarray(rng.integers(0, 256, (3, 120, 120), np.uint8)), HogSpec()),
        "lgo": lgo(xp.asarray(rng.random((3, 34, 34), np.float32)), LgoSpec()),
        "laplacian": laplacian(xp.asarray(rng.random((2, 40, 40), np.float32)), LaplacianSpec()),
        "cells": maps.planes,
        "scan": scan(maps, filters, biases, 0)[0].clip(-1e9, 1e9),
        "suppress": kept,
        "layer": apply(Layer(filters.reshape(4 * 192, VIEWS), biases, 2, 1), grids, 3, True),
        "reproject": depth.values.clip(0, 1e9),
        "sites": sites(depth)[1],
    }
    return {name: to_host(result).astype(np.float64) for name, result in results.items()}


def compare_kernels() -> list[Agreement]:
    cpu, cuda = _results("cpu"), _results("cuda")
    return [
        Agreement(
            name,
            float(np.abs(cpu[name] - cuda[name]).max()) if cpu[name].shape == cuda[name].shape else np.inf,
        )
        for name in _TOLERANCES
    ]
