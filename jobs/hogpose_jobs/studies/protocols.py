"""How the errors of a dataset are taken: in which axes, from which zero, and when a face is localised."""

from itertools import product
from typing import Any

import numpy as np

from hogpose.geometry.cameras import to_camera_axes
from hogpose.metrics import LOCALISED, nose_window_overlaps
from hogpose_jobs.datasets.dataset import Dataset
from hogpose_jobs.errors import JobError
from hogpose_kernels.devices import HostArray


def comparable(
    dataset: Dataset, angles: HostArray, noses: HostArray, first_frame_zero: bool = False
) -> tuple[HostArray, HostArray]:
    """Restate the labels, and the angles measured for each of them, as the protocol has them.

    A face that was not measured is NaN. Without a measured nose, the labelled one gives the line of sight.
    """
    ours, theirs, layout = angles.astype(float), dataset.labels.angles.astype(float), dataset.layout
    labelled, lacking = dataset.noses, np.isnan(ours + theirs)
    ours, theirs = np.nan_to_num(ours), np.nan_to_num(theirs)
    if first_frame_zero or (layout and layout.camera_axes):
        # A manifest's labels are then a tracker's, which are in the camera's axes already.
        sights = labelled if layout or dataset.made_with else np.full_like(labelled, np.nan)
        for own, points in ((ours, np.where(np.isnan(noses), labelled, noses)), (theirs, sights)):
            placed = ~np.isnan(points).any(axis=1)
            own[placed] = to_camera_axes(own[placed], points[placed])
    if layout and layout.own_order and not lacking.any(axis=1).all():
        ours, theirs = map(layout.own_order, (ours, theirs))
    ours[np.isnan(angles)], theirs[np.isnan(dataset.labels.angles)] = np.nan, np.nan
    faces = dataset.is_face
    for rows, angle in product(sequences_of(dataset).values(), range(3)) if first_frame_zero else ():
        if len(both := rows[faces[rows] & ~lacking[rows, angle]]):
            ours[rows, angle] -= ours[both[0], angle]
            theirs[rows, angle] -= theirs[both[0], angle]
            ours[both[0], angle] = np.nan  # It has no error by definition.
    return ours, theirs


def sequences_of(dataset: Dataset) -> dict[str, HostArray]:
    """Return the rows of each sequence, in the dataset's order."""
    rows: dict[str, list[int]] = {}
    for row, name in enumerate(dataset.sequences):
        rows.setdefault(name, []).append(row)
    return {name: np.array(own) for name, own in rows.items() if name}


def check_sequences(dataset: Dataset) -> None:
    if unnamed := sum(
        not name for name, face in zip(dataset.sequences, dataset.is_face, strict=True) if face
    ):
        raise JobError(f"{unnamed} faces of {dataset.name} have no first frame: add a column named sequence")


def localisation(dataset: Dataset, noses: HostArray) -> dict[str, Any]:
    """Describe how near the measured noses are to the labelled ones, if there are any."""
    if not (known := dataset.is_face & ~np.isnan(labelled := dataset.noses).any(axis=1)).any():
        return {}
    hits = nose_window_overlaps(noses[known], labelled[known]) >= LOCALISED
    errors = np.linalg.norm(noses - labelled, axis=1)[known][hits]
    return {
        "localised": float(hits.mean()),
        **({"nose_error_mm": float(errors.mean())} if hits.any() else {}),
    }
