import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from scipy import ndimage

from hogpose_kernels.devices import to_host
from hogpose_kernels.laplacian import LaplacianSpec, laplacian
from hogpose_kernels.lgo import LgoSpec, lgo
from tests.kernels import reference


def patches(portrait, rng, size):
    face = np.asarray(Image.fromarray(portrait).convert("L").resize((size, size))) / 255
    return np.array([face, rng.random((size, size)), np.full((size, size), 0.3)], np.float32)


@pytest.mark.parametrize(("size", "cell", "bins"), [(34, 8, 8), (34, 4, 12), (5, 3, 3), (66, 16, 9)])
def test_lgo_follows_its_definition(xp, portrait, rng, size, cell, bins):
    own = patches(portrait, rng, size)
    expected = [reference.lgo(patch, cell, bins) for patch in own]
    np.testing.assert_allclose(to_host(lgo(xp.asarray(own), LgoSpec(cell, bins))), expected, atol=1e-4)


@pytest.mark.parametrize(("size", "sigma", "pool"), [(128, 1, 4), (9, 1.6, 3), (2, 0.7, 1)])
def test_the_laplacian_follows_its_definition(xp, portrait, rng, size, sigma, pool):
    own = patches(portrait, rng, size)
    expected = [reference.laplacian(patch, sigma, pool) for patch in own]
    np.testing.assert_allclose(
        to_host(laplacian(xp.asarray(own), LaplacianSpec(sigma, pool))), expected, atol=1e-5
    )


def test_the_laplacian_is_close_to_scipys(portrait, rng):
    face = patches(portrait, rng, 128)[:1]
    theirs = np.abs(ndimage.gaussian_laplace(face[0], 1, mode="nearest"))
    np.testing.assert_allclose(laplacian(face, LaplacianSpec(1, 1))[0], theirs.ravel(), atol=0.01)


@given(st.integers(0, 7), st.floats(0.15, 0.85), st.floats(0.005, 0.02))
def test_a_slope_counts_in_the_papers_bin_however_steep(bin_, within, steepness):
    angle, (y, x) = 2 * np.pi * ((bin_ + within) / 8 - 0.5), np.mgrid[:34, :34]
    slope = steepness * (x * np.cos(angle) + y * np.sin(angle))
    by_bin = lgo(slope[None].astype(np.float32), LgoSpec()).reshape(16, 8).sum(axis=0)
    assert by_bin.argmax() == bin_ and np.count_nonzero(by_bin > 1e-4) == 3


@pytest.mark.parametrize(
    "spec", [LgoSpec(7), LgoSpec(8, 2), LgoSpec(1), LaplacianSpec(0), LaplacianSpec(1, 4)]
)
def test_a_geometry_that_does_not_fit_is_refused(spec):
    with pytest.raises(ValueError, match=r"LGO|Laplacian"):
        spec.grid(34, 34)
