"""Prediction by matrix products gives what the fitting library gives."""

import numpy as np
import pytest

from hogpose.regressors.network import Network
from hogpose_kernels.devices import to_host
from hogpose_kernels.layer import Layer


@pytest.mark.parametrize("count", [0, 3])
def test_the_network_answers_as_a_convolution_does(xp, rng, count):
    torch = pytest.importorskip("torch")
    descriptors = rng.random((count, 9, 9, 5), np.float32)
    grid, layers = torch.from_numpy(descriptors).permute(0, 3, 1, 2), []
    for outputs, span, stride in ((6, 1, 1), (7, 2, 1), (4, 3, 2), (8, 3, 1), (2, 1, 1)):
        weights = rng.standard_normal((span, span, grid.shape[1], outputs), np.float32) / span
        biases = rng.standard_normal(outputs, np.float32)
        layers.append(Layer(xp.asarray(weights.reshape(-1, outputs)), xp.asarray(biases), span, stride))
        grid = torch.conv2d(
            grid.relu(), torch.tensor(weights).permute(3, 2, 0, 1), torch.tensor(biases), stride
        )
    predicted = Network(tuple(layers)).predict(xp.asarray(descriptors.reshape(count, 405)))
    np.testing.assert_allclose(to_host(predicted), grid.flatten(1).numpy(), rtol=1e-4, atol=1e-3)
