"""Stage 3: a network scores a window, and moves it onto the face that it holds."""

from dataclasses import dataclass, fields

from hogpose.descriptors import Descriptor
from hogpose.geometry.rotations import turned, twist
from hogpose.geometry.windows import moved, to_photo
from hogpose.regressors.network import Network
from hogpose_kernels.devices import Array, namespace, to_host
from hogpose_kernels.pyramid import Pyramid

ROTATION, MOVE, EYES, LOGIT, DOUBT = slice(0, 9), slice(9, 12), slice(12, 16), 16, 17
"""The network's outputs, all in the frame of the window that it was shown."""
OUTPUTS = 18


@dataclass(frozen=True)
class Faces:
    """What alignment knows of some faces, in pixels of their photos."""

    photos: Array
    windows: Array
    logits: Array
    rotations: Array
    """`(n, 3, 3)`, as regressed: close to rotations, but not projected onto them."""
    eyes: Array
    """`(n, 2, 2)`: the subject's left, then right."""
    doubts: Array
    """The network's forecast of its own error in rotation, in no fixed unit."""

    def __getitem__(self, rows: Array) -> "Faces":
        return Faces(*(getattr(self, field.name)[rows] for field in fields(self)))

    def on_host(self) -> "Faces":
        return Faces(*(to_host(getattr(self, field.name)) for field in fields(self)))


@dataclass(frozen=True)
class Aligner:
    descriptor: Descriptor
    network: Network

    def align(self, pyramid: Pyramid, photos: Array, windows: Array) -> Faces:
        xp = namespace(windows)
        outputs = self.descriptor.over_windows(
            lambda patches: self.network.predict(self.descriptor.describe(patches)), pyramid, photos, windows
        )
        rotations = outputs[:, ROTATION].reshape(len(outputs), 3, 3)
        moves = xp.concatenate([outputs[:, MOVE].clip(-0.5, 0.5), twist(rotations)[:, None]], axis=1)
        return Faces(
            photos=photos,
            windows=moved(windows, moves),
            logits=outputs[:, LOGIT],
            rotations=turned(rotations, windows[:, 3]),
            eyes=to_photo(windows, outputs[:, EYES].reshape(len(outputs), 2, 2)),
            doubts=xp.exp(outputs[:, DOUBT]),
        )
