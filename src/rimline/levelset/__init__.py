"""Geometric active contours in 2D and 3D, after Wang and Ghosh."""

from rimline.levelset.front import Front
from rimline.levelset.shapes import Contour, Mesh

__all__ = ["Contour", "Front", "Mesh"]
