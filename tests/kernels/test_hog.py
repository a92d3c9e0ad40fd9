from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hogpose
from hogpose_kernels.devices import device_of, to_host
from hogpose_kernels.hog import HogSpec, hog
from tests.kernels import reference


@pytest.mark.parametrize(
    ("shape", "spec"),
    [
        ((120, 120), HogSpec()),
        ((64, 64), HogSpec(8, 2, 12, True, 0.5)),
        ((37, 53), HogSpec(5, 3, 7, False, 1.0)),
        ((3, 4), HogSpec(1, 2, 2, True, 2.0)),
        ((23, 301), HogSpec(7, 1, 16, True, 0.5)),
        ((150, 290), HogSpec(140, 1, 9, False, 0.2)),
        ((90, 100), HogSpec(2, 2, 9, False, 0.2)),
        ((20, 45), HogSpec(6, 2, 180, True, 0.2)),
    ],
    ids=["thesis", "signed", "odd", "tiny", "wide", "huge cell", "many cells", "many bins"],
)
def test_matches_the_definition(xp, rng, portrait, shape, spec):
    real = portrait[150:, 150:, 1][: shape[0], : shape[1]]
    patches = np.stack([rng.integers(0, 256, shape, np.uint8), real, real // 64 * 85, real // 128 + 254])
    descriptors = hogpose.hog(xp.asarray(patches), *astuple(spec))
    assert device_of(descriptors) == device_of(xp.zeros(1))
    assert descriptors.dtype == np.float32
    expected = [reference.hog(patch, *astuple(spec)) for patch in patches]
    np.testing.assert_allclose(to_host(descriptors), expected, atol=3e-4)


@given(st.data(), st.integers(1, 11), st.integers(1, 3), st.integers(2, 40), st.booleans(), st.floats(0.1, 2))
def test_any_geometry_matches_the_definition(data, cell, block, bins, signed, gamma):
    height, width, seed = (data.draw(st.integers(cell * block, 70)) for _ in range(3))
    patch = np.random.default_rng(seed).integers(0, 256, (height, width), np.uint8)
    expected = reference.hog(patch, cell, block, bins, signed, gamma)
    np.testing.assert_allclose(
        hogpose.hog(patch[None], cell, block, bins, signed, gamma)[0], expected, atol=3e-4
    )


def test_float_patches_are_intensities(xp, rng):
    patches = rng.random((2, 64, 64), np.float32)
    spec = HogSpec(8, 2, 12, True, 0.5)
    expected = [reference.hog(255 * patch.astype(float) ** 2, *astuple(spec)) for patch in patches]
    np.testing.assert_allclose(to_host(hog(xp.asarray(patches), spec)), expected, atol=1e-4)


def test_narrow_integers_serve_as_settings(rng):
    patches = rng.integers(0, 256, (2, 120, 120), np.uint8)
    np.testing.assert_array_equal(hogpose.hog(patches, *np.uint8([24, 4, 9])), hogpose.hog(patches))


def test_flat_patches_give_zeros_and_no_patches_give_no_rows(xp):
    flat = np.stack([np.full((120, 120), grey, np.uint8) for grey in (0, 77, 255)])
    assert not to_host(hogpose.hog(xp.asarray(flat))).any()
    assert hogpose.hog(xp.asarray(flat[:0])).shape == (0, 576)


def test_a_view_gives_what_its_copy_gives(xp, rng):
    patches = xp.asarray(rng.integers(0, 256, (2, 240, 120), np.uint8))[:, ::2, ::-1]
    np.testing.assert_array_equal(to_host(hogpose.hog(patches)), to_host(hogpose.hog(patches.copy())))


@pytest.mark.parametrize("bin_", range(8))
def test_a_ramp_votes_for_the_bin_of_its_direction(bin_):
    y, x = np.mgrid[:32, :32] - 15.5
    angle = bin_ * np.pi / 4
    ramp = np.round(128 + 5 * (x * np.cos(angle) + y * np.sin(angle))).astype(np.uint8)
    assert hogpose.hog(ramp[None], 8, 4, 8, True, 1).reshape(16, 8).sum(axis=0).argmax() == bin_


@pytest.mark.parametrize(
    ("patches", "options", "message"),
    [
        (np.zeros((1, 120, 120)), {}, "uint8"),
        (np.zeros((120, 120), np.uint8), {}, r"\(n, h, w\)"),
        (np.zeros((1, 95, 120), np.uint8), {}, "smaller than one block"),
        (np.zeros((1, 120, 120), np.uint8), {"cell": 0}, "cell"),
        (np.zeros((1, 120, 120), np.uint8), {"block": 1.5}, "block"),
        (np.zeros((1, 120, 120), np.uint8), {"bins": 181}, "at most 180"),
        (np.zeros((1, 120, 120), np.uint8), {"gamma": float("nan")}, "gamma"),
    ],
)
def test_bad_arguments_are_named(patches, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        hogpose.hog(patches, **options)
