"""The experiments on backgrounds, light and the window's place: sections 5.6 and 5.8.2 of the thesis."""

from dataclasses import replace
from itertools import product

import numpy as np

from hogpose.learning.methods import Method
from hogpose.rendering.grid import Grid
from hogpose_jobs.studies.laboratory import Laboratory, Rows, angles_of, figures
from hogpose_jobs.studies.tuning import cross_validate

_METHOD = Method("hog-svr")
_LOOK = _METHOD.look
_LIGHTS = tuple(range(-90, 91, 15))
_SHIFTS = (-15, -10, -5, 0, 5, 10, 15)
_WINDOW_PX = 190
"""The side of an aligned window, at 60 px between the eyes."""


def backgrounds(lab: Laboratory) -> Rows:
    """Backgrounds in training, tried on a mixture"""
    test = lab.third(lab.test)
    trainings = {kind: lab.variant(kind, Grid(kind)) for kind in ("plain", "photos")} | {
        "mixed": lab.third(lab.training)
    }
    tried = lab.bench.sight(test, [_LOOK])
    return {kind: figures(lab.fit(_METHOD, own), _LOOK, tried, test) for kind, own in trainings.items()}


def lighting(lab: Laboratory) -> Rows:
    """Error in the yaw of frontal faces, as a lamp goes round them"""
    test = lab.rendered("lamp", Grid(lights=_LIGHTS, pitches=(0,), yaws=(0,)), held_out=True)
    trainings = {
        "one light": lab.variant("one-light", Grid(lights=(0,))),
        "three lights": lab.third(lab.training),
    }
    tried = lab.bench.sight(test, [_LOOK])
    errors = {
        f"trained with {name}": np.abs(angles_of(lab.fit(_METHOD, own), _LOOK, tried)[:, 0])
        .reshape(-1, len(_LIGHTS))
        .mean(axis=0)
        for name, own in trainings.items()
    }
    return {
        f"{light}°": {name: float(own[n]) for name, own in errors.items()} for n, light in enumerate(_LIGHTS)
    }


def misplacement(lab: Laboratory) -> Rows:
    """Frontal faces in a misplaced window, as it is and after alignment"""
    frontal = lab.test.take(np.count_nonzero(lab.test.labels.angles, axis=1) == 0)
    regressor, rows = lab.fit(_METHOD, lab.third(lab.training)), {}
    shifts = {
        f"{name} {pixels:+} px": np.multiply(axis, pixels)
        for (name, axis), pixels in product({"x": (1, 0), "y": (0, 1)}.items(), _SHIFTS)
    }
    looks = {name: replace(_LOOK, shift=tuple(shift / _WINDOW_PX)) for name, shift in shifts.items()}
    shifted = lab.bench.sight(frontal, list(looks.values()))
    for name, shift in shifts.items():
        realigned = lab.bench.sight(frontal.with_boxes(frontal.boxes + np.append(shift, [0, 0])), [_LOOK])
        rows[name] = figures(regressor, looks[name], shifted, frontal)
        rows[name] |= {
            f"{angle}, aligned": own for angle, own in figures(regressor, _LOOK, realigned, frontal).items()
        }
    return rows


def placement(lab: Laboratory) -> Rows:
    """Fixed against detected windows on Pointing'04, with five folds by person"""
    dataset = lab.photos("Pointing04")
    unaligned = replace(lab.bench, settings=replace(lab.bench.settings, align=False))
    cases = {
        "one fixed window": (
            unaligned,
            dataset.with_boxes(np.tile(dataset.boxes.mean(axis=0), (len(dataset.inputs), 1))),
        ),
        "the labelled box": (unaligned, dataset),
        "the labelled box, aligned": (lab.bench, dataset),
        "detected": (lab.bench, dataset.with_boxes(None)),
    }
    rows: Rows = {}
    for name, (bench, own) in cases.items():
        scores, missed = cross_validate(bench, own, [_METHOD], 5)
        rows[name] = {"yaw": scores[_METHOD]["yaw"], "pitch": scores[_METHOD]["pitch"], "missed": missed}
    return rows
