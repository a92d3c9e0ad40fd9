"""Fitting a `Network` with PyTorch, on batches that are cropped afresh for every step."""

import logging
from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import torch
from joblib import Parallel, delayed
from torch import nn

from hogpose.regressors.network import Network
from hogpose_kernels.devices import HostArray
from hogpose_kernels.layer import Layer

_log = logging.getLogger(__name__)

Shape: TypeAlias = Sequence[tuple[int, int, int]]
"""Each hidden layer's outputs, span and stride. A span of 0 makes a dense layer."""
Batch: TypeAlias = tuple[HostArray, HostArray]
"""Descriptors, and whatever the loss needs to know of them."""

_PEAK_RATE, _REFIT_RATE = 1e-2, 3e-4
_WEIGHT_DECAY = 0.05
_BATCHES_AT_ONCE = 32


class _Block(nn.Module):
    """A `Layer` with batch normalisation and a ReLU."""

    def __init__(self, channels: int, outputs: int, span: int, stride: int, dense: bool) -> None:
        super().__init__()
        self.span, self.stride, self.dense = span, stride, dense
        self.weights = nn.Linear(span * span * channels, outputs, bias=False).weight
        self.norm = nn.BatchNorm2d(outputs)

    def forward(self, grid: torch.Tensor) -> torch.Tensor:
        if self.dense:
            grid = nn.functional.linear(grid.permute(0, 2, 3, 1).flatten(1), self.weights)[:, :, None, None]
        else:
            kernels = self.weights.view(len(self.weights), self.span, self.span, -1).permute(0, 3, 1, 2)
            grid = nn.functional.conv2d(grid, kernels, stride=self.stride)
        return self.norm(grid).relu_()

    def export(self) -> Layer:
        gain = self.norm.weight / (self.norm.running_var + self.norm.eps).sqrt()
        biases = self.norm.bias - self.norm.running_mean * gain
        return _layer(self.weights * gain[:, None], biases, self.span, self.stride)


def _layer(weights: torch.Tensor, biases: torch.Tensor, span: int, stride: int) -> Layer:
    # Rounded to half precision, which halves the file.
    return Layer(
        weights.detach().T.half().float().contiguous().numpy(), biases.detach().numpy(), span, stride
    )


def _take_weights(start: Network, body: nn.Sequential, head: nn.Linear) -> None:
    """A stored layer has its normalisation folded in, so that is frozen at the identity."""
    body.eval()
    with torch.no_grad():
        for block, layer in zip(body, start.layers, strict=False):
            block.weights.copy_(torch.tensor(layer.weights.T))
            block.norm.bias.copy_(torch.tensor(layer.biases))
        last = start.layers[-1]
        head.bias.zero_()
        head.weight[: len(last.biases)] = torch.tensor(last.weights.T)
        head.bias[: len(last.biases)] = torch.tensor(last.biases)


def _batches(
    make: Callable[[np.random.Generator], Batch], steps: int, rng: np.random.Generator
) -> Iterator[Batch]:
    with Parallel(n_jobs=torch.get_num_threads(), prefer="threads") as parallel:
        for start in range(0, steps, _BATCHES_AT_ONCE):
            yield from parallel(delayed(make)(own) for own in rng.spawn(min(_BATCHES_AT_ONCE, steps - start)))


def fit_network(
    grid: tuple[int, int, int],
    shape: Shape | Network,
    outputs: tuple[int, int],
    make_batch: Callable[[np.random.Generator], Batch],
    loss: Callable[[torch.Tensor, torch.Tensor], torch.Tensor],
    steps: int,
    rng: np.random.Generator,
) -> Network:
    """Fit a network of some shape, or refit one, to descriptors of this `grid`.

    `outputs` counts those kept, and those trained.
    """
    start = shape if isinstance(shape, Network) else None
    if isinstance(shape, Network):
        shape = [(layer.weights.shape[1], layer.span, layer.stride) for layer in shape.layers[:-1]]
    torch.manual_seed(int(rng.integers(2**31)))
    (side, _, channels), blocks = grid, []
    for width, span, stride in shape:
        blocks.append(_Block(channels, width, span or side, stride, dense=span in (0, side)))
        side, channels = (side - (span or side)) // stride + 1, width
    body, head = nn.Sequential(*blocks), nn.Linear(channels, outputs[1])
    nn.init.zeros_(head.weight)
    if start:
        _take_weights(start, body, head)
    parameters = [*body.parameters(), *head.parameters()]
    optimiser = torch.optim.AdamW(
        [
            {"params": [p for p in parameters if p.ndim > 1], "weight_decay": _WEIGHT_DECAY},
            {"params": [p for p in parameters if p.ndim == 1], "weight_decay": 0},
        ],
        betas=(0.9, 0.98),
        fused=True,
    )
    # Without hardware for it, bfloat16 is far slower than float32.
    halve, losses = torch.cpu._is_avx512_bf16_supported(), []
    for step, (descriptors, targets) in enumerate(_batches(make_batch, steps, rng), 1):
        for group in optimiser.param_groups:
            group["lr"] = (_REFIT_RATE if start else _PEAK_RATE) * min(
                step / (0.03 * steps), 1 - (step - 1) / steps
            )
        with torch.autocast("cpu", torch.bfloat16, enabled=halve):
            hidden = body(torch.from_numpy(descriptors).view(-1, *grid).permute(0, 3, 1, 2))
        value = loss(head(hidden.flatten(1).float()), torch.from_numpy(targets))
        optimiser.zero_grad()
        value.backward()
        optimiser.step()
        losses.append(value.item())
        if step % max(steps // 10, 1) == 0:
            _log.info("step %d of %d: loss %.4f", step, steps, np.mean(losses))
            losses.clear()
    kept = outputs[0]
    return Network(
        (*(block.export() for block in blocks), _layer(head.weight[:kept], head.bias[:kept], 1, 1))
    )
