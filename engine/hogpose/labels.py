"""Images of one face each, with what is known of that face."""

from dataclasses import dataclass

from hogpose_kernels.devices import HostArray


@dataclass(frozen=True)
class LabelledFaces:
    images: HostArray
    """uint8 `(n, h, w)`."""
    angles: HostArray
    """`(n, 3)` yaw, pitch and roll in degrees."""
    windows: HostArray
    """`(n, 4)`: each face's own window."""
    landmarks: HostArray
    """`(n, 68, 2)` in pixels, hidden ones too."""
    subjects: HostArray
    """`(n,)` integers, equal for images of one person."""
    photographed: HostArray
    """`(n,)`: true for a photo in its own pose, false for a render."""
