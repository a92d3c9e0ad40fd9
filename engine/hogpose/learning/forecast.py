"""Fitting the forecast of error, on faces that were held out of training."""

import logging

import numpy as np
from scipy.optimize import nnls

from hogpose.detection.alignment import Faces
from hogpose.estimation import signs_of_error
from hogpose.geometry.rotations import to_angles
from hogpose.learning.photo_labels import LABEL_ERROR
from hogpose.metrics import angle_errors
from hogpose_kernels.devices import HostArray

_log = logging.getLogger(__name__)


def error_weights(faces: Faces, rotations: HostArray, labelled: HostArray) -> HostArray:
    errors = np.nanmean(angle_errors(to_angles(rotations), labelled), axis=1)
    signs = signs_of_error(faces, rotations)
    _log.info("mean error on %d held-out faces: %.2f°", len(errors), errors.mean())
    errors = np.hypot(errors, LABEL_ERROR)
    # Errors spread in proportion to their size, so a first fit weights the second.
    trust = 1 / np.maximum(signs @ nnls(signs, errors)[0], errors.mean() / 2)
    return nnls(signs * trust[:, None], errors * trust)[0].astype(np.float32)
