"""B-spline curves, and their fit to points."""

from rimline.splines.fitting import Fit, fit
from rimline.splines.spline import Spline

__all__ = ["Fit", "Spline", "fit"]
