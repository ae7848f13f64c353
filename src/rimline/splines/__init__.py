"""B-spline curves, and their fit to points."""

from rimline.splines.spline import Spline

__all__ = ["Spline"]
