"""Geometric active contours in 2D and 3D, after Wang and Ghosh."""

from rimline.levelset.api import evolve
from rimline.levelset.front import Front
from rimline.levelset.settings import DIRECTIONS, METHODS
from rimline.levelset.shapes import Contour, Mesh
from rimline.levelset.speed import STOPS

__all__ = ["DIRECTIONS", "METHODS", "STOPS", "Contour", "Front", "Mesh", "evolve"]
