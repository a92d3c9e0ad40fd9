from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.mixture import GaussianMixture

import hogpose
from hogpose import Calibration, Lens
from hogpose.geometry.cameras import distorted, undistorted
from hogpose.images import pictures
from hogpose.labels import Labels
from hogpose.learning.mixtures import one_from_each_cube, truncated
from hogpose.metrics import nose_window_overlaps
from hogpose.models.model import ANGLES, BOX, MEASURES, NOSE, stacked
from hogpose.rgbd.frames import Frames
from hogpose.rgbd.relief import relief
from hogpose_kernels.devices import array_module
from hogpose_kernels.pyramid import build_pyramid

AZURE = (0.52, -2.6, 0.0007, -0.0003, 1.5, 0.40, -2.4, 1.43)


@pytest.fixture(scope="module")
def model():
    return hogpose.load("rgbd", "cpu")


def measured(model, recorded, rows, **options):
    rigs = [Calibration.of(own) for own in recorded.calibrations[rows]]
    return model.annotate(
        recorded.images[rows], **{"depth": recorded.depths[rows], "calibration": rigs} | options
    )


def test_the_shipped_model_finds_noses_and_poses(model, recorded):
    faces = measured(model, recorded, slice(None), max_faces=1)
    rows = faces["image"]
    assert list(faces) == ["image", "face", *MEASURES, *NOSE, "frontal"]
    assert len(set(rows)) == len(rows) > 0.9 * len(recorded.images)
    assert np.median(np.linalg.norm(stacked(faces, NOSE) - recorded.noses[rows], axis=1)) < 12
    errors = stacked(faces, ANGLES) - recorded.angles[rows]
    assert np.abs(errors - errors.mean(axis=0)).mean() < 3.5


@pytest.mark.parametrize("way", ["search", "boxes"])
def test_the_gpu_path_agrees_with_the_cpu(cuda, model, recorded, way):
    options = {"boxes": recorded.boxes[[0, 13]]} if way == "boxes" else {}
    expected = measured(model, recorded, [0, 13], **options)
    depths = array_module(cuda).asarray(recorded.depths[[0, 13]])
    faces = measured(hogpose.load("rgbd", cuda), recorded, [0, 13], depth=depths, **options)
    assert faces["image"].tolist() == expected["image"].tolist() == [0, 1]
    np.testing.assert_allclose(stacked(faces, MEASURES + NOSE), stacked(expected, MEASURES + NOSE), atol=0.1)


def test_two_people_are_found_and_a_photo_of_one_is_not(model, recorded):
    rig = Calibration.of(recorded.calibrations[0])
    maps = Frames.of(
        build_pyramid(recorded.images[:1], "cpu"), pictures(recorded.images[0], None, recorded.depths[0], rig)
    ).maps
    image, depth = recorded.images[0], maps.values.reshape(maps.host_layout[0, 1:])
    depth = cv2.resize(depth, image.shape, interpolation=cv2.INTER_NEAREST_EXACT)
    card = np.where(depth < recorded.noses[0, 2] + 200, recorded.noses[0, 2] + np.arange(256) / 3, np.nan)
    aligned = Calibration(replace(rig.colour, cx=512, cy=128))
    faces = model.annotate(
        np.tile(image, 4), depth=np.hstack([card, depth, depth, 0 * card]), calibration=aligned
    )
    assert sorted(faces["x"] // len(image)) == [1, 2]


def test_a_given_box_without_depth_gets_a_pose_and_no_nose(model, recorded):
    faces = measured(model, recorded, [3], boxes=recorded.boxes[[3]], depth=0 * recorded.depths[[3]])
    assert np.isnan(stacked(faces, NOSE)).all()
    np.testing.assert_array_equal(stacked(faces, BOX), recorded.boxes[[3]])
    assert np.abs(stacked(faces, ANGLES) - recorded.angles[3]).max() < 15


def test_the_unit_and_the_background_make_no_difference(model, recorded):
    expected, rig = measured(model, recorded, [5]), Calibration.of(recorded.calibrations[5])
    metres = np.where(recorded.depths[5] > recorded.noses[5, 2] + 300, np.nan, recorded.depths[5] / 1000)
    faces = model.annotate(recorded.images[5], depth=metres, calibration=replace(rig, unit=1000))
    np.testing.assert_allclose(stacked(faces, ANGLES + NOSE), stacked(expected, ANGLES + NOSE), atol=0.3)


def test_distorted_images_give_the_same_nose(model, recorded):
    rig, bend = Calibration.of(recorded.calibrations[0]), (0.25, -0.1, 0.004, -0.003)

    def bent(image, lens):
        matrix = np.array([[lens.fx, 0, lens.cx], [0, lens.fy, lens.cy], [0, 0, 1]])
        grid = np.stack(np.meshgrid(*[np.arange(256.0)] * 2), -1).reshape(-1, 1, 2)
        ideal = cv2.undistortPoints(grid, matrix, np.array(bend), P=matrix).reshape(256, 256, 2)
        return cv2.remap(image, ideal.astype(np.float32), None, cv2.INTER_NEAREST), replace(
            lens, distortion=bend
        )

    (image, colour), (depth, sensor) = (
        bent(recorded.images[0], rig.colour),
        bent(recorded.depths[0], rig.depth),
    )
    faces = model.annotate(image, depth=depth, calibration=replace(rig, colour=colour, depth=sensor))
    np.testing.assert_allclose(stacked(faces, NOSE), stacked(measured(model, recorded, [0]), NOSE), atol=2.5)


@given(st.integers(0, 2**32 - 1))
def test_holes_leave_no_edges(seed):
    rng, (y, x) = np.random.default_rng(seed), np.indices((120, 120))
    surface = (900 + 0.5 * (x - 60) + 0.004 * (y - 60) ** 2).astype(np.float32)
    holed = surface.copy()
    for left, top, side in zip(*rng.integers(15, 95, (2, 8)), rng.integers(1, 12, 8), strict=True):
        holed[top : top + side, left : left + side] = 0
    given = pictures(
        np.zeros((2, 120, 120), np.uint8), None, [surface, holed], Calibration(Lens(520, 520, 60, 60))
    )
    frames = Frames.of(build_pyramid([own.pixels for own in given], "cpu"), given)
    whole, filled = relief(
        frames, np.arange(2), np.float32([[0, 0, 900]] * 2), np.zeros(2, np.float32), 150, 160
    )
    assert np.abs(np.gradient(filled)).max() < 3 * np.abs(np.gradient(whole)).max()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda depth: depth / 1000, "another unit"),
        (lambda depth: depth * 10.0, "another unit"),
        (lambda depth: depth // 16, "8 bits"),
        (lambda depth: (depth // 16).astype(np.uint8), "only 8 bits"),
        (lambda depth: np.dstack([depth] * 3), "shape"),
        (lambda depth: None, "go together"),
    ],
)
def test_unusable_depth_is_refused(model, recorded, change, message):
    with pytest.raises(ValueError, match=message):
        model.annotate(
            recorded.images[0],
            depth=change(recorded.depths[0]),
            calibration=Calibration.of(recorded.calibrations[0]),
        )
    with pytest.raises(ValueError, match="needs a depth image"):
        model.annotate(recorded.images[0])


@given(st.tuples(*[st.floats(-70, 70)] * 3), st.tuples(st.floats(-1, 1), st.floats(-1, 1)))
def test_camera_axes_go_there_and_back(angles, ray):
    there = hogpose.to_camera_axes(angles, (*ray, 1))
    np.testing.assert_allclose(hogpose.from_camera_axes(there, (*ray, 1)), angles, atol=1e-4)


def test_a_face_that_looks_into_the_lens_is_turned_toward_the_axis():
    right_and_below = hogpose.to_camera_axes(np.zeros((2, 3)), [(1000, 0, 1000), (0, 1, 3**0.5)])
    np.testing.assert_allclose(right_and_below, [(-45, 0, 0), (0, -30, 0)], atol=1e-9)


@given(st.floats(-0.9, 0.9), st.floats(-0.5, 0.5))
def test_distortion_is_opencvs(x, y):
    expected = cv2.projectPoints(np.array([[x, y, 1]]), np.zeros(3), np.zeros(3), np.eye(3), np.array(AZURE))[
        0
    ]
    np.testing.assert_allclose(
        bent := distorted(np.array([x, y]), np.array(AZURE)), expected.ravel(), atol=1e-9
    )
    np.testing.assert_allclose(undistorted(bent, np.array(AZURE)), [x, y], atol=1e-5)


def test_a_mixture_of_full_rank_scores_as_scikit_learns(rng):
    samples = np.vstack([rng.normal(shift, rng.uniform(0.3, 2, 6), (200, 6)) for shift in (-2, 0, 3)])
    fitted = GaussianMixture(3, random_state=0).fit(samples)
    mixture = truncated(fitted.weights_, fitted.means_, fitted.covariances_, 5)
    np.testing.assert_allclose(
        mixture.log_likelihoods(samples.astype(np.float32)), fitted.score_samples(samples), atol=0.3
    )


def test_a_person_gives_one_sample_to_each_cube():
    angles = np.array([(0, 0, 0), (2, -2, 1), (3, 0, 0), (0, 0, 0), (1, 1, np.nan)], float)
    assert one_from_each_cube(Labels(angles, np.array([7, 7, 7, 8, 8]), np.zeros(5))).tolist() == [0, 2, 3]


def test_a_window_is_localised_to_a_quarter_of_its_side():
    noses = np.array([(0, 0, 900), (37.5, 0, 900), (0, 0, 1800), (np.nan,) * 3])
    np.testing.assert_allclose(nose_window_overlaps(noses, noses[[0] * 4]), [1, 0.6, 0.25, 0])
