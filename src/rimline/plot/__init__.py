"""Pictures and summaries of results. Matplotlib loads with the first picture, and pyplot never does."""

from rimline.plot.figures import as_html, draw, figure, picture
from rimline.plot.orders import draw_description_lengths
from rimline.plot.words import summary

__all__ = ["as_html", "draw", "draw_description_lengths", "figure", "picture", "summary"]
