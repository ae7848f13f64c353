"""Pick the leader and its distinct runners-up from scored candidates."""

import math
from collections.abc import Callable, Sequence

import numpy as np

#: A leader and three runners-up are as many as a person compares at a glance.
MOST_CHOICES = 4
#: Two candidates with a higher Dice overlap than this are the same answer.
SAME_ANSWER = 0.8


def choose(
    scores: Sequence[float] | np.ndarray,
    overlap: Callable[[int, int], float],
    *,
    most: int = MOST_CHOICES,
    same: float = SAME_ANSWER,
    margin: float = math.inf,
) -> list[int]:
    """Indices of the highest-scored candidate and of the next best that differ from every one before them.

    `overlap(i, j)` is asked only about candidates that come up, so it may build them on demand. Candidates with a
    score that is not finite, or more than `margin` below the leader's, are passed over. Ties go to the lower index.
    """
    values = np.asarray(scores, float)
    chosen: list[int] = []
    for index in np.argsort(-values, kind="stable").tolist():
        if len(chosen) == most or (chosen and values[index] < values[chosen[0]] - margin):
            break
        if math.isfinite(values[index]) and all(overlap(index, other) <= same for other in chosen):
            chosen.append(index)
    return chosen
