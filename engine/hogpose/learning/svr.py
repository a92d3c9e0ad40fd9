"""Fitting RBF kernel machines: an SVR for each angle, one regressor for all, or a frontal classifier."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hogpose.learning import libraries
from hogpose.learning.examples import TrainingError
from hogpose.learning.space import MOST_EXACT, Space
from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import HostArray

_log = logging.getLogger(__name__)

MOST_APPROXIMATE = 250_000
"""Samples, which take 2 GiB for each copy that the regression makes."""
_CENTRES = 2048
_CONSTANT = 1e-3


@dataclass(frozen=True)
class SvrSettings:
    """For standardised features and targets."""

    c: float
    gamma: float
    nu: float
    epsilon: float | None = None
    """If given, the machine is an ε-SVR, and ν has no effect."""


def _machine(
    space: Space, supports: HostArray, coefficients: HostArray, intercepts: HostArray, gammas: Sequence[float]
) -> KernelMachine:
    used = coefficients.any(axis=0)
    arrays = (
        np.ascontiguousarray(own, np.float32) for own in (supports[used], coefficients[:, used], intercepts)
    )
    return KernelMachine(space.mean, space.deviation, next(arrays), next(arrays), next(arrays), tuple(gammas))


def _each_angle(
    space: Space, rows: HostArray, targets: HostArray, settings: Sequence[SvrSettings]
) -> tuple[HostArray, HostArray]:
    features, on_cuml = space.of(rows), libraries.has_cuml(space.device)
    kernels = space.kernels(rows, {own.gamma for own in settings if not on_cuml or own.epsilon is None})

    def fit(column: int) -> tuple[HostArray, float]:
        own, values = settings[column], targets[:, column]
        if not values.any():
            return np.zeros(len(rows)), 0
        if on_cuml and own.epsilon is not None:
            return libraries.cuml_svr(features, values, own.c, own.gamma, own.epsilon)
        return libraries.kernel_svr(kernels[own.gamma], values, own.c, own.nu, own.epsilon)

    coefficients, intercepts = zip(
        *libraries.side_by_side(fit, range(len(settings)), space.device), strict=True
    )
    return np.array(coefficients), np.array(intercepts)


def fit_machine(
    space: Space, rows: HostArray, angles: HostArray, settings: Sequence[SvrSettings], joint: bool = False
) -> KernelMachine:
    """Fit the angles of some rows of a space. A joint machine has the first angle's C and γ."""
    mean, deviation = angles.mean(axis=0, dtype=np.float64), angles.std(axis=0, dtype=np.float64)
    targets = (angles - mean) / np.maximum(deviation, _CONSTANT) * (deviation > _CONSTANT)
    if len(rows) > MOST_EXACT and not joint:
        _log.info(
            "%d faces are more than an exact SVR holds (%d), so it is approximated", len(rows), MOST_EXACT
        )
    if joint or len(rows) > MOST_EXACT:
        first, centres = settings[0], min(_CENTRES, len(rows))
        supports, coefficients, intercepts = libraries.joint_regression(
            space.of(rows), targets, first.c, first.gamma, centres
        )
        gammas = [first.gamma] * len(settings)
    else:
        supports, gammas = space.of(rows), [own.gamma for own in settings]
        coefficients, intercepts = _each_angle(space, rows, targets, settings)
    return _machine(space, supports, coefficients * deviation[:, None], intercepts * deviation + mean, gammas)


def fit_classifier(space: Space, rows: HostArray, frontal: HostArray, settings: SvrSettings) -> KernelMachine:
    if frontal.all() or not frontal.any():
        raise TrainingError("a frontal classifier needs faces that are frontal, and faces that are not")
    coefficients, intercept = libraries.kernel_svm(
        space.kernels(rows, {settings.gamma})[settings.gamma], frontal, settings.c
    )
    return _machine(space, space.of(rows), coefficients[None], np.array([intercept]), [settings.gamma])
