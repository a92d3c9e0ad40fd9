import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hogpose_kernels import sites as definition
from hogpose_kernels.devices import to_host
from hogpose_kernels.reproject import reproject
from hogpose_kernels.sites import sites


def rig(turn=(0, 0, 0), shift=(0, 0, 0), focal=100):
    rays = np.array([[0.01, 0, -0.4], [0, 0.01, -0.3], [0, 0, 1]])
    return [
        *(Rotation.from_rotvec(turn).as_matrix() @ rays).ravel(),
        *shift,
        focal,
        focal,
        0.4 * focal,
        0.3 * focal,
    ]


def reference(readings, numbers, shape):
    y, x = np.indices(readings.shape) + 0.5
    points = np.stack([x, y, np.ones_like(x)], -1) @ np.reshape(numbers[:9], (3, 3)).T * readings[..., None]
    points = (points + numbers[9:12])[readings > 0]
    u, v = np.floor(points[:, :2] / points[:, 2:] * numbers[12:14] + numbers[14:]).astype(int).T
    seen, values = (u >= 0) & (u < shape[1]) & (v >= 0) & (v < shape[0]), np.full(shape, np.inf)
    np.minimum.at(values, (v[seen], u[seen]), points[seen, 2])
    return values.ravel()


@pytest.mark.parametrize("dtype", [np.uint16, np.float32])
def test_maps_follow_the_definition(device, rng, dtype):
    readings = [
        (rng.integers(500, 2000, shape) * (rng.random(shape) < 0.8)).astype(dtype)
        for shape in ((60, 80), (1, 3), (33, 17))
    ]
    rigs, shapes = (
        np.array([rig((0.02, -0.03, 0.1), (-25, 4, 9), 80), rig(), rig(shift=(30, 0, 0))]),
        [(50, 61), (2, 2), (40, 9)],
    )
    maps = reproject(readings, rigs, np.array(shapes), device)
    expected = np.concatenate([reference(*own) for own in zip(readings, rigs, shapes, strict=True)])
    # Rounding may put a point in the next pixel.
    assert np.isclose(to_host(maps.values), expected, rtol=1e-5).mean() > 0.998


def test_what_is_no_positive_number_is_a_hole(device):
    readings = np.array([[np.nan, np.inf, -5, 0, 700, -np.inf]], np.float32)
    maps = reproject([readings], np.array([rig()]), np.array([(1, 6)]), device)
    assert to_host(maps.values).tolist() == [np.inf] * 4 + [700, np.inf]


def found(scene, device):
    maps = reproject([scene[:5, :7], scene], np.array([rig()] * 2), np.array([(3, 7), scene.shape]), device)
    frames, points = map(to_host, sites(maps))
    assert (frames == 1).all()
    return points[:, :2] / points[:, 2:] * 100 + [40, 30], points[:, 2]


def test_sites_are_on_what_has_the_size_of_a_head(device):
    scene = np.full((120, 160), 2000, np.uint16)
    scene[40:64, 60:80] = 1000
    pixels, depths = found(scene, device)
    near = pixels[depths == 1000]
    assert sorted(map(tuple, near.round())) == [(x, y) for x in range(62, 80, 4) for y in range(42, 64, 4)]
    # Only in the corners of the frame is most of a ring off the wall.
    assert (np.abs(pixels[depths != 1000] - [80, 60]) > [68, 48]).all()


@given(st.floats(-8, 8), st.floats(-8, 8), st.integers(0, 160))
def test_a_plane_and_a_straight_edge_have_no_sites(across, down, edge):
    y, x = np.indices((120, 160))
    scene = (1 / (1e-3 + (across * (x - 80) + down * (y - 60)) * 5e-7) * np.where(x < edge, 1, 0)).astype(
        np.float32
    )
    pixels, depths = found(scene, "cpu")
    reach = definition.RING_MM * 100 / depths[:, None]
    clear_of_the_frame = ((pixels > reach) & (pixels < [160, 120] - reach)).all(axis=1)
    assert not (clear_of_the_frame & (np.abs(pixels[:, 0] - edge) > reach[:, 0])).any()
    assert not (clear_of_the_frame & (max(abs(across), abs(down)) < 3)).any()
