"""Square views of the image at any scale, reduced to the few planes that the proposal network reads.

The planes depend on neither the offset, the scale nor the sign of the intensities, nor on the number of channels.
"""

import math
from typing import NamedTuple

import numpy as np

from rimline.compiled import kernel
from rimline.scene import Scene

#: Cells along each side of a view.
CELLS = 64
#: The planes of a view, by index.
CONTRAST, FINE_CONTRAST, COLOUR, _, TEXTURE, COVER, INSIDE, OUTSIDE, START = range(9)  # colour takes two
FEATURES = 9

_MAX_SAMPLES = 3  # per cell and axis; more would tie the time to the size of the image
_CLICK_WIDTH = 1.5  # cells; the standard deviation of the spot that marks a click
_WIDEST_GAP = 6  # cells; a wider area of ignored pixels ends the image, as the frame does
_FINE_GAIN = 4.0  # the second contrast plane resolves faint edges beside strong ones
_INDEX = np.arange(CELLS, dtype=np.float32)


class View(NamedTuple):
    """A grid of cells: `origin` is the (row, col) of the first cell's centre, `step` the pixels per cell."""

    origin: np.ndarray
    step: np.ndarray

    @classmethod
    def around(cls, centre: np.ndarray, side: float, aspect: np.ndarray) -> "View":
        """The view that is square in space. `aspect` is the spacing over its least; `side` is in the finer pixels."""
        step = side / CELLS / aspect
        return cls(centre - step * (CELLS - 1) / 2, step)

    @property
    def side(self) -> float:
        """Its longer extent in pixels."""
        return CELLS * float(self.step.max())

    def to_cells(self, points: np.ndarray) -> np.ndarray:
        return (points - self.origin) / self.step

    def to_pixels(self, cells: np.ndarray) -> np.ndarray:
        return self.origin + cells * self.step


def nearest_cells(points: np.ndarray) -> tuple[np.ndarray, ...]:
    """The index into a plane of the cell nearest to each of the (n, 2) positions in a view."""
    return tuple(np.clip(np.rint(points), 0, CELLS - 1).astype(int).T)


def _spots(cells: np.ndarray) -> np.ndarray:
    """A plane that marks each of the (n, 2) positions with a Gaussian spot."""
    if not len(cells):
        return np.zeros((CELLS, CELLS), np.float32)
    profiles = np.exp(-0.5 * np.minimum(((cells.astype(np.float32)[..., None] - _INDEX) / _CLICK_WIDTH) ** 2, 30))
    return (profiles[:, 0, :, None] * profiles[:, 1, None, :]).max(axis=0)


def _box_plane(corners: np.ndarray) -> np.ndarray:
    """The share of each cell that lies between two corners."""
    low, high = corners.astype(np.float32)[..., None]
    rows, cols = np.clip(np.minimum(_INDEX + 0.5, high) - np.maximum(_INDEX - 0.5, low), 0, 1)
    return rows[:, None] * cols


def hint_planes(view: View, at: np.ndarray, avoid: np.ndarray, box: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """What the user marked as inside, and as outside."""
    outside = _spots(view.to_cells(avoid))
    if box is not None:
        outside = np.maximum(outside, (1 - _box_plane(view.to_cells(box))) / 3)
    return _spots(view.to_cells(at)), outside


def planes(scene: Scene, view: View, inside: np.ndarray, outside: np.ndarray, start: np.ndarray) -> np.ndarray | None:
    """The network's input, (FEATURES, CELLS, CELLS), or None where the view is blank.

    `inside`, `outside` and `start` are planes that carry the user's hints.
    """
    mean, variance, cover = _reduce(scene, view)
    focus = (inside if inside.any() else start).ravel() * cover + 1e-6 * cover
    if not cover.any():
        return None
    weight = cover / cover.sum()
    mean -= (mean @ (focus / focus.sum()))[:, None]
    mean *= cover > 0
    # Deviations within cells count too, so that a channel of pure noise is not blown up to look like structure.
    spread = np.abs(mean) @ weight + 0.25 * np.sqrt(variance) @ weight
    if not spread.any():
        return None
    gain = np.divide(1, spread, out=np.zeros_like(spread), where=spread > 1e-30)[:, None]
    components = _rotate(mean * gain, weight) / math.sqrt(np.count_nonzero(gain) or 1)
    out = np.zeros((FEATURES, CELLS * CELLS), np.float32)
    # Beyond the frame it is as in typical surroundings; at 0 it would look like more of the object.
    out[CONTRAST] = components[0] - (cover == 0)
    out[FINE_CONTRAST] = _FINE_GAIN * out[CONTRAST]
    out[COLOUR : COLOUR + len(components) - 1] = 2 * components[1:]
    out[TEXTURE] = 2 * np.sqrt((variance * gain * gain).mean(axis=0))
    out[:COVER] /= 1 + 0.4 * np.abs(out[:COVER])
    out[COVER], out[INSIDE], out[OUTSIDE], out[START] = (
        1 - cover,
        3 * inside.ravel(),
        3 * outside.ravel(),
        start.ravel(),
    )
    return out.reshape(FEATURES, CELLS, CELLS)


def contrast_of(planes: np.ndarray) -> np.ndarray:
    """The contrast against the click, NaN in cells that hold hardly any pixels."""
    return np.where(planes[COVER] < 0.5, planes[CONTRAST], np.float32(np.nan))


def _rotate(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Up to three components: from the surroundings to the click, then the principal axes of what is left."""
    towards = -(values @ weight)
    length = math.sqrt(towards @ towards)
    towards = towards / length if length > 0 else np.eye(len(values), dtype=np.float32)[0]
    first = towards @ values
    if len(values) == 1:
        return first[None]
    rest = values - towards[:, None] * first
    others = np.linalg.eigh((rest * weight) @ rest.T)[1][:, :0:-1][:, :2].T @ rest
    return np.vstack([first, others * np.sign((others * np.abs(others)) @ weight)[:, None]])


def _reduce(scene: Scene, view: View) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each cell's mean and variance, (channels, cells), and the share of it that holds valid pixels."""
    window, positions = [], []
    for origin, step, size in zip(view.origin.tolist(), view.step.tolist(), scene.grid.shape, strict=True):
        count = _MAX_SAMPLES if step > 2.4 else 2
        where = origin + step * ((np.arange(CELLS * count) + 0.5) / count - 0.5)
        stride = max(1, int(step / count))
        first = min(max(0, math.floor(where[0])), size - 1)
        stop = max(min(size, math.ceil(where[-1]) + 1), first + 1)
        local = np.clip((where - first) / stride, 0, (stop - 1 - first) // stride)
        if step >= count * 0.8:
            local = np.rint(local)  # interpolation would imprint a pattern on the variance of the noise
        local[(where < -0.5) | (where > size - 0.5)] = -1
        window.append(slice(first, stop, stride))
        positions.append(local.astype(np.float32).reshape(CELLS, count))
    values = scene.pixels(tuple(window)).values
    mean, variance = np.zeros((2, values.shape[2], CELLS * CELLS), np.float32)
    cover = np.zeros(CELLS * CELLS, np.float32)
    _cell_moments(values, positions[0], positions[1], mean, variance, cover)
    framed = np.outer(*((where >= 0).mean(axis=1, dtype=np.float32) for where in positions)).ravel()
    if (cover < framed - 0.01).any():
        cover = framed * _fill_gaps(mean, variance, cover > 0)
    return mean, variance, cover


def _fill_gaps(mean: np.ndarray, variance: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Fill cells that hold only ignored pixels from those nearby, so that a gap does not cut an object in two."""
    blur = np.exp(-np.abs(_INDEX[:, None] - _INDEX))
    planes = np.vstack([known, mean, variance], dtype=np.float32).reshape(-1, CELLS, CELLS)
    weight, *sums = (blur @ planes @ blur).reshape(len(planes), -1)
    filled = ~known & (weight > math.exp(-_WIDEST_GAP / 2))
    mean[:, filled], variance[:, filled] = np.split(np.array(sums)[:, filled] / weight[filled], 2)
    return known | filled


@kernel
def _cell_moments(
    values: np.ndarray, rows: np.ndarray, cols: np.ndarray, mean: np.ndarray, variance: np.ndarray, cover: np.ndarray
) -> None:
    """Moments of bilinear samples; `rows` and `cols` hold each cell's positions, negative outside the frame."""
    height, width, channels = values.shape
    lines = np.empty((rows.shape[1], width), np.float32)
    for i in range(CELLS):
        for channel in range(channels):
            used = 0
            for row in rows[i]:
                if row >= 0:
                    above = int(row)
                    share = row - np.float32(above)
                    below = min(above + 1, height - 1) if share > 0 else above
                    for x in range(width):
                        top = values[above, x, channel]
                        lines[used, x] = top + share * (values[below, x, channel] - top)
                    used += 1
            for j in range(CELLS if used else 0):
                count, total, squares = 0, 0.0, 0.0
                for b in range(cols.shape[1]):
                    col = cols[j, b]
                    if col >= 0:
                        left = np.uint64(col)
                        share = col - np.float32(left)
                        right = left + np.uint64(share > 0)
                        for a in range(used):
                            value = np.float64(lines[a, left] + share * (lines[a, right] - lines[a, left]))
                            if value == value:
                                count += 1
                                total += value
                                squares += value * value
                if count:
                    cell = i * CELLS + j
                    total /= count
                    mean[channel, cell] = total
                    variance[channel, cell] = max(squares / count - total * total, 0.0)
                    cover[cell] = count / (rows.shape[1] * cols.shape[1])
