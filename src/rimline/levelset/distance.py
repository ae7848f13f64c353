"""Extend a level-set function from the pixels beside its zero level to a signed distance everywhere."""

import math

import numpy as np

from rimline.compiled import kernel, subkernel


def signed_distance(mask: np.ndarray, beside: np.ndarray, values: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Solve |∇φ| = 1 by fast sweeping, keeping φ = `values` at the flat indices `beside`. φ < 0 on `mask`."""
    unit = min(spacing)
    steps = np.array((unit,) * (3 - mask.ndim) + spacing) / unit
    # With no boundary in sight, every pixel is as far from one as the image is wide.
    phi = np.full(mask.shape, math.hypot(*(mask.shape * steps[-mask.ndim :])), np.float32)
    phi.reshape(-1)[beside] = -np.abs(values) / unit  # the sign marks them as fixed
    volume = phi.reshape((1,) * (3 - mask.ndim) + mask.shape)
    for directions in range(2**mask.ndim):
        _sweep(volume, steps, directions)
    np.abs(phi, out=phi)
    phi *= unit
    return np.negative(phi, out=phi, where=mask)


@kernel
def _sweep(phi: np.ndarray, steps: np.ndarray, directions: int) -> None:
    planes, rows, cols = phi.shape
    dz, dy, dx = (-1 if directions & 4 else 1), (-1 if directions & 2 else 1), (-1 if directions & 1 else 1)
    for i in range(planes):
        z = i if dz > 0 else planes - 1 - i
        for j in range(rows):
            y = j if dy > 0 else rows - 1 - j
            for k in range(cols):
                x = k if dx > 0 else cols - 1 - k
                here = phi[z, y, x]
                if here > 0:
                    a = abs(phi[z - dz, y, x]) if i else here
                    b = abs(phi[z, y - dy, x]) if j else here
                    c = abs(phi[z, y, x - dx]) if k else here
                    if min(a, b, c) < here:
                        phi[z, y, x] = min(here, _arrival(a, b, c, steps[0], steps[1], steps[2], here))


@subkernel
def _arrival(a: float, b: float, c: float, ha: float, hb: float, hc: float, bound: float) -> float:
    """Godunov's solution from three upwind neighbours; one that turns out to lie downwind is dropped."""
    bound = min(bound, a + ha, b + hb, c + hc)
    for _ in range(3):
        wa, wb, wc = (a < bound) / (ha * ha), (b < bound) / (hb * hb), (c < bound) / (hc * hc)
        total = wa + wb + wc
        if total == 0:
            break
        spread = wa * wb * (a - b) ** 2 + wa * wc * (a - c) ** 2 + wb * wc * (b - c) ** 2
        bound = (wa * a + wb * b + wc * c + math.sqrt(max(total - spread, 0.0))) / total
        if (wa == 0 or a <= bound) and (wb == 0 or b <= bound) and (wc == 0 or c <= bound):
            break
    return bound
