"""Whether a pose is frontal enough for a passport photo."""

import numpy as np

from hogpose_kernels.devices import HostArray

ISO_LIMITS = (5.0, 5.0, 8.0)
"""Degrees of yaw, pitch and roll."""
_TRUSTED_ERROR = 5.0
_DOUBTFUL_SCORE = 0.25
"""Of a classifier whose margin is at one."""


def verdicts(angles: HostArray, expected_errors: HostArray, limits: tuple[float, float, float]) -> HostArray:
    """Return `pass`, `fail` or `borderline` for each row of yaw, pitch and roll."""
    excess = (np.abs(angles) - limits).max(axis=1)
    passes = (excess <= 0) & (expected_errors <= _TRUSTED_ERROR)
    return np.select([passes, excess > 2 * expected_errors], ["pass", "fail"], "borderline")


def classified(
    scores: HostArray, roll: HostArray, errors: HostArray, limits: tuple[float, float, float]
) -> HostArray:
    """Return the verdicts of a classifier's scores. It sees faces levelled, so roll is judged as an angle."""
    by_roll = verdicts(roll[:, None] * [0, 0, 1], errors, limits)
    passes = (scores > _DOUBTFUL_SCORE) & (by_roll == "pass")
    return np.select(
        [passes, (scores < -_DOUBTFUL_SCORE) | (by_roll == "fail")], ["pass", "fail"], "borderline"
    )
