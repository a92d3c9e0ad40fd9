"""How far results are from labels."""

from typing import Any

import numpy as np

from hogpose.frontal import ISO_LIMITS
from hogpose.geometry.rotations import degrees_between, from_angles
from hogpose.labels import Labels
from hogpose_kernels.devices import HostArray

MATCH = 0.4
"""The least intersection over union of a found box with a labelled one; conventions for boxes differ."""
LOCALISED, _NOSE_WINDOW_MM = 0.6, 150
_MOST_GROUPS = 25


def angle_errors(measured: HostArray, labelled: HostArray) -> HostArray:
    """Return absolute differences in degrees, the short way round."""
    return np.abs((measured - labelled + 180) % 360 - 180)


def _intersections(first: HostArray, second: HostArray) -> HostArray:
    a, b = first[:, None], second[None]
    low, high = (
        np.maximum(a[..., :2], b[..., :2]),
        np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]),
    )
    return (high - low).clip(0).prod(axis=2)


def box_overlaps(first: HostArray, second: HostArray) -> HostArray:
    """Return the intersection over union of every pair of boxes, x y w h, as `(len(first), len(second))`."""
    shared = _intersections(first, second)
    return shared / (first[:, None, 2:].prod(axis=2) + second[:, 2:].prod(axis=1) - shared)


def _mean_and_deviation(errors: HostArray) -> dict[str, float]:
    return {
        "mean": float(errors.mean()),
        "deviation": float(errors.std()),
        "median": float(np.median(errors)),
    }


def _by_angle(errors: HostArray, labelled: HostArray) -> list[dict[str, float]]:
    """Group errors by the labelled angle: by its own values if it has few, and else to the nearest 10°."""
    groups = labelled.round(1) if len(np.unique(labelled.round(1))) <= _MOST_GROUPS else labelled.round(-1)
    return [
        {
            "angle": float(angle) + 0.0,
            "faces": len(own := errors[groups == angle]),
            **_mean_and_deviation(own),
            **dict(zip(("p5", "q1", "q3", "p95"), np.percentile(own, [5, 25, 75, 95]).tolist(), strict=True)),
        }
        for angle in np.unique(groups)
    ]


def pose_errors(measured: HostArray, labelled: HostArray) -> dict[str, Any]:
    """Describe the absolute errors of each angle that both have, and their `mean`. NaN is no value."""
    errors = angle_errors(measured, labelled)
    result: dict[str, dict[str, Any]] = {}
    for name, own, truth in zip(("yaw", "pitch", "roll"), errors.T, labelled.T, strict=True):
        if (both := ~np.isnan(own)).any():
            result[name] = _mean_and_deviation(own[both]) | {"by_angle": _by_angle(own[both], truth[both])}
    return {**result, "mean": float(np.mean([own["mean"] for own in result.values()]))} if result else {}


def geodesic_errors(measured: HostArray, labelled: HostArray) -> dict[str, float]:
    """Describe the angle of the rotation from label to result, taking a lacking angle as equal in both."""
    lacking = np.isnan(measured - labelled)
    usable = ~lacking.all(axis=1)
    rotations = (from_angles(np.where(lacking, 0, own)[usable]) for own in (measured, labelled))
    return _mean_and_deviation(degrees_between(*rotations)) if usable.any() else {}


def roc(distances: HostArray, frontal: HostArray, thresholds: HostArray) -> dict[str, Any] | None:
    """Return the rates at which faces are called frontal, as their distance is under each threshold."""
    usable = ~np.isnan(distances + frontal)
    distances, frontal = distances[usable], frontal[usable] > 0
    if frontal.all() or not frontal.any():
        return None
    nearer = np.searchsorted(np.sort(distances[frontal]), distances[~frontal])
    called = distances < thresholds[:, None]
    return {
        "thresholds": thresholds.tolist(),
        "true_positive_rate": called[:, frontal].mean(axis=1).tolist(),
        "false_positive_rate": called[:, ~frontal].mean(axis=1).tolist(),
        "area": float(nearer.mean() / frontal.sum()),
    }


def frontal_rocs(measured: HostArray, labels: Labels, scores: HostArray | None = None) -> dict[str, Any]:
    """Return the thesis's ROC for yaw, for pitch and for both, and that of a classifier's scores."""
    degrees, sizes = (
        np.arange(1.0, 16),
        np.abs(np.where(labels.known[:2] | ~labels.known.any(), measured[:, :2], np.nan)),
    )
    truths = np.where(np.isnan(labels.angles), np.nan, np.abs(labels.angles) < ISO_LIMITS)
    curves = {
        "yaw": roc(sizes[:, 0], truths[:, 0], degrees),
        "pitch": roc(sizes[:, 1], truths[:, 1], degrees),
        "both": roc(np.fmax.reduce(sizes, axis=1), labels.is_frontal(), degrees),
        "classifier": None if scores is None else roc(-scores, labels.is_frontal(), np.linspace(-1.5, 2, 15)),
    }
    return {name: curve for name, curve in curves.items() if curve}


def best_roc(curves: dict[str, Any]) -> dict[str, Any] | None:
    """Return the curve that a model's `frontal` column follows."""
    return curves.get("classifier") or curves.get("both")


def match_boxes(found: HostArray, labelled: HostArray, ignored: HostArray) -> HostArray:
    """Give each found box, best first, the labelled one that it overlaps most and that is still free, or −1.

    An `ignored` box takes any that lie in it, as in COCO, but only if no other will do.
    """
    overlaps, matches = box_overlaps(found, labelled), np.full(len(found), -1)
    overlaps[:, ignored] = _intersections(found, labelled[ignored]) / found[:, None, 2:].prod(axis=2)
    for index, row in enumerate(overlaps if len(labelled) else ()):
        if (row := np.where(row >= MATCH, row + ~ignored, 0)).any():
            matches[index] = best = row.argmax()
            overlaps[:, best] *= ignored[best]
    return matches


def average_precision(scores: HostArray, hits: HostArray, faces: int) -> tuple[float, HostArray, HostArray]:
    """Return the area under the envelope of precision over recall, as PASCAL VOC does, and that curve."""
    correct = hits[np.argsort(-scores, kind="stable")].cumsum()
    precision = np.maximum.accumulate((correct / np.arange(1, len(hits) + 1))[::-1])[::-1]
    return float(np.diff(correct, prepend=0) @ precision / faces), correct / faces, precision


def nose_window_overlaps(measured: HostArray, labelled: HostArray) -> HostArray:
    """Return the intersection over union of the 150 mm windows on pairs of noses; zero where one is NaN."""
    (first, one), (second, other) = (
        (own[:, :2] / own[:, 2:], _NOSE_WINDOW_MM / own[:, 2:]) for own in (measured, labelled)
    )
    shared = (
        np.minimum((one + other) / 2 - np.abs(first - second), np.minimum(one, other)).clip(0).prod(axis=1)
    )
    return np.nan_to_num(shared / ((one**2 + other**2)[:, 0] - shared))


def scored(results: HostArray, labels: Labels) -> dict[str, float]:
    """Return the mean error of each labelled angle and of all, and the area under the frontal ROC."""
    pose, curves = (
        pose_errors(results[:, :3], labels.angles),
        frontal_rocs(results[:, :3], labels, results[:, 3]),
    )
    errors = {name: pose[name]["mean"] for name in ("yaw", "pitch", "roll") if name in pose} | (
        {"mean": pose["mean"]} if pose else {}
    )
    curve = best_roc(curves)
    return errors | ({"frontal area": curve["area"]} if curve else {})
