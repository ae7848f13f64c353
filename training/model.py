"""The proposal network in PyTorch: the twin of `rimline.proposals.network`, used only for fitting."""

import itertools

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from rimline.proposals.views import FEATURES

WIDTHS = (16, 32, 48, 64)  # channels at 32, 16, 8 and 4 cells a side


class Network(nn.Module):
    """A U-Net on 2 × 2 blocks of cells. It gives each cell's log-odds, and the logit of the Dice that it expects."""

    def __init__(self):
        super().__init__()

        def layers(pairs, size=3):
            return nn.ModuleList(nn.Conv2d(a, b, size, padding=size // 2) for a, b in pairs)

        self.stem = nn.Conv2d(FEATURES, WIDTHS[0], 2, stride=2)
        self.widen = layers(itertools.pairwise(WIDTHS))
        self.down = layers((w, w) for w in WIDTHS for _ in range(2))
        self.narrow = layers(zip(WIDTHS[1:], WIDTHS, strict=False), size=1)
        self.up = layers((w, w) for w in WIDTHS[:-1] for _ in range(2))
        self.cells = nn.Conv2d(WIDTHS[0], 4, 3, padding=1)
        self.judge = nn.Linear(2 * WIDTHS[-1] + sum(WIDTHS[:-1]), 64)
        self.quality = nn.Linear(64, 1)
        for layer in (*self.down[1::2], *self.up[1::2]):
            layer.weight.data *= 0.3  # residual branches start small, in place of normalisation

    def forward(self, x):
        def block(x, convs, level):
            return (x + convs[2 * level + 1](convs[2 * level](x).relu_())).relu_()

        skips = [block(self.stem(x).relu_(), self.down, 0)]
        for level, widen in enumerate(self.widen, 1):
            skips.append(block(widen(functional.avg_pool2d(skips[-1], 2)).relu_(), self.down, level))
        x = skips.pop()
        summary = [x.mean((2, 3)), x.amax((2, 3))]
        for level in reversed(range(len(skips))):
            x = block(skips[level] + functional.interpolate(self.narrow[level](x), scale_factor=2.0), self.up, level)
            summary.append(x.mean((2, 3)))
        quality = self.quality(self.judge(torch.cat(summary, 1)).relu_())
        return functional.pixel_shuffle(self.cells(x), 2)[:, 0].float(), quality[:, 0].float()

    def export(self, path):
        np.savez(
            path, **{name: value.contiguous().numpy().astype(np.float16) for name, value in self.state_dict().items()}
        )
