"""Contours from clicks: candidates, refinement, order search and error bars."""

from rimline.snake.result import Outline
from rimline.snake.single import METHODS, outline

__all__ = ["METHODS", "Outline", "outline"]
