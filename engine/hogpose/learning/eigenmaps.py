"""Fitting a manifold: a biased Laplacian eigenmap, a GRNN onto it, and an SVR off it.

The biased distance (Balasubramanian et al., 2007) is the Euclidean one times `p / (P − p)`, for poses p apart
and a largest gap P. That is infinite at P, and zero between equal poses, which on a grid of poses leaves each
pose an island. So here it is `max(p, s) / (P − p + s)`, where s is the step between the data's poses: a face
of the same pose is as near as one of the next. Any islands that remain are joined by short links.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import eigsh
from scipy.spatial import KDTree

from hogpose.learning import libraries
from hogpose.learning.space import Space
from hogpose.learning.svr import SvrSettings, fit_machine
from hogpose.regressors.manifold import Manifold, normalised_weights
from hogpose.regressors.svr import blocks, closeness, half_norms
from hogpose_kernels.devices import Array, HostArray, array_module, to_host

_SLACK = 1.15
"""Levelling a face moves its yaw and pitch a little, so poses a step apart may be this much further."""
MOST_SVR_SAMPLES = 6000
"""On the manifold, angles are a smooth function that so many samples fix."""
_PROBES = 512
_SPREADS = 2.0 ** np.arange(-6, 0, 0.25)
"""Those that are tried, as shares of the usual distance between two samples."""


@dataclass(frozen=True)
class ManifoldSettings:
    neighbours: int
    dimensions: int
    biased: bool
    spread: float | None
    """As a share of the usual distance between two samples. None searches for the best."""


def pose_step(labelled: HostArray) -> float:
    """Return the usual distance from a pose to the nearest other."""
    poses = np.unique(np.nan_to_num(labelled[:, :2]).round(1), axis=0)
    return float(np.median(KDTree(poses).query(poses, 2)[0][:, 1])) if len(poses) > 1 else 1.0


def _distances(
    features: Array, poses: HostArray | None, step: float, device: str
) -> Callable[[HostArray], Array]:
    """Return what gives the squared distances, biased if there are poses, from some rows to all."""
    xp, norms = array_module(device), half_norms(features)
    if poses is not None:
        largest, floor = float(np.linalg.norm(np.ptp(poses, axis=0))), step * _SLACK
        points = xp.asarray(poses.astype(np.float32))
        pose_norms = half_norms(points)

    def from_rows(rows: HostArray) -> Array:
        own = xp.asarray(rows)
        squares = xp.maximum(closeness(features[own], features, norms) * -2, 0)
        if poses is not None:
            gaps = xp.sqrt(xp.maximum(closeness(points[own], points, pose_norms) * -2, 0))
            squares *= (xp.maximum(gaps, floor) / (largest + floor - gaps)) ** 2
        squares[xp.arange(len(rows)), own] = np.inf
        return squares

    return from_rows


def neighbour_graph(
    features: HostArray, poses: HostArray | None, step: float, count: int, device: str
) -> csr_array:
    """Return a connected graph in which two samples are joined if either is among the other's nearest."""
    xp, everyone = array_module(device), np.arange(len(features))
    resident = xp.asarray(features)
    distances = _distances(resident, poses, step, device)
    if poses is None and (device == "cpu" or libraries.has_cuml(device)):
        nearest = libraries.nearest_neighbours(features, count, device)
    else:
        parts = (
            xp.argpartition(distances(everyone[block]), count - 1, axis=1)
            for block in blocks(resident, len(features))
        )
        nearest = np.concatenate([to_host(part[:, :count]).copy() for part in parts])
    starts, ends = everyone.repeat(count), nearest.ravel()
    while True:
        graph = csr_array((np.ones(len(ends), np.float32), (starts, ends)), shape=(len(features),) * 2)
        islands, island_of = connected_components(graph, directed=False)
        if islands == 1:
            return ((graph + graph.T) > 0).astype(np.float64)
        for island in range(1, islands):
            shore = np.flatnonzero(island_of == island)[:64]
            across = np.where(island_of == island, np.inf, to_host(distances(shore)))
            row, end = np.unravel_index(across.argmin(), across.shape)
            starts, ends = np.append(starts, shore[row]), np.append(ends, end)


def eigenmap(graph: csr_array, dimensions: int) -> HostArray:
    """Solve `L f = λ D f` for the smallest λ after zero. These are the largest of `D^-½ W D^-½`."""
    scale = diags_array(1 / np.sqrt(graph.sum(axis=1)))
    first_guess = np.random.default_rng(0).standard_normal(graph.shape[0])
    values, vectors = eigsh(scale @ graph @ scale, dimensions + 1, which="LA", v0=first_guess, tol=1e-4)
    embeddings = (scale @ vectors)[:, np.argsort(-values)[1:]]
    return (embeddings / embeddings.std(axis=0)).astype(np.float32)


def _best_spread(
    features: HostArray, angles: HostArray, subjects: HostArray, spreads: HostArray, device: str
) -> float:
    """Return the spread at which other people's faces best foretell a face's angles."""
    xp, rows = (
        array_module(device),
        np.linspace(0, len(angles) - 1, min(_PROBES, len(angles))).astype(np.int64),
    )
    people = xp.asarray(subjects if np.ptp(subjects) else np.arange(len(subjects)))
    resident, targets, probes = xp.asarray(features), xp.asarray(angles.astype(np.float32)), xp.asarray(rows)
    norms, guesses = half_norms(resident), []
    for own in (probes[block] for block in blocks(probes, len(features))):
        nearness = closeness(resident[own], resident, norms)
        nearness[people[own][:, None] == people] = -np.inf
        guesses.append([to_host(normalised_weights(nearness, float(spread)) @ targets) for spread in spreads])
    return float(spreads[np.abs(np.concatenate(guesses, axis=1) - angles[rows]).mean(axis=(1, 2)).argmin()])


def fit_manifold(
    space: Space,
    rows: HostArray,
    angles: HostArray,
    subjects: HostArray,
    step: float,
    settings: ManifoldSettings,
    svr: Sequence[SvrSettings],
    joint: bool,
) -> Manifold:
    """Fit the angles of some rows of a space, whose poses are about `step` degrees apart."""
    features, device = space.of(rows), space.device
    poses = angles[:, :2] if settings.biased else None
    graph = neighbour_graph(features, poses, step, min(settings.neighbours, len(rows) // 4), device)
    embeddings = eigenmap(graph, min(settings.dimensions, len(rows) // 2))

    shares = _SPREADS if settings.spread is None else np.array([settings.spread])
    spread = _best_spread(features, angles, subjects, shares * np.sqrt(2 * features.shape[1]), device)
    chosen = np.random.default_rng(0).permutation(len(rows))[:MOST_SVR_SAMPLES]
    machine = fit_machine(
        Space(embeddings[chosen], device, rounded=False), np.arange(len(chosen)), angles[chosen], svr, joint
    )
    return Manifold(space.mean, space.deviation, features, embeddings, spread, machine)
