import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation

from hogpose.frontal import ISO_LIMITS, verdicts
from hogpose.geometry import rotations, windows
from hogpose.metrics import angle_errors, box_overlaps

poses = st.tuples(st.floats(-120, 120), st.floats(-80, 80), st.floats(-100, 100)).map(np.array)
some_windows = st.tuples(st.floats(-99, 999), st.floats(-99, 999), st.floats(5, 500), st.floats(-3, 3)).map(
    lambda window: np.array([window])
)


@given(poses)
def test_angles_are_scipys_yxz_and_come_back(angles):
    matrix = rotations.from_angles(angles)
    np.testing.assert_allclose(
        matrix, Rotation.from_euler("YXZ", angles, degrees=True).as_matrix(), atol=1e-12
    )
    np.testing.assert_allclose(rotations.to_angles(matrix), angles, atol=1e-9)


def test_signs_are_those_of_iso_19794():
    yawed, pitched, rolled = rotations.from_angles(np.eye(3) * 20)
    nose, crown = [0, 0, 1], [0, 1, 0]
    assert (yawed @ nose)[0] > 0, "toward the image's right"
    assert (pitched @ nose)[1] < 0, "down"
    assert (rolled @ crown)[0] < 0, "anticlockwise"


@given(poses)
def test_a_mirror_negates_yaw_and_roll(angles):
    mirrored = rotations.mirrored(rotations.from_angles(angles))
    np.testing.assert_allclose(rotations.to_angles(mirrored), angles * [-1, 1, -1], atol=1e-9)


@given(poses, st.floats(-3, 3))
def test_twist_follows_a_turn_of_the_image(angles, turn):
    matrix = rotations.from_angles(angles)
    change = rotations.twist(rotations.turned(matrix, np.array(turn))) - rotations.twist(matrix)
    assert angle_errors(np.degrees(change), np.degrees(turn)) < 1e-6


@given(poses, poses)
def test_distance_is_geodesic(first, second):
    a, b = rotations.from_angles(first), rotations.from_angles(second)
    assert abs(rotations.degrees_between(a, b) - np.degrees(Rotation.from_matrix(a.T @ b).magnitude())) < 1e-4


def test_any_matrix_projects_to_a_proper_rotation(rng):
    projected = rotations.nearest_rotations(rng.standard_normal((50, 3, 3)))
    np.testing.assert_allclose(np.linalg.det(projected), 1)
    np.testing.assert_allclose(rotations.nearest_rotations(projected * 0.7), projected, atol=1e-9)


@given(some_windows, some_windows)
def test_the_move_between_windows_leads_from_one_to_the_other(start, target):
    np.testing.assert_allclose(windows.moved(start, windows.moves_between(start, target)), target, atol=1e-8)


def test_a_box_follows_the_nose_and_narrows_in_profile():
    window = np.array([[100, 100, 200, 0]] * 2, float)
    frontal, profile = windows.to_boxes(
        window, rotations.from_angles(np.array([[0, 0, 0], [90, 0, 0]], float))
    )
    np.testing.assert_allclose(frontal, [27, 12, 146, 175], atol=1e-3)
    assert profile[2] < 100 and profile[0] + profile[2] / 2 > 105


def test_frontal_verdicts():
    cases = [
        ((5, -5, 8), 5.0, "pass"),
        ((0, 0, 0), 5.1, "borderline"),
        ((0, 5.1, 0), 1.0, "borderline"),
        ((-11, 0, 0), 3.0, "borderline"),
        ((-11.1, 0, 0), 3.0, "fail"),
        ((0, 0, 10.1), 1.0, "fail"),
    ]
    angles, errors, expected = map(np.array, zip(*cases, strict=True))
    np.testing.assert_array_equal(verdicts(angles, errors, ISO_LIMITS), expected)


def test_overlap_of_boxes():
    boxes = np.array([[0, 0, 10, 10], [5, 0, 10, 10], [20, 20, 1, 1]], float)
    np.testing.assert_allclose(box_overlaps(boxes[:1], boxes), [[1, 1 / 3, 0]])
