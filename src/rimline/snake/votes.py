"""Each pixel's vote for the inside, from a model's log-likelihood ratio."""

import numpy as np

from rimline.compiled import kernel


@kernel
def vote(
    features: np.ndarray, ratio: np.ndarray, votes: np.ndarray, top: int, bottom: int, left: int, right: int
) -> None:
    """Set a block of `votes` to tanh(L / 2), where L = xᵀ·ratio·x and x = (1, features). Ignored pixels vote 0."""
    first, last = np.uint64(left), np.uint64(right)
    half = np.empty(right - left)
    for row in range(top, bottom):
        for col in range(first, last):
            half[col - first] = ratio[0, 0] / 2
        for a in range(len(features)):
            for b in range(a + 1):
                linear, square = (ratio[0, a + 1], ratio[a + 1, a + 1] / 2) if a == b else (0.0, ratio[a + 1, b + 1])
                for col in range(first, last):
                    half[col - first] += features[a, row, col] * (linear + square * features[b, row, col])
        for col in range(first, last):
            x = half[col - first]
            x = min(max(x, -3.0), 3.0) if x == x else 0.0
            votes[row, col] = x * (27 + x * x) / (27 + 9 * x * x)  # a Padé form, within 0.025 of tanh
