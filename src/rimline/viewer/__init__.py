"""The napari plugin. `Session` is the editing state, and needs neither Qt nor napari."""

from rimline.viewer.launch import view
from rimline.viewer.places import Place
from rimline.viewer.session import Session

__all__ = ["Place", "Session", "view"]
