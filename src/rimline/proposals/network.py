"""A small U-Net that proposes one object per view, and says how good it expects the proposal to be.

`training/` holds its PyTorch twin and the script that fits `network.npz`. Feature maps are (rows, cols, channels)
with a border of zeros.
"""

import functools
from pathlib import Path

import numpy as np

from rimline.compiled import kernel
from rimline.proposals.lanes import LANES, load, multiply_add, store
from rimline.proposals.views import CELLS

WEIGHTS = Path(__file__).with_name("network.npz")
_LEVELS = 4
_TILE = 4  # pixels at a time, whose running sums fit in the registers of any processor


def predict(planes: np.ndarray) -> tuple[np.ndarray, float]:
    """Each cell's log-odds of being in the object, and the logit of the squared Dice that the network expects."""
    weights = layers()

    def convolve(name: str, x: np.ndarray, onto: np.ndarray | None = None, floor: float = 0.0) -> np.ndarray:
        weight, bias = weights[name]
        out = np.zeros((*x.shape[:2], len(bias)), np.float32) if onto is None else onto
        _convolve(x, weight, bias, floor, out)
        return out

    def residual(path: str, level: int, x: np.ndarray) -> np.ndarray:
        return convolve(f"{path}.{2 * level + 1}", convolve(f"{path}.{2 * level}", x), onto=x)

    half = CELLS // 2
    blocks = np.zeros((half + 2, half + 2, len(planes), 2, 2), np.float32)
    _gather_blocks(planes, blocks)
    skips = [residual("down", 0, convolve("stem", blocks.reshape(half + 2, half + 2, -1)))]
    for level in range(1, _LEVELS):
        skips.append(residual("down", level, convolve(f"widen.{level - 1}", _halve(skips[-1]))))
    x = skips.pop()
    summary = [_mean(x), x.max(axis=(0, 1))]
    for level in reversed(range(_LEVELS - 1)):
        _add_doubled(convolve(f"narrow.{level}", x, floor=-np.inf), skips[level])
        x = residual("up", level, skips[level])
        summary.append(_mean(x))
    cells = convolve("cells", x, floor=-np.inf)[1:-1, 1:-1, :4].reshape(half, half, 2, 2)
    (judge, judge_bias), (quality, quality_bias) = weights["judge"], weights["quality"]
    verdict = quality @ np.maximum(judge @ np.concatenate(summary) + judge_bias, 0) + quality_bias
    return cells.transpose(0, 2, 1, 3).reshape(CELLS, CELLS), float(verdict[0])


@functools.cache
def layers() -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Weights and biases by layer; convolutions as (row tap, column tap, input, output), in whole vectors."""
    found = {}
    with np.load(WEIGHTS) as stored:
        for name in (key.removesuffix(".bias") for key in stored if key.endswith(".bias")):
            weight, bias = stored[f"{name}.weight"].astype(np.float32), stored[f"{name}.bias"].astype(np.float32)
            if weight.ndim == 4:
                weight = weight.reshape(len(weight), -1, 1, 1) if name == "stem" else weight
                padded = np.zeros((*weight.shape[:0:-1], len(bias) + -len(bias) % LANES), np.float32)
                padded[..., : len(bias)] = weight.transpose(2, 3, 1, 0)
                weight, bias = padded, np.resize(bias, padded.shape[-1])
            found[name] = weight, bias
    return found


def _mean(x: np.ndarray) -> np.ndarray:
    side = len(x)
    return np.full(side * side, (side - 2) ** -2, np.float32) @ x.reshape(side * side, -1)


@kernel
def _convolve(x: np.ndarray, weight: np.ndarray, bias: np.ndarray, floor: float, out: np.ndarray) -> None:
    """`out = max(out + weight ∗ x + bias, floor)` inside the border."""
    side = len(x)
    taps, _, inputs, outputs = weight.shape
    for row in range(1, side - 1):
        for col in range(1, side - 1, _TILE):
            for first in range(0, outputs, LANES):
                target = (row * side + col) * outputs + first
                a, b = load(out, target), load(out, target + outputs)
                c, d = load(out, target + 2 * outputs), load(out, target + 3 * outputs)
                for tap in range(taps):
                    source = ((row + tap - taps // 2) * side + col - taps // 2) * inputs
                    for k in range(taps * inputs):  # the taps of one row lie side by side in both arrays
                        w = load(weight, (tap * taps * inputs + k) * outputs + first)
                        a = multiply_add(x, source + k, w, a)
                        b = multiply_add(x, source + k + inputs, w, b)
                        c = multiply_add(x, source + k + 2 * inputs, w, c)
                        d = multiply_add(x, source + k + 3 * inputs, w, d)
                store(out, target, a)
                store(out, target + outputs, b)
                store(out, target + 2 * outputs, c)
                store(out, target + 3 * outputs, d)
        for col in range(1, side - 1):
            for channel in range(outputs):
                out[row, col, channel] = max(out[row, col, channel] + bias[channel], np.float32(floor))


@kernel
def _gather_blocks(planes: np.ndarray, blocks: np.ndarray) -> None:
    for row in range(CELLS):
        for col in range(CELLS):
            for plane in range(len(planes)):
                blocks[1 + row // 2, 1 + col // 2, plane, row & 1, col & 1] = planes[plane, row, col]


@kernel
def _halve(x: np.ndarray) -> np.ndarray:
    side = len(x) // 2 + 1
    out = np.zeros((side, side, x.shape[2]), np.float32)
    for row in range(1, len(x) - 1):
        for col in range(1, len(x) - 1):
            for channel in range(x.shape[2]):
                out[(row + 1) // 2, (col + 1) // 2, channel] += np.float32(0.25) * x[row, col, channel]
    return out


@kernel
def _add_doubled(x: np.ndarray, out: np.ndarray) -> None:
    for row in range(1, len(out) - 1):
        for col in range(1, len(out) - 1):
            for channel in range(x.shape[2]):
                out[row, col, channel] += x[(row + 1) // 2, (col + 1) // 2, channel]
