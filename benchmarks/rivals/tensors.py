"""The peers on a GPU, in PyTorch: the same HOG, and the network of 6DRepNet with random weights."""

import torch
from torch import nn
from torch.nn import functional

_STAGES = ((64, 1), (128, 4), (256, 6), (512, 16), (2048, 1))
"""RepVGG-B1's widths and depths."""


def hog(patches, cell=24, block=4, bins=9, gamma=0.2):
    side = patches.shape[1]
    padded = functional.pad((patches[:, None] / 255) ** gamma, (1, 1, 1, 1), mode="replicate")[:, 0]
    dx, dy = padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]
    position, magnitude = torch.atan2(dy, dx) * (bins / torch.pi), torch.hypot(dx, dy)
    lower = position.floor()
    votes = torch.zeros((len(patches), bins, side, side), device=patches.device)
    for shift, share in ((0, 1 - position + lower), (1, position - lower)):
        votes.scatter_add_(1, ((lower.long() + shift) % bins)[:, None], (magnitude * share)[:, None])
    pixels, centres = (torch.arange(count, device=patches.device) + 0.5 for count in (side, side // cell))
    shares = (1 - (pixels / cell - centres[:, None]).abs()).clamp(min=0)
    blocks = (
        (shares @ votes @ shares.T)
        .unfold(2, block, 1)
        .unfold(3, block, 1)
        .permute(0, 2, 3, 4, 5, 1)
        .flatten(3)
    )
    blocks = (blocks * (blocks.square().sum(3, keepdim=True) + 1e-6).rsqrt()).clamp(max=0.2)
    return (blocks * (blocks.square().sum(3, keepdim=True) + 1e-6).rsqrt()).flatten(1)


def repvgg_b1g2():
    """As deployed, with each block folded into one convolution. Every second one has two groups."""
    layers, channels = [], 3
    for width, depth in _STAGES:
        for step in range(depth):
            number = len(layers) // 2
            groups = 2 if number % 2 == 0 and 2 <= number <= 26 else 1
            layers += nn.Conv2d(channels, width, 3, 1 if step else 2, 1, groups=groups), nn.ReLU(inplace=True)
            channels = width
    return nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, 6)).eval()
