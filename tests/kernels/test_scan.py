"""Dense cell maps, and window scores over them."""

import numpy as np
import pytest

from hogpose_kernels.cells import BINS, MARGIN, cell_maps
from hogpose_kernels.devices import to_host
from hogpose_kernels.pyramid import build_pyramid
from hogpose_kernels.scan import FILTERS_SHAPE, VIEWS, scan
from tests.kernels import reference

LEVELS = np.array(
    [(0, 0, 5), (0, 1, 4), (1, 0, 4), (0, 0, 16), (2, 0, 6), (3, 0, 5), (0, 1, 3), (1, 1, 6), (2, 0, 3)]
)


@pytest.fixture
def photos(rng, portrait):
    noise = rng.integers(0, 256, (17, 90), np.uint8)
    return [portrait[100:283, 150:461, 1], noise, np.full((45, 31), 200, np.uint8), noise[:3, :3]]


def test_cell_maps_match_the_definition_and_margins_are_empty(device, photos):
    maps = cell_maps(build_pyramid(photos, device), LEVELS)
    expected = np.zeros(maps.planes.shape)
    for photo, octave, cell, rows, columns, pitch, start in maps.host_levels:
        level = expected[:, start + MARGIN * pitch :][:, : rows * pitch].reshape(BINS, rows, pitch)
        level[:, :, MARGIN : MARGIN + columns] = reference.cell_map(photos[photo], octave, cell).transpose(
            2, 0, 1
        )
    np.testing.assert_allclose(to_host(maps.planes), expected, atol=1e-4)


@pytest.mark.parametrize("least", [-np.inf, 3.5])
def test_scores_match_the_definition(device, xp, rng, photos, least):
    filters, biases = rng.standard_normal(FILTERS_SHAPE, np.float32), rng.standard_normal(VIEWS, np.float32)
    maps = cell_maps(build_pyramid(photos, device), LEVELS)
    scores, views = map(to_host, scan(maps, xp.asarray(filters), xp.asarray(biases), least))
    expected = np.full((len(scores), VIEWS), -np.inf)
    for photo, octave, cell, _, _, pitch, start in maps.host_levels:
        own = reference.view_scores(reference.cell_map(photos[photo], octave, cell), filters, biases)
        expected[start:][: len(own) * pitch].reshape(len(own), pitch, VIEWS)[:, : own.shape[1]] = own
    expected[expected <= least] = -np.inf
    assert 100 < np.isfinite(scores).sum() < len(scores)
    np.testing.assert_allclose(scores, expected.max(axis=1), atol=1e-3)
    np.testing.assert_allclose(scores, expected[np.arange(len(views)), views], atol=1e-3)


@pytest.mark.parametrize("levels", [LEVELS[:0], LEVELS[5:6]], ids=["no levels", "a level without cells"])
def test_nothing_to_scan_gives_no_scores(device, xp, photos, levels):
    maps = cell_maps(build_pyramid(photos, device), levels)
    scores, _ = scan(maps, xp.ones(FILTERS_SHAPE), xp.ones(VIEWS), 0)
    assert np.isneginf(to_host(scores)).all()
