"""The thesis's detector (4.5 and 5.8) beside ours: one linear SVM, on a descriptor for each window."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from hogpose.geometry.windows import to_boxes
from hogpose.learning.libraries import linear_svm
from hogpose.learning.methods import Method
from hogpose.metrics import MATCH, box_overlaps
from hogpose.models.model import BOX, stacked
from hogpose_jobs.inputs.photos import read_photo
from hogpose_jobs.studies import plots
from hogpose_jobs.studies.laboratory import Laboratory, Rows
from hogpose_jobs.training.assets import read_backgrounds
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import Pyramid, build_pyramid
from hogpose_kernels.suppress import suppress

_METHOD = Method("hog-svr")
_STEP = 1 / 38
"""Of a window's side: 5 px at 60 px between the eyes."""
_PHOTOS, _C, _OVERLAP = 60, 0.1, 0.3


def _fit(lab: Laboratory) -> Callable[[Pyramid, HostArray], HostArray]:
    """Fit on faces and as many random patches. Return what scores windows in one photo."""
    descriptor, rng = _METHOD.descriptor, np.random.default_rng(0)
    faces = lab.bench.sight(lab.third(lab.training), [_METHOD.look]).described[_METHOD.look].descriptors
    scenes = build_pyramid(read_backgrounds(lab.data / "open/backgrounds"), "cpu")
    photos = rng.integers(len(scenes.shapes), size=len(faces))
    sides = scenes.shapes[photos].min(axis=1) * rng.uniform(0.3, 1.2, len(faces))
    windows = np.column_stack(
        [scenes.shapes[photos, ::-1] * rng.uniform(0.2, 0.8, (len(faces), 2)), sides, 0 * sides]
    )
    patches = descriptor.over_windows(descriptor.describe, scenes, photos, windows)
    weights, bias = linear_svm(
        np.concatenate([faces, patches]), np.arange(2 * len(faces)) < len(faces), _C, lab.device
    )

    def scores(pyramid: Pyramid, windows: HostArray) -> HostArray:
        return descriptor.over_windows(
            lambda own: descriptor.describe(own) @ weights + bias,
            pyramid,
            np.zeros(len(windows), int),
            windows,
        )

    return scores


def _slid(scores: Callable[[Pyramid, HostArray], HostArray], photo: HostArray, side: float) -> HostArray:
    """Search at one scale, which the thesis too is told."""
    reach = side * _METHOD.descriptor.zoom / 2
    y, x = np.meshgrid(*(np.arange(reach, length - reach, side * _STEP) for length in photo.shape))
    windows = np.column_stack([x.ravel(), y.ravel(), np.full(x.size, side), np.zeros(x.size)])
    values = scores(build_pyramid([photo], "cpu"), windows)
    windows, values = windows[values > 0], values[values > 0]
    kept = windows[suppress(np.zeros(len(values), int), windows, values, np.array([len(values)]), _OVERLAP)]
    return to_boxes(kept, np.tile(np.eye(3), (len(kept), 1, 1)))


def _plot_line(
    lab: Laboratory, scores: Callable[[Pyramid, HostArray], HostArray], photo: HostArray, window: HostArray
) -> None:
    pyramid, line = (
        build_pyramid([photo], "cpu"),
        np.tile(window * [1, 1, 1, 0], (photo.shape[1], 1)).astype(np.float32),
    )
    line[:, 0] = np.arange(len(line))
    ours = lab.bench.model.on_cpu.detector.aligner.align(pyramid, np.zeros(len(line), int), line).logits
    figure, ((picture, *curves),) = plots.panels(3)
    picture.imshow(photo, cmap="gray")
    picture.axhline(window[1])
    for axes, values, title in zip(
        curves, (scores(pyramid, line), ours), ("the thesis's filter", "our aligner"), strict=True
    ):
        axes.plot(values)
        axes.axhline(0, color="grey")
        axes.set(title=title, xlabel="the window's centre, px", ylabel="score")
    lab.results.plot("detector-line", figure)


def detector(lab: Laboratory) -> Rows:
    """The thesis's single filter, told each face's size, beside our detector, on Pointing'04"""
    scores, dataset, model = _fit(lab), lab.photos("Pointing04"), lab.bench.model.on_cpu
    dataset = dataset.take(
        np.linspace(0, len(dataset.inputs) - 1, max(round(_PHOTOS * lab.effort), 2)).astype(int)
    )
    photos = [read_photo(Path(own.source)).pixels for own in dataset.inputs]
    windows = lab.bench.sight(dataset).faces.windows
    _plot_line(lab, scores, photos[len(photos) // 2], windows[len(photos) // 2])
    searches: dict[str, Callable[[HostArray, float], HostArray]] = {
        "the thesis's": lambda photo, side: _slid(scores, photo, side),
        "ours": lambda photo, side: stacked(model.annotate(photo), BOX),
    }
    rows: Rows = {}
    for name, search in searches.items():
        started = time.perf_counter()
        found = list(map(search, photos, windows[:, 2]))
        seconds = time.perf_counter() - started
        hits = [
            box_overlaps(own, box[None])[:, 0] >= MATCH for own, box in zip(found, dataset.boxes, strict=True)
        ]
        rows[name] = {
            "found, %": 100 * float(np.mean([own.any() for own in hits])),
            "false alarms a photo": float(np.mean([len(own) - own.any() for own in hits])),
            "ms a photo": 1e3 * seconds / len(photos),
        }
    return rows
