"""Contours from clicks: candidates, refinement, order search and error bars."""

from rimline.snake.many import outline_many
from rimline.snake.result import Outline
from rimline.snake.sequence import Track
from rimline.snake.single import METHODS, outline

__all__ = ["METHODS", "Outline", "Track", "outline", "outline_many"]
