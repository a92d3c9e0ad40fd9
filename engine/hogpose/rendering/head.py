"""The morphable head, and its fit to a photo's landmarks. Lengths are millimetres."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, eye_array
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from hogpose.geometry.cameras import FLIP
from hogpose.geometry.windows import CENTRE_MM, WINDOW_MM
from hogpose.rendering.raster import vertex_normals
from hogpose_kernels.devices import HostArray

_MATERIALS = ("M_Face", "M_BackHead", "M_ScleraLeft", "M_ScleraRight")
_IDENTITIES = 30
_EXPRESSIONS = ("jawOpen", "mouthSmile", "mouthPucker", "mouthStretch", "mouthUpperUp", "mouthLowerDown")
_JAW, _INNER_LIPS = slice(0, 17), slice(60, 68)
_DETAIL_MM = 3.5
_WARP_REACH_MM = 22.0


@dataclass(frozen=True)
class FacePhoto:
    image: HostArray
    rotation: HostArray
    landmarks: HostArray
    """`(68, 3)` in pixels, z away from the camera."""


@dataclass(frozen=True)
class Fit:
    """A head's shape, and the parallel projection that lays it over a photo."""

    vertices: HostArray
    projection: HostArray
    """`(2, 4)`, from head coordinates to pixels."""

    def project(self, points: HostArray) -> HostArray:
        return points @ self.projection[:, :3].T + self.projection[:, 3]


def _simplified(vertices: HostArray, triangles: HostArray, pinned: HostArray) -> tuple[HostArray, HostArray]:
    """Merge vertices that share a small cube; return those that remain and their triangles."""
    used, corners = np.unique(triangles, return_inverse=True)
    cubes = np.column_stack([np.round(vertices[used] / _DETAIL_MM), np.isin(used, pinned) * (used + 1)])
    _, first, merged = np.unique(cubes, axis=0, return_index=True, return_inverse=True)
    corners = merged.ravel()[corners.reshape(-1, 3)]
    return used[first], corners[(corners != np.roll(corners, 1, axis=1)).all(axis=1)].astype(np.int32)


class Head:
    """The skin and eyes of the model, with a lid over the mouth in place of teeth."""

    def __init__(self, arrays: Mapping[str, HostArray]) -> None:
        materials = np.flatnonzero(np.isin(arrays["material_names"], _MATERIALS))
        skin = arrays["triangles"][np.isin(arrays["triangle_material"], materials)]
        lips = arrays["landmarks68"][_INNER_LIPS]
        lid = lips[[[0, 7, 1], [1, 7, 6], [1, 6, 2], [2, 6, 5], [2, 5, 3], [3, 5, 4]]]
        used, self.triangles = _simplified(
            arrays["neutral"], np.concatenate([skin, lid]), arrays["landmarks68"]
        )
        self.neutral = arrays["neutral"][used]
        self.landmarks = KDTree(self.neutral).query(arrays["neutral"][arrays["landmarks68"]])[1]
        self.opposite = KDTree(self.neutral).query(self.neutral * [-1, 1, 1])[1]
        self.hollowness = self._hollowness()

        wanted = [str(name).startswith(_EXPRESSIONS) for name in arrays["expression_names"]]
        modes = np.concatenate([arrays["identity"][:_IDENTITIES], arrays["expression"][wanted]])[:, used]
        self._landmark_modes = modes[:, self.landmarks].astype(np.float32)
        self._modes = modes.reshape(len(modes), -1).astype(np.float32)
        reach = np.exp(-cdist(self.neutral, self.neutral[self.landmarks], "sqeuclidean") / _WARP_REACH_MM**2)
        self._warp = (reach @ np.linalg.inv(reach[self.landmarks] + 0.05 * np.eye(68))).astype(np.float32)
        self._warp[np.abs(self._warp) < 1e-6] = 0  # subnormal floats are slow

    def _hollowness(self) -> HostArray:
        """How far each vertex lies below its surroundings: it shades ears and nostrils."""
        edges = self.triangles.ravel(), np.roll(self.triangles, 1, axis=1).ravel()
        neighbours = csr_array((np.ones(len(edges[0])), edges), shape=(len(self.neutral),) * 2)
        neighbours = neighbours + neighbours.T + eye_array(len(self.neutral))
        smooth = self.neutral
        for _ in range(8):
            smooth = neighbours @ smooth / neighbours.sum(axis=1)[:, None]
        depth = ((smooth - self.neutral) * vertex_normals(self.neutral, self.triangles)).sum(axis=1)
        return (np.clip(depth / 2, 0, 1) * (self.neutral[:, 1] > -60)).astype(np.float32)

    def _placement(self, landmarks: HostArray) -> tuple[float, HostArray]:
        """The scale and shift that best take the neutral landmarks to these."""
        neutral = self.neutral[self.landmarks]
        centred = neutral - neutral.mean(axis=0)
        scale = float((centred * landmarks).sum() / (centred**2).sum())
        return scale, landmarks.mean(axis=0) - scale * neutral.mean(axis=0)

    def window(self, vertices: HostArray) -> tuple[HostArray, float]:
        """Return the centre and side of the window of a head with this shape."""
        scale, shift = self._placement(vertices[self.landmarks])
        return np.array(CENTRE_MM) * scale + shift, WINDOW_MM * scale

    def _residuals(self, photo: FacePhoto) -> tuple[HostArray, float, HostArray]:
        upright = photo.landmarks * FLIP @ photo.rotation
        scale, shift = self._placement(upright)
        return (upright - shift) / scale - self.neutral[self.landmarks], scale, shift

    def landmark_bias(self, photos: list[FacePhoto]) -> HostArray:
        """Return where the photos' labels put the jaw line, and depth, differently from the model."""
        mean = np.mean([self._residuals(photo)[0] for photo in photos], axis=0)
        bias = mean * [0, 0, 1]
        bias[_JAW] = mean[_JAW]
        return bias

    def fit(self, photo: FacePhoto, bias: HostArray) -> Fit:
        residuals, scale, shift = self._residuals(photo)
        seen = (residuals - bias) @ photo.rotation.T
        trust = np.tile([0.5, 0.5, 0.12], (68, 1))
        trust[_JAW] *= 0.5
        modes = self._landmark_modes @ photo.rotation.T
        design = (modes * trust).reshape(len(modes), -1)
        stiffness = np.where(np.arange(len(modes)) < _IDENTITIES, 1.5, 6.0)
        weights = np.linalg.solve(design @ design.T + np.diag(stiffness), design @ (seen * trust).ravel())
        weights[_IDENTITIES:] = weights[_IDENTITIES:].clip(0, 1)
        # What the modes cannot explain is warped in, so that the texture's eyes land on the mesh's.
        unexplained = (seen - np.tensordot(weights, modes, 1)) * [1, 1, 0]
        unexplained[_JAW] *= 0.5
        vertices = self.neutral + (weights.astype(np.float32) @ self._modes).reshape(-1, 3)
        vertices += self._warp @ (unexplained @ photo.rotation).astype(np.float32)
        to_image = (photo.rotation * FLIP[:, None])[:2]
        return Fit(vertices, np.column_stack([to_image * scale, to_image @ shift]).astype(np.float32))

    def varied(self, vertices: HostArray, rng: np.random.Generator) -> HostArray:
        """Return a relative of this head: a photo from the front says little about a profile."""
        weights = rng.normal(0, 0.7, _IDENTITIES).astype(np.float32)
        stretch = np.exp(rng.normal(0, [0.025, 0.025, 0.04])).astype(np.float32)
        return (vertices + (weights @ self._modes[:_IDENTITIES]).reshape(-1, 3)) * stretch
