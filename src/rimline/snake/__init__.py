"""Contours from clicks: candidates, refinement, order search and error bars."""

from rimline.snake.editing import adjust, handles
from rimline.snake.many import outline_many
from rimline.snake.result import Outline
from rimline.snake.sequence import Track
from rimline.snake.single import METHODS, outline
from rimline.snake.tracking import track

__all__ = ["METHODS", "Outline", "Track", "adjust", "handles", "outline", "outline_many", "track"]
