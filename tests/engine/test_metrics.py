import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from hogpose import metrics
from hogpose.labels import Labels

NAN = np.nan


def test_errors_take_the_short_way_round_and_skip_what_is_not_labelled():
    measured, labelled = np.array([[179, 4, 1], [-10, 0, 2.0]]), np.array([[-179, 0, NAN], [-4, NAN, NAN]])
    pose = metrics.pose_errors(measured, labelled)
    assert (pose["yaw"]["mean"], pose["yaw"]["deviation"], pose["pitch"]["mean"], pose["mean"]) == (
        4,
        2,
        4,
        4,
    )
    assert "roll" not in pose and [own["angle"] for own in pose["yaw"]["by_angle"]] == [-179, -4]
    assert metrics.geodesic_errors(measured[1:], labelled[1:])["mean"] == pytest.approx(6)


def test_the_frontal_roc_is_the_thesiss():
    labels = Labels(
        np.array([[0, 0, 0], [0, 10, 0], [10, 0, 0], [0, 0, 30.0]]), np.arange(4), np.full(4, NAN)
    )
    curves = metrics.frontal_rocs(np.array([[1, 2.5, 0], [4, 7, 0], [-12, 1, 0], [-6, 0, 0]]), labels)
    assert curves["both"]["thresholds"] == list(range(1, 16))
    assert [curves["both"]["true_positive_rate"][degrees - 1] for degrees in (2, 3, 6, 7)] == [0, 0.5, 0.5, 1]
    assert [curves["both"]["false_positive_rate"][degrees - 1] for degrees in (7, 8, 13)] == [0, 0.5, 1]
    assert curves["yaw"]["true_positive_rate"][4] == pytest.approx(2 / 3)


@given(st.lists(st.booleans(), min_size=2).filter(lambda own: len(set(own)) == 2))
def test_the_area_is_scikit_learns(frontal):
    distances = np.random.default_rng(len(frontal)).random(len(frontal))
    area = metrics.roc(distances, np.array(frontal, float), np.ones(1))["area"]
    assert area == pytest.approx(roc_auc_score(frontal, -distances))


def test_a_face_is_matched_once_and_a_crowd_any_number_of_times():
    face, crowd, nowhere = [0, 0, 10, 10], [50, 0, 10, 10], [200, 0, 10, 10]
    region = [-20, -20, 150, 90]
    matches = metrics.match_boxes(
        np.array([face, face, crowd, crowd, nowhere]), np.array([region, face]), np.array([True, False])
    )
    assert matches.tolist() == [1, 0, 0, 0, -1]
    assert metrics.match_boxes(np.array([face, face]), np.array([face]), np.array([False])).tolist() == [
        0,
        -1,
    ]


def test_average_precision():
    area, recall, _ = metrics.average_precision(
        np.array([0.6, 0.9, 0.8, 0.7]), np.array([1, 1, 0, 1], bool), 4
    )
    assert area == pytest.approx((1 + 0.75 + 0.75) / 4) and recall[-1] == 0.75
