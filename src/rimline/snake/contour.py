"""A refined curve, before the frame and the user's corrections have had their say."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rimline.snake.error_bars import Doubt
from rimline.splines import Spline


@dataclass(frozen=True, eq=False)
class Contour:
    curve: Spline
    start: np.ndarray
    description_lengths: dict[int, float]
    converged: bool
    #: Nats by which the pixels are described more briefly with this curve than without any.
    saving: float
    inside: Any
    outside: Any
    doubts: list[Doubt]
    confidence: float | None = None
