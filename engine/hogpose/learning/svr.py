"""Fitting the thesis's estimator: a ν-SVR with an RBF kernel for each angle."""

from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import NuSVR

from hogpose.regressors.svr import KernelMachine
from hogpose_kernels.devices import HostArray


@dataclass(frozen=True)
class SvrSettings:
    c: float
    gamma: float
    nu: float


THESIS_SETTINGS = (SvrSettings(16, 2**-10, 2**-5), SvrSettings(8, 2**-9, 2**-5), SvrSettings(8, 2**-9, 2**-5))
"""Yaw and pitch from Table 5.1 of the thesis. It has no roll, which takes the settings of pitch."""
_STEPS = 16
"""To a standard deviation."""


def _fit_one(features: HostArray, targets: HostArray, settings: SvrSettings) -> tuple[HostArray, float]:
    """Return a coefficient for every sample, and the intercept, in the targets' own units."""
    mean, deviation = targets.mean(), targets.std() or 1
    # One matrix product gives the whole kernel far sooner than libsvm computes it row by row.
    svr = NuSVR(kernel="precomputed", C=settings.c, nu=settings.nu, cache_size=1000)
    svr.fit(rbf_kernel(features.astype(np.float64), gamma=settings.gamma), (targets - mean) / deviation)
    coefficients = np.zeros(len(features), np.float32)
    coefficients[svr.support_] = svr.dual_coef_[0] * deviation
    return coefficients, svr.intercept_[0] * deviation + mean


def fit_machine(
    descriptors: HostArray, angles: HostArray, settings: tuple[SvrSettings, ...] = THESIS_SETTINGS
) -> KernelMachine:
    """Fit on standardised descriptors and angles. Memory grows with the square of the samples."""
    mean, deviation = descriptors.mean(axis=0), descriptors.std(axis=0)
    deviation[deviation == 0] = 1
    # Rounded before the fit, so that the support vectors are stored exactly, in about a byte a value.
    features = (np.round((descriptors - mean) / deviation * _STEPS) / _STEPS).astype(np.float32)
    fits = Parallel(n_jobs=-1, prefer="threads")(
        delayed(_fit_one)(features, targets, own) for targets, own in zip(angles.T, settings, strict=True)
    )
    coefficients = np.stack([coefficients for coefficients, _ in fits])
    supports = coefficients.any(axis=0)
    return KernelMachine(
        mean=mean,
        deviation=deviation,
        supports=features[supports],
        coefficients=np.ascontiguousarray(coefficients[:, supports]),
        intercepts=np.array([intercept for _, intercept in fits], np.float32),
        gammas=tuple(own.gamma for own in settings),
    )
