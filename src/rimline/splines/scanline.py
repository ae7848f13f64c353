"""Where a closed polygon (row, col) crosses the pixel rows, and the pixels that it encloses.

A pixel centre on the boundary belongs to the polygon on its upper and left sides only, so polygons that share an edge
share no pixel.
"""

import math

import numpy as np

from rimline.compiled import kernel, subkernel


@subkernel
def first_pixel(position: float, size: int) -> int:
    """The first pixel centre at or after `position`, kept within 0 to `size`."""
    return (math.ceil(position) if position < size else size) if position > 0 else 0


@kernel
def row_crossings(polygon: np.ndarray, n_rows: int, n_cols: int) -> np.ndarray:
    """The crossings of the polygon's edges with the rows of an image, as (m, 3) integers: row, col, sign.

    `col`, from 0 to `n_cols`, is the first pixel at or after the crossing. With running sums S[row, col] of the
    pixels before `col`, Σ sign · S[row, col] is the sum over the enclosed pixels if the polygon's signed area
    ½∮(row·dcol − col·drow) is positive, and minus that sum otherwise. The polygon may leave the image.
    """
    n = len(polygon)
    count = 0
    for i in range(n):
        change = first_pixel(polygon[i, 0], n_rows) - first_pixel(polygon[i - 1, 0], n_rows)
        count += change if change > 0 else -change
    crossings = np.empty((count, 3), np.int64)
    count = 0
    for i in range(n):
        top, bottom, sign = (i - 1, i, -1) if polygon[i - 1, 0] < polygon[i, 0] else (i, i - 1, 1)
        for row in range(first_pixel(polygon[top, 0], n_rows), first_pixel(polygon[bottom, 0], n_rows)):
            share = (row - polygon[top, 0]) / (polygon[bottom, 0] - polygon[top, 0])
            crossings[count, 0] = row
            crossings[count, 1] = first_pixel(polygon[top, 1] + share * (polygon[bottom, 1] - polygon[top, 1]), n_cols)
            crossings[count, 2] = sign
            count += 1
    return crossings


@kernel
def fill_polygon(polygon: np.ndarray, mask: np.ndarray) -> None:
    """Set the pixels of the boolean `mask` whose centres the polygon encloses (even–odd rule); leave the others."""
    n_rows, n_cols = mask.shape
    crossings = row_crossings(polygon, n_rows, n_cols)
    # Each row keeps its crossings as a linked list, sorted by column; entry count + row is the list's head.
    count = len(crossings)
    following = np.empty(count + n_rows, np.int64)
    for row in range(n_rows):
        following[count + row] = -1
    for i in range(count):
        before = count + crossings[i, 0]
        while following[before] >= 0 and crossings[following[before], 1] < crossings[i, 1]:
            before = following[before]
        following[i], following[before] = following[before], i
    for row in range(n_rows):
        enter = following[count + row]
        while enter >= 0:
            leave = following[enter]
            # Unsigned indices cannot wrap around, which lets the loop become one block write.
            for col in range(np.uint64(crossings[enter, 1]), np.uint64(crossings[leave, 1])):
                mask[row, col] = True
            enter = following[leave]
