import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hogpose_kernels.devices import to_host
from hogpose_kernels.layer import Layer, apply


@given(
    st.integers(0, 9),
    st.integers(1, 3),
    st.integers(0, 4),
    st.integers(1, 3),
    st.integers(1, 5),
    st.integers(1, 150),
    st.booleans(),
)
def test_a_layer_is_a_convolution(device, xp, count, span, spare, stride, channels, outputs, rectified):
    rng, side = np.random.default_rng(outputs), span + spare
    grids = rng.standard_normal((count, side, side, channels), np.float32)
    weights, biases = (
        rng.standard_normal(own, np.float32) for own in ((span, span, channels, outputs), outputs)
    )
    patches = np.lib.stride_tricks.sliding_window_view(grids, (span, span), (1, 2))[:, ::stride, ::stride]
    expected = np.einsum("nyxcij,ijco->nyxo", patches, weights) + biases
    layer = Layer(xp.asarray(weights.reshape(-1, outputs)), xp.asarray(biases), span, stride)
    results = to_host(apply(layer, xp.asarray(grids.reshape(count, side * side * channels)), side, rectified))
    np.testing.assert_allclose(
        results.reshape(expected.shape), expected.clip(0 if rectified else None, np.inf), atol=1e-4
    )


def test_a_grid_of_another_size_is_refused():
    with pytest.raises(ValueError, match="does not fit"):
        apply(Layer(np.ones((8, 3), np.float32), np.ones(3, np.float32), 2), np.ones((1, 17), np.float32), 3)
