"""Fitting the proposer: a linear SVM for each view, on hard negatives mined in rounds."""

import logging
from dataclasses import replace
from functools import partial

import numpy as np

from hogpose.detection.proposals import CELL_SIZES, Proposer, locate, plan_levels
from hogpose.geometry.rotations import degrees_between, from_angles, turned, twist
from hogpose.learning.examples import Examples, Jitter, TrainingError
from hogpose.learning.libraries import linear_svm, side_by_side
from hogpose.learning.negatives import NegativeScenes, smallest_faces
from hogpose_kernels import cells
from hogpose_kernels.cells import CellMaps, cell_maps
from hogpose_kernels.crop import crop
from hogpose_kernels.devices import HostArray
from hogpose_kernels.pyramid import build_pyramid
from hogpose_kernels.scan import FILTERS_SHAPE, SPAN

_log = logging.getLogger(__name__)

_VIEWS = from_angles(
    np.array(
        [(0, -5, 0), (0, 30, 0), (0, 0, 32), (0, 0, -32), (38, 0, 0), (-38, 0, 0), (72, 5, 0), (-72, 5, 0)],
        np.float32,
    )
)
_VIEW_REACH = 36
"""Degrees from a view, beyond which a face would only blur its filter."""
_GRID_JITTER = Jitter(shift=0.035, scale=0.07, turn=0)
"""As far as a face lies from the nearest window of the nearest level."""
_BORDER = 2
"""Cells cropped around a window, so that its outer cells are voted and normalised as in a photo."""
_ROUNDS, _BATCHES_PER_ROUND = 4, 60
_PEAKS_PER_SCENE = 120
_C = 0.1
_FEWEST_FACES = 1000
"""Of a view, to fit a better filter than one that exists."""


def _windows_at(maps: CellMaps, positions: HostArray) -> HostArray:
    """Return the values of the windows at some positions, in the order of a filter."""
    pitches = maps.levels_at(positions)[:, cells.PITCH]
    steps = np.arange(SPAN)
    indices = positions[:, None, None] + pitches[:, None, None] * steps[:, None] + steps
    return maps.planes[:, indices].transpose(1, 0, 2, 3).reshape(len(positions), cells.BINS * SPAN**2)


def _positives(examples: Examples, count: int, rng: np.random.Generator) -> tuple[HostArray, HostArray]:
    """Return the values and the view of faces seen through upright windows, with some extra roll."""
    chosen = rng.choice(examples.training, count)
    windows = _GRID_JITTER.apply(examples.windows[chosen], rng)
    windows[:, 2] *= 1 + 2 * _BORDER / SPAN
    windows[:, 3] = rng.normal(0, 0.45, count) * (rng.random(count) < 0.4)
    distances = degrees_between(turned(examples.rotations[chosen], -windows[:, 3])[:, None], _VIEWS)
    values, views = [], []
    for cell, part in zip(
        CELL_SIZES, np.array_split(np.flatnonzero(distances.min(axis=1) < _VIEW_REACH), 3), strict=True
    ):
        patches = crop(examples.pyramid, chosen[part], windows[part], cell * (SPAN + 2 * _BORDER), 2, gamma=1)
        pyramid = build_pyramid((patches * 255).round().astype(np.uint8), "cpu")
        maps = cell_maps(pyramid, np.array([(photo, 0, cell) for photo in range(len(part))]).reshape(-1, 3))
        inset = (cells.MARGIN + _BORDER) * (maps.levels[:, cells.PITCH] + 1)
        values.append(_windows_at(maps, maps.levels[:, cells.START] + inset))
        views.append(distances[part].argmin(axis=1))
    return np.concatenate(values), np.concatenate(views)


def _hard_negatives(
    proposer: Proposer, scenes: NegativeScenes, round_: int, count: int, rng: np.random.Generator
) -> tuple[HostArray, float]:
    """Return `count` of the proposer's false peaks, and the score that leaves enough peaks in a scene."""
    batches = list(scenes.batches())[round_ :: _ROUNDS + 1][:_BATCHES_PER_ROUND]
    values, floors, share = [], [], max(count // len(batches), 1)
    for start, batch in batches:
        maps = cell_maps(batch, plan_levels(batch.shapes, smallest_faces(batch)))
        positions, scores, _ = proposer.peaks(maps)
        photos, windows = locate(maps, positions)
        wrong = np.flatnonzero(scenes.misses(start + photos, windows))
        worst = wrong[np.argsort(-scores[wrong])][: _PEAKS_PER_SCENE * len(batch.shapes)]
        floors.append(scores[worst[-1]])
        # The first filters are noise, so their worst mistakes teach no more than any other window.
        pool = worst[: len(worst) // 4 + 1] if round_ else wrong
        values.append(_windows_at(maps, positions[rng.permutation(pool)[:share]]))
    return np.concatenate(values), float(np.mean(floors))


def _fit_view(positives: HostArray, negatives: HostArray, device: str) -> HostArray:
    labels = np.arange(len(positives) + len(negatives)) < len(positives)
    return np.append(*linear_svm(np.concatenate([positives, negatives]), labels, _C, device))


def fit_proposer(
    examples: Examples,
    scenes: NegativeScenes,
    count: int,
    rng: np.random.Generator,
    device: str,
    start: Proposer | None,
) -> Proposer:
    """Fit the filters on about `count` faces and as many negatives. A rare view keeps that of `start`."""
    positives, views = _positives(examples, count, rng)
    faces = np.bincount(views, minlength=len(_VIEWS)) * min(len(examples.training) / count, 1)
    fitted = np.flatnonzero(faces > (_FEWEST_FACES if start else 0))
    if not start and len(fitted) < len(_VIEWS):
        raise TrainingError("the detector needs faces in every view, from frontal to both profiles")
    if start and not len(fitted):
        return start
    noise = rng.standard_normal(FILTERS_SHAPE, np.float32), np.zeros(len(_VIEWS), np.float32)
    proposer, negatives = replace(start or Proposer(*noise, twist(_VIEWS), 0), threshold=-np.inf), []
    weights = np.vstack([proposer.filters.reshape(-1, len(_VIEWS)), proposer.biases])
    for round_ in range(_ROUNDS):
        negatives.append(_hard_negatives(proposer, scenes, round_, count // (_ROUNDS + 1), rng)[0])
        pool = np.concatenate(negatives)
        _log.info(
            "filters, round %d of %d: %d faces, %d negatives", round_ + 1, _ROUNDS, len(views), len(pool)
        )
        fits = side_by_side(
            partial(_fit_view, negatives=pool, device=device), (positives[views == v] for v in fitted), device
        )
        weights[:, fitted] = np.stack(fits, axis=1)
        proposer = replace(
            proposer, filters=weights[:-1].reshape(FILTERS_SHAPE).copy(), biases=weights[-1].copy()
        )
    return replace(proposer, threshold=_hard_negatives(proposer, scenes, _ROUNDS, 1, rng)[1])
