"""Each kernel's definition in plain NumPy and float64, with no thought for speed."""

import numpy as np
from scipy import ndimage

from hogpose_kernels import cells as dense
from hogpose_kernels.crop import MAX_SPACING
from hogpose_kernels.pyramid import OCTAVES


def histograms(image, cell, bins, signed, gamma):
    padded = np.pad((image / 255) ** gamma, 1, mode="edge")
    dx, dy = padded[1:-1, 2:] - padded[1:-1, :-2], padded[2:, 1:-1] - padded[:-2, 1:-1]
    position = np.arctan2(dy, dx) / (2 * np.pi if signed else np.pi) * bins
    distance = np.abs((position[..., None] - np.arange(bins) + bins / 2) % bins - bins / 2)
    votes = np.hypot(dx, dy)[..., None] * np.maximum(1 - distance, 0)

    def shares(side):
        centres = (np.arange(side // cell) + 0.5) * cell
        return np.maximum(1 - np.abs(np.arange(side) + 0.5 - centres[:, None]) / cell, 0)

    return np.einsum("ry,cx,yxb->rcb", shares(image.shape[0]), shares(image.shape[1]), votes, optimize=True)


def hog(patch, cell=24, block=4, bins=9, signed=False, gamma=0.2):
    cells = histograms(patch, cell, bins, signed, gamma)
    blocks = []
    for row, column in np.ndindex(cells.shape[0] - block + 1, cells.shape[1] - block + 1):
        values = cells[row : row + block, column : column + block].ravel()
        values = np.minimum(values / np.sqrt(values @ values + 1e-6), 0.2)
        blocks.append(values / np.sqrt(values @ values + 1e-6))
    return np.concatenate(blocks)


def octaves(photo):
    images = [photo]
    while len(images) < OCTAVES:
        height, width = images[-1].shape
        even = np.pad(images[-1].astype(int), ((0, height % 2), (0, width % 2)), mode="edge")
        images.append((even[::2, ::2] + even[::2, 1::2] + even[1::2, ::2] + even[1::2, 1::2] + 2) // 4)
    return images


def crop(photo, window, size, samples):
    """In grey levels, unrounded."""
    x, y, side, angle = map(float, window)
    spacing = side / (size * samples)
    octave = next((k for k in range(OCTAVES) if spacing / 2**k < MAX_SPACING), OCTAVES - 1)
    image = octaves(photo)[octave].astype(float)
    steps = (np.arange(size * samples) + 0.5) * spacing - side / 2
    u, v = np.meshgrid(steps, steps)
    xs = np.clip((x + np.cos(angle) * u + np.sin(angle) * v) / 2**octave - 0.5, 0, image.shape[1] - 1)
    ys = np.clip((y - np.sin(angle) * u + np.cos(angle) * v) / 2**octave - 0.5, 0, image.shape[0] - 1)
    left, top, image = xs.astype(int), ys.astype(int), np.pad(image, (0, 1))
    fine = sum(
        image[top + i, left + j] * (1 - np.abs(ys - top - i)) * (1 - np.abs(xs - left - j))
        for i, j in np.ndindex(2, 2)
    )
    return fine.reshape(size, samples, size, samples).mean(axis=(1, 3))


def cell_map(photo, octave, cell):
    """`(rows, columns, bins)`, without margins."""
    cells = histograms(octaves(photo)[octave], cell, dense.BINS, True, dense.GAMMA) / cell**2
    energy = np.pad((cells**2).sum(axis=2), 1)
    rows, columns, _ = cells.shape
    around = sum(energy[i : i + rows, j : j + columns] for i, j in np.ndindex(3, 3))
    return np.minimum(cells / np.sqrt(around + dense.ENERGY_FLOOR)[..., None], dense.CELL_CLIP)


def view_scores(cells, filters, biases):
    """`(window rows, window columns, views)` for a level's `(rows, columns, bins)`."""
    span = filters.shape[1]
    padded = np.pad(cells, ((dense.MARGIN,) * 2, (dense.MARGIN,) * 2, (0, 0)))
    if min(padded.shape[:2]) < span:
        return np.zeros((0, 0, len(biases)))
    windows = np.lib.stride_tricks.sliding_window_view(padded, (span, span), axis=(0, 1))
    return np.einsum("rcbij,bijv->rcv", windows, filters) + biases


def suppress(photos, windows, scores, quotas, overlap, nested):
    def overlapping(a, b):
        low = np.maximum(a[:2] - a[2] / 2, b[:2] - b[2] / 2)
        high = np.minimum(a[:2] + a[2] / 2, b[:2] + b[2] / 2)
        shared = np.prod(np.maximum(high - low, 0))
        return shared > overlap * (min(a[2], b[2]) ** 2 if nested else a[2] ** 2 + b[2] ** 2 - shared)

    kept = []
    for index in sorted(range(len(scores)), key=lambda i: (photos[i], -scores[i])):
        rivals = [other for other in kept if photos[other] == photos[index]]
        if len(rivals) < quotas[photos[index]] and not any(
            overlapping(windows[index], windows[other]) for other in rivals
        ):
            kept.append(index)
    return kept


def lgo(patch, cell=8, bins=8, edge=0.1, flat=2 / 255):
    dy, dx = (ndimage.sobel(patch.astype(float), axis)[1:-1, 1:-1] for axis in (0, 1))
    position, square = bins * (np.arctan2(dy, dx) / (2 * np.pi) + 0.5), dx**2 + dy**2
    away = np.abs((position[..., None] - np.arange(bins) - 0.5 + bins / 2) % bins - bins / 2)
    votes = np.interp(away, [0.5 - edge, 0.5 + edge], [1, 0]) * (square / (square + flat**2))[..., None]
    counts = votes.reshape(len(dx) // cell, cell, -1, cell, bins).sum(axis=(1, 3))
    for axis, mode in enumerate(("constant", "constant", "wrap")):
        counts = ndimage.correlate1d(counts, [1, 2, 1], axis, mode=mode)
    clipped = np.minimum(counts.ravel() / np.sqrt((counts**2).sum() + 1e-6), 0.2)
    return clipped / np.sqrt((clipped**2).sum() + 1e-6)


def laplacian(patch, sigma=1.0, pool=4):
    squares = np.add.outer(*[np.arange(-3, 4) ** 2] * 2) / sigma**2
    bell = np.exp(-squares / 2) / np.exp(-squares / 2).sum()
    taps = bell * (squares - (bell * squares).sum()) / sigma**2
    response = np.abs(ndimage.correlate(patch.astype(float), taps, mode="nearest"))
    return response.reshape(len(patch) // pool, pool, -1, pool).mean(axis=(1, 3)).ravel()
