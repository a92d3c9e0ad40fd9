"""Every call of a fitting library: cuML on a GPU where it is installed and can, and else scikit-learn.

Each function returns plain arrays, and checks that they predict what the library itself predicts.
"""

from collections.abc import Callable, Iterable
from importlib import import_module
from importlib.util import find_spec
from typing import Any, TypeVar

import numpy as np
from joblib import Parallel, delayed
from sklearn import config_context, kernel_approximation, linear_model, mixture, neighbors, svm
from sklearn.metrics.pairwise import rbf_kernel
from threadpoolctl import threadpool_info, threadpool_limits

from hogpose.learning.examples import TrainingError
from hogpose_kernels.devices import HostArray

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_CHECKED = slice(128)
"""The samples on which a fit is checked."""
_TOLERANCE = 0.005
"""In deviations of the targets, or in margins."""
_CACHE_MIB = 500
_REWEIGHTINGS = 3


def has_cuml(device: str) -> bool:
    return device == "cuda" and find_spec("cuml") is not None


def _cuml(module: str) -> Any:
    # Importing cuML replaces CuPy's allocator for the whole process, so it is done only to fit.
    return import_module(f"cuml.{module}")


def side_by_side(function: Callable[[_Item], _Result], items: Iterable[_Item], device: str) -> list[_Result]:
    """Map in as many threads as NumPy may use, which on a worker is one."""
    threads = 1 if has_cuml(device) else max((pool["num_threads"] for pool in threadpool_info()), default=1)
    with threadpool_limits(1):
        return Parallel(n_jobs=threads, prefer="threads")(map(delayed(function), items))


def check(ours: HostArray, theirs: HostArray, library: object) -> None:
    if not (gap := np.abs(np.ravel(ours) - np.ravel(theirs)).max()) <= _TOLERANCE:
        name = f"{type(library).__module__}.{type(library).__name__}"
        raise TrainingError(f"the arrays taken from {name} differ from its own predictions by {gap:.3g}")


def _dual(machine: Any, kernel_rows: HostArray, predicted: HostArray) -> tuple[HostArray, float]:
    """Return a coefficient for every sample, and the intercept."""
    coefficients = np.zeros(kernel_rows.shape[1])
    coefficients[np.asarray(machine.support_, np.int64)] = np.ravel(machine.dual_coef_)
    intercept = float(np.ravel(machine.intercept_)[0])
    check(kernel_rows @ coefficients + intercept, predicted, machine)
    return coefficients, intercept


def kernel_svr(
    kernel: HostArray, targets: HostArray, c: float, nu: float, epsilon: float | None
) -> tuple[HostArray, float]:
    """Fit an ε-SVR or, with no ε, a ν-SVR. A matrix product gives a kernel far sooner than libsvm does."""
    options = {"kernel": "precomputed", "C": c, "cache_size": _CACHE_MIB}
    machine = svm.NuSVR(nu=nu, **options) if epsilon is None else svm.SVR(epsilon=epsilon, **options)
    with config_context(assume_finite=True):  # which saves a pass over gigabytes
        machine.fit(kernel, targets)
    return _dual(machine, kernel[_CHECKED], machine.predict(kernel[_CHECKED]))


def cuml_svr(
    features: HostArray, targets: HostArray, c: float, gamma: float, epsilon: float
) -> tuple[HostArray, float]:
    machine = _cuml("svm").SVR(kernel="rbf", C=c, gamma=gamma, epsilon=epsilon, output_type="numpy")
    machine.fit(features, targets.astype(np.float32))
    return _dual(
        machine, rbf_kernel(features[_CHECKED], features, gamma), machine.predict(features[_CHECKED])
    )


def kernel_svm(kernel: HostArray, labels: HostArray, c: float) -> tuple[HostArray, float]:
    machine = svm.SVC(kernel="precomputed", C=c, class_weight="balanced", cache_size=_CACHE_MIB)
    return _dual(machine.fit(kernel, labels), kernel[_CHECKED], machine.decision_function(kernel[_CHECKED]))


def linear_svm(features: HostArray, labels: HostArray, c: float, device: str) -> tuple[HostArray, float]:
    """Return the weights and the bias. Both classes weigh the same."""
    if has_cuml(device):
        machine = _cuml("svm").LinearSVC(C=c, class_weight="balanced", output_type="numpy")
    else:
        # liblinear shrinks the bias like a weight, unless its feature is large.
        machine = svm.LinearSVC(C=c, class_weight="balanced", dual=False, tol=1e-2, intercept_scaling=10)
    machine.fit(features, labels.astype(np.int32))
    weights, bias = np.ravel(machine.coef_).astype(np.float32), float(np.ravel(machine.intercept_)[0])
    check(features[_CHECKED] @ weights + bias, machine.decision_function(features[_CHECKED]), machine)
    return weights, bias


def nearest_neighbours(features: HostArray, count: int, device: str) -> HostArray:
    """Return the indices of each sample's nearest others."""
    if has_cuml(device):
        search = _cuml("neighbors").NearestNeighbors(
            n_neighbors=count, algorithm="brute", output_type="numpy"
        )
    else:
        search = neighbors.NearestNeighbors(n_neighbors=count, algorithm="brute")
    distances, indices = map(np.ascontiguousarray, search.fit(features).kneighbors())
    ours = np.linalg.norm(features[indices[_CHECKED]] - features[_CHECKED, None], axis=2)
    check(ours**2 / features.shape[1], distances[_CHECKED] ** 2 / features.shape[1], search)
    return indices


def joint_regression(
    features: HostArray, targets: HostArray, c: float, gamma: float, centres: int
) -> tuple[HostArray, HostArray, HostArray]:
    """Fit all targets at once on Nyström's approximation; return the centres, coefficients and intercepts.

    Like an SVR's, the loss grows only linearly. It is the length of the whole error, so a face that is an
    outlier in one angle counts less in all.
    """
    mapping = kernel_approximation.Nystroem(gamma=gamma, n_components=centres, random_state=0)
    # In single precision the inverse root of the centres' kernel is mostly rounding.
    mapping.fit(features[np.random.default_rng(0).permutation(len(features))[:centres]].astype(np.float64))
    parts = np.array_split(features, -(-len(features) // 4096))
    mapped = np.concatenate([mapping.transform(part).astype(np.float32) for part in parts])
    ridge, weights = linear_model.Ridge(alpha=1 / c), np.ones(len(targets), np.float32)
    for _ in range(_REWEIGHTINGS):
        fitted = ridge.fit(mapped, targets.astype(np.float32), weights).predict(mapped).reshape(targets.shape)
        errors = np.linalg.norm(fitted - targets, axis=1)
        weights = 1 / np.maximum(errors / max(np.median(errors), 1e-6), 1).astype(np.float32)
    coefficients, intercepts = np.atleast_2d(ridge.coef_) @ mapping.normalization_, np.ravel(ridge.intercept_)
    kernel_rows = rbf_kernel(features[_CHECKED], mapping.components_, gamma)
    check(kernel_rows @ coefficients.T + intercepts, fitted[_CHECKED], ridge)
    return mapping.components_, coefficients, intercepts


def gaussian_mixture(
    features: HostArray, components: int, ridge: float
) -> tuple[HostArray, HostArray, HostArray]:
    """Return the weights, the means and the full covariances. cuML has no mixtures."""
    # The tolerance is on the log likelihood of a sample, which here is in the hundreds.
    fitted = mixture.GaussianMixture(components, reg_covar=ridge, tol=0.2, random_state=0).fit(features)
    return fitted.weights_, fitted.means_, fitted.covariances_
