"""Greedy non-maximum suppression, within each photo of a batch.

Windows are taken from the best score down, the earlier of equals first. One is dropped when its overlap
with a window already kept passes the limit. Overlap is the intersection of the two upright squares over
their union or, for `nested`, over the smaller square, which also drops a window inside another.
"""

import numpy as np

from hogpose_kernels.devices import Array, implementation, namespace


def suppress(
    photos: Array, windows: Array, scores: Array, quotas: Array, overlap: float, nested: bool = False
) -> Array:
    """Return the indices of the windows kept, by photo and then by falling score.

    `quotas` has an entry for every photo of the batch: the most windows that it may keep.
    """
    xp = namespace(windows)
    if not len(windows):
        return xp.zeros(0, np.int64)
    order = xp.lexsort(xp.stack([-scores.astype(np.float64), photos.astype(np.float64)]))
    starts = xp.searchsorted(photos[order].astype(np.int64), xp.arange(len(quotas) + 1)).astype(np.int64)
    kept = xp.ones(len(order), np.bool_)
    ranked = xp.ascontiguousarray(windows[order], np.float32)
    implementation("suppress", kept)(ranked, starts, quotas.astype(np.int64), overlap, nested, kept)
    return order[kept]
