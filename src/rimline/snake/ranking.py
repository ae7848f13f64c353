"""One criterion for candidates of all sizes, and the search that feeds it."""

import numpy as np

from rimline.levelset.choice import choose
from rimline.scene import Scene
from rimline.snake.candidates import Candidate, close_up, ladder, propose
from rimline.snake.hints import Hints

_CLOSE_UPS = 3
_MARGIN = 2.5


def ranked_candidates(scene: Scene, hints: Hints) -> list[tuple[Candidate, float]]:
    """Candidates with their probabilities, the likeliest first."""
    rough = [c for view in ladder(scene, hints) if (c := propose(scene, hints, view))]
    leaders = choose(
        [c.quality for c in rough], lambda i, j: rough[i].overlap(rough[j]), most=_CLOSE_UPS, margin=_MARGIN
    )
    close = [propose(scene, hints, close_up(scene, hints, rough[i].corners)) or rough[i] for i in leaders]
    scores = np.array([c.quality + rough[i].quality for c, i in zip(close, leaders, strict=True)])
    weights = np.exp(scores - scores.max(initial=-99))
    return [(close[i], weights[i] / weights.sum()) for i in np.argsort(-scores)]
