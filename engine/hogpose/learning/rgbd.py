"""The method of Saeed, Al-Hamadi and Handrich, and its settings. docs/rgbd.md describes them."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from hogpose.detection.detector import Detector
from hogpose.estimation import Estimator
from hogpose.labels import Labels
from hogpose.learning.adjustable import Adjustable
from hogpose.learning.examples import Jitter, is_held_out
from hogpose.learning.forecast import error_weights
from hogpose.learning.lessons import FEW_FACES, predicted
from hogpose.learning.looks import NoseLook
from hogpose.learning.mixtures import fit_mixture, one_from_each_cube
from hogpose.learning.projection import fit_projection
from hogpose.learning.sightings import Sightings
from hogpose.learning.space import MOST_EXACT, Space
from hogpose.learning.svr import SvrSettings, fit_machine
from hogpose.models.model import Model
from hogpose.regressors.projected import Projected
from hogpose.regressors.svr import KernelMachine
from hogpose.rgbd.relief import NoseDescriptor
from hogpose.rgbd.spotting import Appearance, Spotter
from hogpose.settings import SettingError
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import HogSpec

_HOG = HogSpec(cell=20, block=2, bins=8, signed=True, gamma=0.5)
_POSE_PX, _SMALL_CELL = 160, 8
_BETWEEN_SITES, _OFF_THE_PEAK = (
    Jitter(shift=0.035, scale=0.02, turn=0),
    Jitter(shift=0.025, scale=0.01, turn=0),
)
_WIDTHS_MM, _MOST_COMPONENTS = (60, 400), 64
_FEW_PEOPLE, _MOST_COMPACT = 100, 12_000
_LEAST_SPREAD = 20.0
"""Of log likelihoods. One person in one room varies less than people do."""


@dataclass(frozen=True)
class DepthMethod(Adjustable):
    name: str = "rgbd"
    components: int = 5
    width: float = 150.0
    spot_grey: bool = True
    spot_depth: bool = False
    ratio: bool = True
    aligned: bool = True
    c: float = 400.0
    gamma: float = 0.2
    epsilon: float = 2.0
    compact: bool = False
    samples: int | None = None

    def __post_init__(self) -> None:
        self.check_positive()
        if not _WIDTHS_MM[0] <= self.width <= _WIDTHS_MM[1] or self.components > _MOST_COMPONENTS:
            raise SettingError(
                f"width must be from {_WIDTHS_MM[0]} to {_WIDTHS_MM[1]} mm, and components at most "
                f"{_MOST_COMPONENTS}"
            )
        if not (self.spot_grey or self.spot_depth):
            raise SettingError("spotting needs spot_grey, spot_depth or both")

    def _spotting(self, cell: int, grey: bool, depth: bool) -> NoseDescriptor:
        return NoseDescriptor(5 * cell, 1, replace(_HOG, cell=cell), 1.0, self.width, grey, depth)

    @property
    def search(self) -> NoseDescriptor:
        return self._spotting(_SMALL_CELL if self.compact else _HOG.cell, self.spot_grey, self.spot_depth)

    @property
    def check(self) -> NoseDescriptor:
        return self._spotting(_SMALL_CELL, True, True)

    @property
    def look(self) -> NoseLook:
        descriptor = NoseDescriptor(_POSE_PX, 1, _HOG, 1.0, self.width)
        return (
            NoseLook(descriptor, True)
            if self.aligned
            else NoseLook(descriptor, jitter=_OFF_THE_PEAK, at="label")
        )

    @property
    def looks(self) -> tuple[NoseLook, ...]:
        return self.look, *spotting_looks(self.search), *spotting_looks(self.check)


def spotting_looks(descriptor: NoseDescriptor) -> tuple[NoseLook, NoseLook]:
    """Return the look of faces, and that of other windows."""
    return NoseLook(descriptor, jitter=_BETWEEN_SITES, at="label"), NoseLook(descriptor, at="elsewhere")


def _fit_regressor(
    method: DepthMethod, descriptors: HostArray, angles: HostArray, device: str
) -> KernelMachine | Projected:
    space = Space(descriptors, device)
    if method.compact:
        basis, weights = fit_projection(space, angles)
        space = Space(descriptors @ basis, device, weights)
    rows = np.sort(
        np.random.default_rng(0).permutation(len(angles))[: _MOST_COMPACT if method.compact else MOST_EXACT]
    )
    # The paper's C is for targets in degrees, and so is ε.
    settings = [
        SvrSettings(method.c / spread, method.gamma / space.length, 1, method.epsilon / spread)
        for spread in angles[rows].std(axis=0).clip(1).tolist()
    ]
    machine = fit_machine(space, rows, angles[rows], settings)
    return Projected(basis, machine) if method.compact else machine


class DepthLesson:
    """Fits to some rows of the sightings, whose labels these are. Methods share what mixtures they can."""

    def __init__(self, seen: Sightings, labels: Labels, rows: HostArray, device: str) -> None:
        self._seen, self._labels, self._rows, self._device = seen, labels, rows, device
        self.appearance = cache(self._appearance)

    def _usable(self, look: NoseLook) -> HostArray:
        return self._rows[~np.isnan(self._seen.described[look].descriptors[self._rows, 0])]

    def _appearance(self, descriptor: NoseDescriptor, components: int, ratio: bool) -> Appearance:
        looks = spotting_looks(descriptor)
        (at_noses, elsewhere), rows = (
            (self._seen.described[own].descriptors for own in looks),
            self._usable(looks[0]),
        )
        held_out = is_held_out(self._labels.subjects[rows])
        taught = rows[~held_out]
        faces = fit_mixture(at_noses[taught[one_from_each_cube(self._labels[taught])]], components)
        appearance = Appearance(
            descriptor, faces, fit_mixture(elsewhere[taught], components) if ratio else None
        )
        scores = appearance.score(at_noses[rows[held_out]])
        return replace(
            appearance, usual=float(np.median(scores)), spread=float(max(scores.std(), _LEAST_SPREAD))
        )

    def _estimator(self, method: DepthMethod) -> Estimator:
        seen, labels, rows = self._seen, self._labels, self._usable(method.look)
        described, rows = seen.described[method.look], rows[labels.have_angles[rows]]
        angles, held_out = described.to_window(seen.rotations(labels)), is_held_out(labels.subjects[rows])
        taught, tried = rows[~held_out], rows[held_out]
        regressor = _fit_regressor(method, described.descriptors[taught], angles[taught], self._device)
        weights = error_weights(
            seen.faces[tried], predicted(regressor, described[tried]), labels.angles[tried]
        )
        if len(rows) < FEW_FACES or len(np.unique(labels.subjects[rows])) < _FEW_PEOPLE:
            regressor = _fit_regressor(method, described.descriptors[rows], angles[rows], self._device)
        known = tuple(labels[rows].known.tolist())
        return Estimator(method.look.descriptor, regressor, method.look.one_sided, weights, known)

    def model(self, method: DepthMethod, detector: Detector, provenance: Mapping[str, Any]) -> Model:
        search = self.appearance(method.search, method.components, method.ratio)
        spotter = Spotter(search, self.appearance(method.check, method.components, True), method.aligned)
        return Model(detector, self._estimator(method), provenance, spotter)
