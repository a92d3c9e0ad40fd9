"""The methods of Straka's thesis (2009), and their settings. Its own are the defaults."""

from dataclasses import dataclass, fields
from math import prod

import numpy as np

from hogpose.descriptors import Descriptor
from hogpose.learning.adjustable import Adjustable
from hogpose.learning.eigenmaps import ManifoldSettings
from hogpose.learning.examples import Jitter
from hogpose.learning.looks import Look
from hogpose.learning.svr import SvrSettings
from hogpose.settings import SettingError
from hogpose_kernels.devices import HostArray
from hogpose_kernels.hog import HogSpec
from hogpose_kernels.laplacian import LaplacianSpec
from hogpose_kernels.lgo import LgoSpec

NAMES = ("hog-svr", "lgo-svr", "manifold", "hybrid")
WINDOW_PX, _WINDOW_ZOOM = 120, 0.63
"""The thesis's window is two eye distances wide: 126 mm of the aligned window's 200."""
_THESIS_LENGTH = 576
_MOST_VALUES = 20_000

_TABLE_5_1 = (SvrSettings(16, 2**-10, 2**-5), SvrSettings(8, 2**-9, 2**-5), SvrSettings(8, 2**-9, 2**-5))
"""The thesis has no roll, which takes the settings of pitch."""
_OFF_MANIFOLD = (SvrSettings(4, 0.5 / _THESIS_LENGTH, 0.01),) * 3
_LGO_EPSILON = 0.1
_LEAST_SUPPORTS = 100
"""ν is a share of the samples, and of a small set the thesis's share is too few to fit anything."""
_COMPACT_JITTER = Jitter(shift=0.005, scale=0.01, turn=0.06)

_HOG, _EMBEDDED = ("hog-svr", "hybrid"), ("manifold", "hybrid")
_APPLIES_TO = {
    **dict.fromkeys(("block", "signed", "tone"), _HOG),
    **dict.fromkeys(("cell", "bins"), (*_HOG, "lgo-svr")),
    **dict.fromkeys(("neighbours", "dimensions", "biased", "spread"), _EMBEDDED),
    "sigma": ("manifold",),
}


@dataclass(frozen=True)
class Method(Adjustable):
    """docs/training.md describes the settings. None stands for the method's own default."""

    window: float = WINDOW_PX
    cell: int | None = None
    block: int = 4
    bins: int | None = None
    signed: bool = False
    tone: float = 0.2
    sigma: float = 1.0
    centre: float | None = None
    c: float | None = None
    gamma: float | None = None
    nu: float | None = None
    epsilon: float | None = None
    joint: bool = False
    neighbours: int = 50
    dimensions: int = 50
    biased: bool = True
    spread: float | None = None
    classifier: bool = False
    samples: int | None = None
    compact: bool = False

    def __post_init__(self) -> None:
        if self.name not in NAMES:
            raise SettingError(f"the method must be one of {', '.join(NAMES)}, not {self.name!r}")
        for field in fields(self)[1:]:
            value = getattr(self, field.name)
            if value != field.default and self.name not in _APPLIES_TO.get(field.name, NAMES):
                raise SettingError(f"{self.name} has no setting {field.name}")
        self.check_positive()
        if (self.nu or 0) > 1 or (self.nu and self.epsilon):
            raise SettingError("nu must be at most 1, and cannot be given with epsilon")
        try:
            if (length := prod(self.descriptor.grid)) > _MOST_VALUES:
                raise ValueError(f"the descriptor would have {length} values, and the most is {_MOST_VALUES}")
        except ValueError as error:
            raise SettingError(str(error)) from error

    @property
    def descriptor(self) -> Descriptor:
        zoom = _WINDOW_ZOOM * self.window / WINDOW_PX
        if self.name == "lgo-svr":
            return Descriptor(34, 2, LgoSpec(self.cell or 8, self.bins or 8), zoom)
        if self.name == "manifold":
            return Descriptor(128, 2, LaplacianSpec(self.sigma), zoom)
        return Descriptor(
            WINDOW_PX, 2, HogSpec(self.cell or 24, self.block, self.bins or 9, self.signed, self.tone), zoom
        )

    @property
    def look(self) -> Look:
        return Look(self.descriptor, one_sided=self.compact, jitter=_COMPACT_JITTER if self.compact else None)

    @property
    def manifold(self) -> ManifoldSettings | None:
        settings = ManifoldSettings(self.neighbours, self.dimensions, self.biased, self.spread)
        return settings if self.name in _EMBEDDED else None

    def svr(self, length: int, samples: int) -> list[SvrSettings]:
        """Return each angle's settings. γ is stated for 576 features, and is scaled to so many."""
        epsilon = self.epsilon or (_LGO_EPSILON if self.name == "lgo-svr" and not self.nu else None)
        least_nu, scale = min(_LEAST_SUPPORTS / samples, 0.5), _THESIS_LENGTH / length
        return [
            SvrSettings(
                self.c or own.c, (self.gamma or own.gamma) * scale, self.nu or max(own.nu, least_nu), epsilon
            )
            for own in (_OFF_MANIFOLD if self.manifold else _TABLE_5_1)
        ]

    def weights(self) -> HostArray | float:
        """Return each feature's weight: a Gaussian of its cell's distance from the window's centre.

        It weights the standardised features. Weighting the gradients instead would be undone by that.
        """
        if self.centre is None:
            return 1
        (side, _, depth), spec = self.descriptor.grid, self.descriptor.spec
        block = spec.block if isinstance(spec, HogSpec) else 1
        cells = side + block - 1
        places = (np.add.outer(np.arange(side), np.arange(block)) + 0.5) / cells - 0.5
        bell = np.exp(-0.5 * (places / self.centre) ** 2)
        weights = np.einsum("ac,bd->abcd", bell, bell).ravel().repeat(depth // block**2)
        return np.maximum(weights / np.sqrt(np.mean(weights**2)), 1e-3)
