"""From planes of numbers to polygons: one connected part, and its outer level line."""

import numpy as np

from rimline.compiled import kernel


@kernel
def label_parts(mask: np.ndarray) -> tuple[np.ndarray, int]:
    """Number the 4-connected parts of a mask from 1, and count them."""
    rows, cols = mask.shape
    labels = np.zeros((rows, cols), np.int32)
    stack = np.empty((rows * cols, 2), np.int32)
    count = 0
    for first_row in range(rows):
        for first_col in range(cols):
            if mask[first_row, first_col] and not labels[first_row, first_col]:
                count += 1
                labels[first_row, first_col] = count
                stack[0, 0], stack[0, 1] = first_row, first_col
                size = 1
                while size:
                    size -= 1
                    row, col = stack[size, 0], stack[size, 1]
                    for r, c in ((row - 1, col + 0), (row + 1, col + 0), (row + 0, col - 1), (row + 0, col + 1)):
                        if 0 <= r < rows and 0 <= c < cols and mask[r, c] and not labels[r, c]:
                            labels[r, c] = count
                            stack[size, 0], stack[size, 1] = r, c
                            size += 1
    return labels, count


def main_part(mask: np.ndarray, point: np.ndarray | None = None) -> np.ndarray:
    """The part of a mask that is nearest to `point`, or the largest."""
    labels, count = label_parts(mask)
    if count <= 1:
        return mask
    if point is None:
        return labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    rows, cols = np.nonzero(mask)
    nearest = ((rows - point[0]) ** 2 + (cols - point[1]) ** 2).argmin()
    return labels == labels[rows[nearest], cols[nearest]]


def trace_mask(mask: np.ndarray, point: np.ndarray | None = None) -> np.ndarray:
    """The outer boundary of the `main_part` of a mask that is not empty."""
    rows, cols = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    corner = np.array([rows[0], cols[0]])
    crop = np.array(mask[rows[0] : rows[-1] + 1, cols[0] : cols[-1] + 1], order="C")
    part = main_part(crop, None if point is None else point - corner)
    return trace(part - np.float32(0.5), part, 0.5) + corner


@kernel
def trace(plane: np.ndarray, part: np.ndarray, beyond: float) -> np.ndarray:
    """The zero line of `plane` around `part`, a connected set of its positive entries; holes are passed over.

    Where the part meets the plane's border, the line runs `beyond` past the last entry. The polygon is simple and
    has a positive signed area.
    """
    rows, cols = part.shape
    first = 0
    while not part[first // cols, first % cols]:
        first += 1
    points = np.empty((0, 2))
    for fill in range(2):  # count the points, then place them
        row, col, dr, dc = first // cols, first % cols, -1, 0  # an entry inside, and the way out of it
        count = 0
        while count == 0 or row * cols + col != first or dr != -1:
            if fill:
                share = beyond
                if 0 <= row + dr < rows and 0 <= col + dc < cols:
                    inner, outer = plane[row, col], -abs(plane[row + dr, col + dc])
                    share = min(max(inner / (inner - outer + 1e-30), 0.01), 0.99)
                points[count, 0], points[count, 1] = row + share * dr, col + share * dc
            count += 1
            r, c = row - dc, col + dr  # the next entry along the boundary
            if not (0 <= r < rows and 0 <= c < cols and part[r, c]):
                dr, dc = -dc, dr
            elif 0 <= r + dr < rows and 0 <= c + dc < cols and part[r + dr, c + dc]:
                row, col, dr, dc = r + dr, c + dc, dc, -dr
            else:
                row, col = r, c
        if not fill:
            points = np.empty((count, 2))
    return points
