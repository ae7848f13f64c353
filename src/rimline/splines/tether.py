"""Keeping a curve near its points.

Least squares says nothing of a curve between its samples or beyond the outer ones, so a high degree, a wide gap or a
noisy end can send it far away. Such a curve is fitted again, with a weak pull towards the samples' polygon.
"""

import numpy as np

from rimline.compiled import kernel
from rimline.splines.leastsquares import fit_points
from rimline.splines.projection import place
from rimline.splines.trials import Fitter, Trial

# A curve is near an edge within the circle that has the edge as its diameter, or within this share of the points'
# height plus width, which leaves room for the tip of a sharp corner.
_SHARE_OF_EXTENT = 0.05
# Places on each span, for each term of its polynomial, at which the curve is looked at and pulled.
_PROBES = 4
# The weight of all the pulls on a span, in samples' weights. The weakest that holds the curve is used.
_PULLS = 10.0 ** np.arange(-5, 3)


@kernel
def _leaves_polygon(pieces: np.ndarray, polygon: np.ndarray, closed: bool, reach: float) -> bool:
    """Whether a place on the curve is far from every edge. Each search starts at the edge where the last one ended."""
    edges = len(polygon) if closed else len(polygon) - 1
    i, probes = 0, _PROBES * pieces.shape[1]
    for probe in range(len(pieces) * probes):
        y, x, _, _ = place(pieces, probe // probes, probe % probes / (probes - 1))
        for _ in range(edges):
            j = i + 1 if i + 1 < len(polygon) else 0
            dy, dx = polygon[j, 0] - polygon[i, 0], polygon[j, 1] - polygon[i, 1]
            ry, rx = y - polygon[i, 0], x - polygon[i, 1]
            along = (ry * dy + rx * dx) / (dy * dy + dx * dx)
            along = 1.0 if along > 1 else along if along > 0 else 0.0
            away = (ry - along * dy) * (ry - along * dy) + (rx - along * dx) * (rx - along * dx)
            if away <= reach * reach or ry * (ry - dy) + rx * (rx - dx) <= 0:
                break
            i = i + 1 if i + 1 < edges else 0
        else:
            return True
    return False


def strays(fitter: Fitter, trial: Trial, polygon: np.ndarray, extent: float) -> bool:
    """Whether the trial's curve runs far from `polygon`, whose height and width add up to `extent`."""
    return _leaves_polygon(fitter.filled_pieces(trial), polygon, fitter.closed, _SHARE_OF_EXTENT * extent)


def tethered(fitter: Fitter, trial: Trial, polygon: np.ndarray, extent: float) -> Trial:
    """The fit with the trial's knots that is pulled just hard enough not to stray."""
    knots, order, shares = trial.knots, trial.t.argsort(), np.linspace(0, 1, _PROBES * (fitter.degree + 1))
    probes = (knots[:-1, None] + np.diff(knots)[:, None] * shares).ravel()
    period = knots[-1] - knots[0] if fitter.closed else None
    anchors = np.column_stack([np.interp(probes, trial.t[order], x, period=period) for x in fitter.points[order].T])
    targets, t = np.vstack([fitter.points, anchors]), np.append(trial.t, probes)
    for pull in _PULLS * fitter.weights.mean() / len(shares):
        weights = np.append(fitter.weights, np.full(len(probes), pull))
        control = fit_points(targets, weights, t, knots, fitter.unrolled, fitter.closed)[0]
        if not strays(fitter, trial._replace(control=control), polygon, extent):
            break
    return fitter.corrected(knots, control, trial.t)[0]
