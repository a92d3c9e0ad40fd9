"""The pyramid, and crops from it."""

import numpy as np
import pytest

from hogpose_kernels.crop import crop
from hogpose_kernels.devices import to_host
from hogpose_kernels.pyramid import build_pyramid
from tests.kernels import reference


@pytest.fixture
def photos(rng):
    return [
        rng.integers(0, 256, shape, np.uint8) for shape in ((259, 131), (1, 1), (40, 385), (128, 128), (3, 2))
    ]


@pytest.mark.parametrize("already_there", [False, True])
def test_octaves_are_exact(device, xp, photos, already_there):
    pyramid = build_pyramid([xp.asarray(photo) for photo in photos] if already_there else photos, device)
    pixels = to_host(pyramid.pixels)
    for photo, layout in zip(photos, pyramid.host_layout, strict=True):
        for expected, (offset, height, width) in zip(reference.octaves(photo), layout, strict=True):
            np.testing.assert_array_equal(pixels[offset:][: height * width].reshape(height, width), expected)


@pytest.mark.parametrize(("size", "samples"), [(48, 1), (21, 2)])
def test_crops_match_the_definition_also_over_the_edge(device, xp, rng, photos, size, samples):
    owners = rng.integers(0, len(photos), 30)
    windows = rng.uniform([-40, -40, 1, -7], [200, 200, 6.5, 7], (30, 4)).astype(np.float32)
    windows[:, 2] = np.exp(windows[:, 2])
    windows[0, 2] = 50_000
    patches = crop(build_pyramid(photos, device), xp.asarray(owners), xp.asarray(windows), size, samples, 0.5)
    expected = [
        reference.crop(photos[i], window, size, samples) for i, window in zip(owners, windows, strict=True)
    ]
    np.testing.assert_allclose(
        to_host(patches), np.interp(expected, range(256), np.linspace(0, 1, 256) ** 0.5), atol=3e-4
    )


def test_a_quarter_turn_shows_the_photo_turned_clockwise(device, xp, photos):
    windows = xp.asarray(np.array([[64, 64, 128, 0], [64, 64, 128, np.pi / 2]], np.float32))
    upright, turned = to_host(crop(build_pyramid(photos, device), xp.full(2, 3), windows, 128, 1, 1)) * 255
    np.testing.assert_allclose(upright, photos[3], atol=0.01)
    np.testing.assert_allclose(turned, np.rot90(photos[3], -1), atol=0.01)


@pytest.mark.parametrize("shrink", [3, 4.7, 7, 10.5])
def test_stripes_too_fine_for_the_crop_fade_to_grey(shrink):
    stripes = np.tile(127.5 + 127.5 * np.sin(np.arange(900) * 2 * np.pi / (shrink * 0.93)), (900, 1))
    pyramid = build_pyramid([stripes.astype(np.uint8)], "cpu")
    patch = crop(pyramid, np.zeros(1, int), np.array([[450, 450, 48 * shrink, 0.1]]), 48, 2, 1) * 255
    # Exact area averaging leaves up to 22% of the contrast of such stripes, and plain sampling most of it.
    assert patch.std() < 0.3 * stripes.std()


def test_flat_photos_and_empty_batches(device, xp):
    pyramid = build_pyramid([np.full((50, 70), 255, np.uint8)], device)
    windows = xp.asarray(np.array([[3.3, 60.1, 99, 1]], np.float32))
    assert (to_host(crop(pyramid, xp.full(1, 0), windows, 21, 2, 1)) == 1).all()
    assert crop(build_pyramid([], device), xp.full(0, 0), windows[:0], 21, 2, 1).shape == (0, 21, 21)


def test_a_window_that_is_not_a_number_stays_inside_the_photo(device, xp):
    pyramid = build_pyramid([np.full((9, 9), 7, np.uint8)], device)
    windows = xp.asarray(np.array([[np.nan] * 4, [np.inf, -np.inf, np.inf, 0]], np.float32))
    assert (to_host(crop(pyramid, xp.full(2, 0), windows, 21, 2, 1)) == np.float32(7 / 255)).all()
