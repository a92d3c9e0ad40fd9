"""The fits give plain arrays that answer as the libraries do, on either device."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import eigh
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from sklearn import neighbors, svm

from hogpose.learning import libraries, space, svr
from hogpose.learning.eigenmaps import eigenmap, neighbour_graph, pose_step
from hogpose.learning.examples import TrainingError
from hogpose.learning.methods import Method
from hogpose.learning.space import Space
from hogpose.learning.svr import SvrSettings, fit_machine

ROWS = np.arange(250)
NU = (SvrSettings(16, 0.01, 0.3), SvrSettings(8, 0.05, 0.3), SvrSettings(8, 0.05, 0.3))
EPSILON = (SvrSettings(16, 0.01, 0.3, 0.1),) * 3


@pytest.fixture
def descriptors(rng):
    return rng.random((300, 20), np.float32)


@pytest.fixture
def angles(descriptors):
    return np.column_stack([90 * descriptors[:, 0], 30 * np.sin(5 * descriptors[:, 1]), np.full(300, 7.0)])


@pytest.mark.parametrize("settings", [NU, EPSILON], ids=["nu", "epsilon"])
def test_a_machine_answers_as_scikit_learns_own(device, descriptors, angles, settings, monkeypatch):
    monkeypatch.setitem(space._TILE, device, 96)
    machine = fit_machine(Space(descriptors, device), ROWS, angles[:250], settings)
    predicted, features = machine.predict(descriptors[250:]), (descriptors - machine.mean) / machine.deviation
    for column, own in enumerate(settings[:2]):
        mean, deviation, shared = (
            angles[:250, column].mean(),
            angles[:250, column].std(),
            {"C": own.c, "gamma": own.gamma},
        )
        theirs = svm.SVR(epsilon=own.epsilon, **shared) if own.epsilon else svm.NuSVR(nu=own.nu, **shared)
        theirs.fit(np.round(features[:250] * 16) / 16, (angles[:250, column] - mean) / deviation)
        np.testing.assert_allclose(
            predicted[:, column], theirs.predict(features[250:]) * deviation + mean, atol=0.1
        )
    np.testing.assert_allclose(predicted[:, 2], 7, atol=1e-3)


def test_past_the_exact_limit_a_machine_is_approximated(descriptors, angles, monkeypatch, caplog):
    monkeypatch.setattr(svr, "MOST_EXACT", 100)
    monkeypatch.setattr(svr, "_CENTRES", 80)
    caplog.set_level("INFO")
    machine = fit_machine(Space(descriptors, "cpu"), ROWS, angles[:250], NU)
    errors = np.abs(machine.predict(descriptors[250:]) - angles[250:]).mean(axis=0)
    assert (
        len(machine.supports) == 80 and errors[0] < 4 and errors[2] < 1e-3 and "approximated" in caplog.text
    )


def test_folds_share_one_kernel_matrix(descriptors, angles, monkeypatch):
    made, between, shared = [], space.rbf_kernels, Space(descriptors, "cpu", shared=True)
    monkeypatch.setattr(space, "rbf_kernels", lambda *arguments: made.append(1) or between(*arguments))
    for rows in (ROWS, ROWS + 50):
        fit_machine(shared, rows, angles[rows], NU)
    assert len(made) == 1


def test_arrays_that_do_not_give_the_librarys_answers_are_refused(descriptors, angles, monkeypatch):
    monkeypatch.setattr(svm.NuSVR, "predict", lambda machine, rows: np.zeros(len(rows)))
    with pytest.raises(TrainingError, match="differ from its own predictions"):
        fit_machine(Space(descriptors, "cpu"), ROWS, angles[:250], NU)


def test_centre_weights_follow_the_descriptors_order():
    weights = Method("hog-svr", centre=0.3).weights().reshape(2, 2, 4, 4, 9)
    assert weights[0, 0, 2, 2, 0] == weights[1, 1, 1, 1, 8] == weights[0, 1, 2, 1, 3] == weights.max()
    assert weights[0, 0, 0, 0, 0] == pytest.approx(weights[1, 0, 3, 0, 5]) == weights.min()


def test_the_biased_graph_has_the_neighbours_of_its_formula(device, descriptors, rng):
    poses = rng.integers(-3, 4, (300, 2)) * 10.0
    gaps, floor = cdist(poses, poses), 11.5
    distances = cdist(descriptors, descriptors) * np.maximum(gaps, floor) / (np.hypot(60, 60) + floor - gaps)
    expected = neighbors.kneighbors_graph(distances + 1 - np.eye(300), 8, metric="precomputed").toarray() > 0
    graph = neighbour_graph(descriptors, poses, pose_step(poses), 8, device).toarray() > 0
    assert (graph == (expected | expected.T)).all()


def test_the_unbiased_graph_is_the_same_on_both_devices(cuda, descriptors):
    ours, theirs = (neighbour_graph(descriptors, None, 1, 8, device) for device in (cuda, "cpu"))
    assert not (ours != theirs).nnz


@given(st.lists(st.sampled_from([0, 1, 30, 90]), min_size=1, max_size=4), st.booleans(), st.booleans())
def test_the_graph_is_connected_whatever_the_poses(yaws, biased, identical):
    poses = np.repeat(yaws, 20)[:, None] * np.array([1.0, 0])
    features = (poses[:, :1] * 9 + np.random.default_rng(0).random((len(poses), 4)) * (not identical)).astype(
        np.float32
    )
    graph = neighbour_graph(features, poses if biased else None, pose_step(poses), 3, "cpu")
    assert connected_components(graph)[0] == 1 and not graph.diagonal().any()


def test_the_eigenmap_solves_the_generalised_problem(descriptors):
    graph = neighbour_graph(descriptors[:, :2] * np.float32([1, 0.6]), None, 1, 10, "cpu")
    degrees = np.diag(graph.sum(axis=1))
    expected = eigh(degrees - graph.toarray(), degrees)[1][:, 1:4]
    np.testing.assert_allclose(np.abs(eigenmap(graph, 3)), np.abs(expected / expected.std(axis=0)), atol=0.02)


def stand_in(parent, accepts):
    """A class that takes only the keywords that we give cuML 26.10's, and returns Fortran-ordered arrays."""

    def make(*, output_type, **options):
        assert output_type == "numpy" and set(options) <= set(accepts.split())
        machine = parent(**options)
        if parent is neighbors.NearestNeighbors:
            search = machine.kneighbors
            machine.kneighbors = lambda: tuple(map(np.asfortranarray, search()))
        return machine

    return make


@pytest.fixture(params=["stand-in", pytest.param("real", marks=pytest.mark.cuml)])
def cuml(request, monkeypatch):
    if request.param == "real":
        pytest.importorskip("cuml")
        return request.getfixturevalue("gpu")
    modules = {
        "cuml.svm": SimpleNamespace(
            SVR=stand_in(svm.SVR, accepts="kernel C gamma epsilon"),
            LinearSVC=stand_in(svm.LinearSVC, accepts="C class_weight"),
        ),
        "cuml.neighbors": SimpleNamespace(
            NearestNeighbors=stand_in(neighbors.NearestNeighbors, accepts="n_neighbors algorithm")
        ),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(libraries, "find_spec", lambda name: True)
    return request.getfixturevalue("emulated")


def test_cuml_fits_what_scikit_learn_fits(cuml, descriptors, angles, monkeypatch):
    used, module = [], libraries._cuml
    monkeypatch.setattr(libraries, "_cuml", lambda name: used.append(name) or module(name))

    def results(device):
        machine = fit_machine(Space(descriptors, device), ROWS, angles[:250], EPSILON)
        weights, bias = libraries.linear_svm(descriptors - 0.5, angles[:, 0] > 45, 0.1, device)
        return (
            machine.predict(descriptors[250:]),
            (descriptors - 0.5) @ weights + bias,
            neighbour_graph(descriptors, None, 1, 8, device).toarray(),
        )

    for ours, theirs in zip(results(cuml), results("cpu"), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=0.2)
    assert used == ["svm", "svm", "svm", "neighbors"]
